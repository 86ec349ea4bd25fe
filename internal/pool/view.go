package pool

import (
	"context"
	"iter"
	"slices"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Status is a license, its seats under live leases, and its live waiters.
type Status struct {
	Pool
	Used, Waiting int
}

// Status describes a license to an administrator.
func (p *Pools) Status(ctx context.Context, licenseID string) (Status, error) {
	return table.Retry(ctx, func() (Status, error) {
		pool, err := p.loadExisting(ctx, licenseID)
		if err != nil {
			return Status{}, err
		}
		return p.status(ctx, pool)
	})
}

// StatusFor describes a license to the bearer of its key.
func (p *Pools) StatusFor(ctx context.Context, key license.Key) (Status, error) {
	return table.Retry(ctx, func() (Status, error) {
		pool, err := p.Load(ctx, key.LicenseID())
		if err != nil {
			return Status{}, hideUnknown(err)
		}
		if !key.Opens(pool.License) {
			return Status{}, license.ErrInvalidKey
		}
		if err := pool.Usable(p.now()); err != nil {
			return Status{}, err
		}
		return p.status(ctx, pool)
	})
}

// status reads the leases only if the counter may include lapsed ones.
func (p *Pools) status(ctx context.Context, pool Pool) (Status, error) {
	if !pool.Counter.Due(p.now()) {
		return Status{pool, pool.Counter.Used, pool.Counter.Waiting}, nil
	}
	live := counts{holders: map[string]holderCount{}}
	for lease, err := range p.live(ctx, pool.License, "", func(Lease) bool { return true }) {
		if err != nil {
			return Status{}, err
		}
		live.add(lease, +1)
	}
	return Status{pool, live.used, live.waiting}, nil
}

// Leases returns a page of the live leases that have a seat, in no meaningful
// order, and the cursor of the next page if there is one.
func (p *Pools) Leases(ctx context.Context, lic license.License, cursor string, limit int) (leases []Lease, next string, err error) {
	var after ID
	if cursor != "" {
		if after, err = ParseID(cursor); err != nil || after.LicenseID() != lic.ID {
			return nil, "", invalid.ErrCursor
		}
	}
	leases, more, err := table.Take(p.live(ctx, lic, after, func(l Lease) bool { return !l.Waiting() }), limit)
	if more {
		next = string(leases[limit-1].ID)
	}
	return leases, next, err
}

func (p *Pools) live(ctx context.Context, lic license.License, after ID, wanted func(Lease) bool) iter.Seq2[Lease, error] {
	return func(yield func(Lease, error) bool) {
		now := p.now()
		for lease, err := range p.stored(ctx, lic.ID, after) {
			if (err != nil || lease.isLive(lic, now) && wanted(lease)) && !yield(lease, err) {
				return
			}
		}
	}
}

// Waiters returns the live ones among the first in a license's queue, in order.
func (p *Pools) Waiters(ctx context.Context, lic license.License, limit int) ([]Lease, error) {
	waiters, err := p.front(ctx, lic.ID, limit)
	now := p.now()
	return slices.DeleteFunc(waiters, func(l Lease) bool { return !l.isLive(lic, now) }), err
}
