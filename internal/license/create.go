package license

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// referenceItem makes a vendor's reference unique, and finds its license.
type referenceItem struct {
	LicenseID string `dynamodbav:"license"`
}

func referenceKey(reference string) table.Key {
	return table.Key{Partition: "reference#" + reference, Sort: "reference"}
}

// Create makes a license. If one with that reference exists, it returns that
// one unchanged instead, and created is false.
func (s *Store) Create(ctx context.Context, reference string, terms Terms, pool PoolOps) (l License, created bool, err error) {
	if err := cmp.Or(terms.normalize(), invalid.Text("reference", reference)); err != nil {
		return License{}, false, err
	}
	fresh := License{
		ID:        code.Random(idLength),
		Reference: strings.TrimSpace(reference),
		Terms:     terms,
		Version:   1,
		CreatedAt: table.At(s.now()),
		Listing:   listing,
	}
	s.setKey(&fresh, code.Random(saltLength))

	l, err = table.Once(ctx, s.table, func(receipt table.Op) (License, error) {
		ops := []table.Op{receipt}
		if reference != "" {
			if existing, err := s.Find(ctx, reference); !errors.Is(err, ErrNotFound) {
				return existing, err
			}
			ops = append(ops, table.Put(referenceKey(fresh.Reference), referenceItem{fresh.ID}).
				If("reference-is-free", table.Absent())) // or one order makes two licenses
		}
		return s.write(ctx, License{}, fresh, pool, ops)
	})
	return l, l.ID == fresh.ID, err
}

// Find returns the license that has a vendor's reference, whatever its outer spaces.
func (s *Store) Find(ctx context.Context, reference string) (License, error) {
	for _, spelling := range Spellings(reference) {
		found, err := table.GetOne[referenceItem](ctx, s.table, referenceKey(spelling))
		if err == nil {
			return s.Get(ctx, found.LicenseID)
		}
		if !errors.Is(err, table.ErrNotFound) {
			return License{}, err
		}
	}
	return License{}, ErrNotFound
}

// Spellings returns those under which a vendor's reference may be stored. It is
// stored without outer spaces, but earlier programs stored it as it came.
func Spellings(reference string) []string {
	return slices.Compact([]string{reference, strings.TrimSpace(reference)})
}
