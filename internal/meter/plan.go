package meter

import (
	"context"
	"errors"
	"strconv"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// SetPlan creates a meter, or changes its plan. Subscription credits stay as they
// are until the next renewal, and what has been spent today stays spent.
func (ms *Meters) SetPlan(ctx context.Context, id ID, plan Plan) (View, error) {
	return table.Retry(ctx, func() (View, error) {
		lic, m, err := ms.load(ctx, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return View{}, err
		}
		if m.Plan == plan {
			return ms.view(m), nil
		}
		m.Name, m.Plan = id.Name, plan
		p := ms.newPosting(id, m)
		p.enter(id.keyFor("plan", strconv.FormatInt(m.Entries, 10)), Entry{Kind: Planned})
		return ms.view(p.meter), ms.post(ctx, lic, p)
	})
}

// Renew adds a period's credits to what is left, up to the rollover cap, once
// for each reference. A repeat returns the first renewal's entry.
func (ms *Meters) Renew(ctx context.Context, id ID, reference string) (e Entry, repeated bool, err error) {
	if err := invalid.Text("reference", reference); err != nil {
		return Entry{}, false, err
	}
	key, tried := id.keyFor("renewal", reference), false
	e, err = table.Retry(ctx, func() (Entry, error) {
		lic, m, err := ms.load(ctx, id)
		if err != nil {
			return Entry{}, err
		}
		if stored, err := table.GetOne[entryItem](ctx, ms.table, key); !errors.Is(err, table.ErrNotFound) {
			repeated = !tried
			return stored.Entry, err
		}
		if m.PeriodCredits == 0 {
			return Entry{}, invalid.Field("period_credits", "is 0 on this meter, so a renewal would add nothing and cut off what is left; set it first")
		}
		uncapped := m.Subscription + m.PeriodCredits
		m.Subscription = min(uncapped, m.RolloverPeriods*m.PeriodCredits)
		p := ms.newPosting(id, m)
		e := p.enter(key, Entry{Kind: Renewed, Reference: reference, Amount: m.PeriodCredits, CutOff: uncapped - m.Subscription})
		err = ms.post(ctx, lic, p)
		tried = tried || errors.Is(err, table.ErrBusy) // and may have been applied
		return e, err
	})
	return e, repeated, err
}
