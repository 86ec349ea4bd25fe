package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/table"
)

// Checkout takes a seat, or a place in the queue. Repeating a request gives the
// same lease for as long as that lives, and never a second one.
func (p *Pools) Checkout(ctx context.Context, req Request) (Grant, error) {
	if err := req.check(); err != nil {
		return Grant{}, err
	}
	if req.IdempotencyKey == "" {
		req.IdempotencyKey = code.Random(secretLength)
	}
	id, secret := identify(req.Key, req.IdempotencyKey)
	grant, err := table.Retry(ctx, func() (Grant, error) { return p.tryCheckout(ctx, req, id) })
	grant.Secret = secret
	return grant, err
}

func (p *Pools) tryCheckout(ctx context.Context, req Request, id ID) (Grant, error) {
	pool, err := p.licenses.Open(ctx, req.Key)
	if err != nil {
		return Grant{}, err
	}
	lic, counter := pool.License, pool.Counter
	holder, err := p.holderOf(ctx, lic, req.Holder)
	if err != nil {
		return Grant{}, err
	}
	now := p.now()
	if err := req.checkAgainst(lic, now); err != nil {
		return Grant{}, err
	}

	lease, loanErr := req.lease(id, lic, now), req.checkLoan(lic)
	atLimit := lic.MaxPerHolder > 0 && holder.Leases >= lic.MaxPerHolder
	// After a downgrade, a new loan would put a shared seat beyond revoking.
	shares := lease.Shared && holder.Seated > 0 && (!lease.Borrowed || counter.Used <= lic.Seats)
	hasRoom := shares || counter.Used < lic.Seats && counter.Waiting == 0
	grantable := hasRoom && !atLimit && loanErr == nil
	if grantable {
		lease.AcquiredAt = now
		if err := p.grant(ctx, lic, lease, holder); !errors.Is(err, table.ErrStale) {
			return Grant{Lease: lease, License: lic, At: now}, err
		}
	}
	// This look comes after the counts were read, or else a retry whose first
	// delivery took the last seat in between would be turned away.
	if grant, err := p.resume(ctx, lic, req, id); !errors.Is(err, ErrNotFound) {
		return grant, err
	}

	retryAfter := min(lic.TTL()/3, maxRetryAfter)
	switch {
	case loanErr != nil:
		return Grant{}, loanErr
	case grantable:
		return Grant{}, table.ErrStale // lost a race
	case req.Wait && !atLimit && counter.Waiting < MaxQueue:
		return p.join(ctx, lic, req, id, holder)
	case counter.Due(now):
		return Grant{}, cmp.Or(p.sweepBatch(ctx, pool), table.ErrStale)
	case atLimit:
		return Grant{}, &HolderLimitError{Limit: lic.MaxPerHolder, RetryAfter: retryAfter}
	case counter.Used < lic.Seats:
		// The free seats are owed to waiters, but perhaps not all of them.
		return Grant{}, cmp.Or(p.promoteBatch(ctx, pool), table.ErrStale)
	}
	return Grant{}, &NoSeatsError{Seats: lic.Seats, QueueFull: req.Wait, RetryAfter: retryAfter}
}

// maxRetryAfter bounds how long a released seat goes unnoticed by those refused.
const maxRetryAfter = 15 * time.Second

// grant is the one transaction that gives a newcomer a seat.
func (p *Pools) grant(ctx context.Context, lic license.License, lease Lease, holder holderCount) error {
	holderOps, seats := holder.admit(lic, lease)
	counter := moveCounter(lic.ID, seats, 0,
		table.Add(license.AttrCheckouts, 1),
		table.Set(license.AttrLastUsedAt, lease.AcquiredAt),
		table.SetIfAbsent(license.AttrSweepAt, lease.AcquiredAt.Add(lic.TTL())),
	).If(
		lic.Unchanged(), // or a suspension slips in after the check
	)
	if seats > 0 {
		counter = counter.If(
			table.Less(license.AttrUsed, lic.Seats), // or two checkouts share the last seat
			table.Equal(license.AttrWaiting, 0),     // or a newcomer passes a waiter
		)
	}
	return p.writeCounted(ctx, metrics.Grants, 1, slices.Concat(store(lease), []table.Op{counter}, holderOps))
}

// store puts a lease whose id has never been used.
func store(lease Lease) []table.Op {
	return []table.Op{
		table.Put(lease.ID.key(), lease).If(
			table.Absent(), // or a retry is counted twice
		),
		table.Check(lease.ID.endedKey()).If(
			table.Absent(), // or a late duplicate undoes a release
		),
	}
}

// moveCounter is in every transaction that stores, seats or deletes a lease.
func moveCounter(licenseID string, seats, waiting int, more ...table.Change) table.Op {
	return table.Update(license.CounterKey(licenseID), append(more,
		table.Add(license.AttrUsed, seats),
		table.Add(license.AttrWaiting, waiting),
		table.Add(license.AttrMoves, 1),
	)...).If(table.Exists())
}

// resume answers a retry as the first time. It is [ErrNotFound] if the request
// has never been stored.
func (p *Pools) resume(ctx context.Context, lic license.License, req Request, id ID) (Grant, error) {
	lease, err := p.find(ctx, id)
	if err != nil {
		return Grant{}, err
	}
	if lease.Request != req.fingerprint() {
		return Grant{}, invalid.ErrRepeatedKey
	}
	return p.renew(ctx, lic, id)
}
