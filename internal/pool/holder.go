package pool

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// HolderKey is the same for names that differ only in letter case, outer spaces
// or Unicode normal form.
func HolderKey(name string) string {
	// Folding can undo a normal form, hence the second pass.
	folded := norm.NFKD.String(cases.Fold().String(norm.NFKD.String(name)))
	return code.Hash(hashLength, strings.TrimSpace(folded))
}

// holderCount is stored while a holder has leases, on a license that caps or
// shares them. The zero value stands for an absent item.
type holderCount struct {
	Leases int `dynamodbav:"leases"` // waiters included
	Seated int `dynamodbav:"seated"`

	// A holder's waiters share one ticket, as they will share one seat.
	Ticket int64 `dynamodbav:"ticket,omitempty"`
}

const (
	attrLeases = "leases"
	attrSeated = "seated"

	holderPrefix = "holder#"
)

func holderItemKey(licenseID, holderKey string) table.Key {
	return table.Key{Partition: license.Partition(licenseID), Sort: holderPrefix + holderKey}
}

// holderCounts reads the counts of those leases' holders that are counted, by holder key.
func (p *Pools) holderCounts(ctx context.Context, licenseID string, leases []Lease) (map[string]holderCount, error) {
	counts := map[string]holderCount{}
	var holderKeys []string
	var keys []table.Key
	for _, lease := range leases {
		if lease.HolderKey != "" && !slices.Contains(holderKeys, lease.HolderKey) {
			holderKeys, keys = append(holderKeys, lease.HolderKey), append(keys, holderItemKey(licenseID, lease.HolderKey))
		}
	}
	if len(keys) == 0 {
		return counts, nil
	}
	items, err := p.table.Get(ctx, keys...)
	for i, item := range items {
		if err == nil && item != nil {
			counts[holderKeys[i]], err = table.Decode[holderCount](item)
		}
	}
	return counts, err
}
