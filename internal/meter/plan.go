package meter

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/etag"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// SetPlan creates a meter, or changes its plan. Subscription credits stay as they
// are until the next renewal, and what has been spent today stays spent. It also
// returns the plan that the meter had, which is the zero value for a new one.
func (ms *Meters) SetPlan(ctx context.Context, id ID, plan Plan, only etag.Condition) (view View, previous Plan, err error) {
	err = table.DoOnce(ctx, ms.table, func(receipt table.Op) error {
		lic, m, err := ms.load(ctx, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		previous = m.Plan
		if err := only.Check(m.ETag()); err != nil || m.Plan == plan {
			return err
		}
		m.Name, m.Plan = id.Name, plan
		txn := ms.begin(lic, id, m)
		txn.addEntry(id.keyFor("plan", strconv.FormatInt(m.Entries, 10)), Entry{Kind: Planned})
		return txn.commit(ctx, receipt)
	})
	if err == nil {
		view, err = table.Retry(ctx, func() (View, error) { return ms.Show(ctx, id) })
	}
	return view, previous, err
}

// Renewal is the entry that an invoice has.
type Renewal struct {
	Entry
	Repeated bool // an earlier request made it
}

// Renew adds a period's credits to what is left, up to the rollover cap, once
// for each reference.
func (ms *Meters) Renew(ctx context.Context, id ID, reference string) (Renewal, error) {
	if err := invalid.Text("reference", reference); err != nil {
		return Renewal{}, err
	}
	return table.Once(ctx, ms.table, func(receipt table.Op) (Renewal, error) {
		lic, m, err := ms.load(ctx, id)
		if err != nil {
			return Renewal{}, err
		}
		if earlier, err := ms.findRenewal(ctx, id, reference); !errors.Is(err, table.ErrNotFound) {
			return Renewal{earlier, err == nil}, err
		}
		if m.PeriodCredits == 0 {
			return Renewal{}, invalid.Field("period_credits", "is 0 on this meter, so a renewal would add nothing and cut off what is left; set it first")
		}
		uncapped := m.Subscription + m.PeriodCredits
		m.Subscription = min(uncapped, m.RolloverPeriods*m.PeriodCredits)
		txn, reference := ms.begin(lic, id, m), strings.TrimSpace(reference)
		e := txn.addEntry(id.keyFor("renewal", reference), Entry{Kind: Renewed, Reference: reference, Amount: m.PeriodCredits, CutOff: uncapped - m.Subscription})
		return Renewal{Entry: e}, txn.commit(ctx, receipt)
	})
}

func (ms *Meters) findRenewal(ctx context.Context, id ID, reference string) (Entry, error) {
	var keys []table.Key
	for _, spelling := range license.Spellings(reference) {
		keys = append(keys, id.keyFor("renewal", spelling))
	}
	items, err := ms.table.Snapshot(ctx, keys...)
	if err != nil {
		return Entry{}, err
	}
	for _, item := range items {
		if item != nil {
			stored, err := table.Decode[entryItem](item)
			return stored.Entry, err
		}
	}
	return Entry{}, table.ErrNotFound
}
