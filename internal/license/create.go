package license

import (
	"cmp"
	"context"
	"errors"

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
func (s *Store) Create(ctx context.Context, reference string, terms Terms) (l License, created bool, err error) {
	if err := cmp.Or(terms.settle(), invalid.Text("reference", reference)); err != nil {
		return License{}, false, err
	}
	fresh := License{
		ID:        code.Random(idLength),
		Reference: reference,
		Terms:     terms,
		Version:   1,
		CreatedAt: table.At(s.now()),
		Listing:   listing,
	}
	s.setKey(&fresh, code.Random(saltLength))

	ops := []table.Op{
		table.Put(ItemKey(fresh.ID), fresh).If(table.Absent()),
		table.Put(CounterKey(fresh.ID), newCounter(fresh)).If(table.Absent()),
		table.Put(TicketsKey(fresh.ID), struct{}{}),
	}
	if reference != "" {
		ops = append(ops, table.Put(referenceKey(reference), referenceItem{fresh.ID}).If(table.Absent()))
	}
	l, err = table.Retry(ctx, func() (License, error) {
		err := s.table.Write(ctx, ops...)
		refused, ok := errors.AsType[*table.RefusedError](err)
		if !ok {
			return fresh, err
		}
		if _, landed := refused.Failed[ItemKey(fresh.ID)]; landed {
			return fresh, nil // an earlier attempt, whose answer was lost
		}
		existing, err := s.Find(ctx, reference)
		if errors.Is(err, ErrNotFound) {
			err = table.ErrStale // deleted just now
		}
		return existing, err
	})
	return l, l.ID == fresh.ID, err
}

// Find returns the license that has a vendor's reference.
func (s *Store) Find(ctx context.Context, reference string) (License, error) {
	found, err := table.GetOne[referenceItem](ctx, s.table, referenceKey(reference))
	if errors.Is(err, table.ErrNotFound) {
		return License{}, ErrNotFound
	}
	if err != nil {
		return License{}, err
	}
	return s.Get(ctx, found.LicenseID)
}
