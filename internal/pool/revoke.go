package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Revocation is what a request to revoke did.
type Revocation struct {
	Revoked      int
	StillCounted int // of those, borrowed ones that keep their seats until they expire
}

// Revoke takes a lease back, and says whose it was. Its holder finds out at the
// next heartbeat. A lease that has already ended is no error, and has no holder.
// After an error, a holder means that the lease may have been revoked.
func (p *Pools) Revoke(ctx context.Context, id ID) (holder string, err error) {
	// As a release does, it first tries without reading the pool.
	pool, tried := unreadPool(id.LicenseID()), false
	done, err := table.Once(ctx, p.table, func(receipt table.Op) (Revocation, error) {
		lease, err := p.find(ctx, id)
		if hasEnded(err) || lease.Returned != "" {
			return Revocation{}, nil
		}
		if err == nil && (tried || lease.Borrowed) {
			pool, err = p.Load(ctx, id.LicenseID())
		}
		if err != nil {
			return Revocation{}, err
		}
		holder, tried = lease.Holder, true
		return p.revokeFirst(ctx, pool, []Lease{lease}, false, receipt)
	})
	switch {
	case err == nil && done.Revoked == 0:
		return "", nil
	case err == nil && pool.Counter.Waiting > 0:
		err = unlessBusy(p.seatWaiters(ctx, id.LicenseID()))
	}
	return holder, err
}

// RevokeAll revokes every lease of a license, waiters included.
func (p *Pools) RevokeAll(ctx context.Context, licenseID string) (Revocation, error) {
	return p.revokeMany(ctx, licenseID, false, func(lic license.License) ([]Lease, error) {
		leases, err := p.revocable(ctx, lic)
		// Waiters go first, or they would be seated as the others leave.
		slices.SortStableFunc(leases, func(a, b Lease) int { return cmp.Compare(b.Ticket, a.Ticket) })
		return leases, err
	})
}

// RevokeExcess revokes the leases of the seats that were taken last, until no more
// are held than the license has.
func (p *Pools) RevokeExcess(ctx context.Context, licenseID string) (Revocation, error) {
	return p.revokeMany(ctx, licenseID, true, func(lic license.License) ([]Lease, error) {
		leases, err := p.revocable(ctx, lic)
		bySeat := map[string][]Lease{}
		slices.SortStableFunc(leases, oldestFirst)
		for _, lease := range slices.DeleteFunc(leases, Lease.Waiting) {
			bySeat[lease.seat()] = append(bySeat[lease.seat()], lease)
		}
		seats := slices.SortedFunc(maps.Values(bySeat), func(a, b []Lease) int { return oldestFirst(b[0], a[0]) })
		return slices.Concat(seats[:max(0, len(seats)-lic.Seats)]...), err
	})
}

func oldestFirst(a, b Lease) int {
	return cmp.Or(cmp.Compare(a.AcquiredAt, b.AcquiredAt), cmp.Compare(a.ID, b.ID))
}

// revocable returns the live leases whose holders have not lost them already.
func (p *Pools) revocable(ctx context.Context, lic license.License) (leases []Lease, err error) {
	for lease, err := range p.live(ctx, lic, "", func(l Lease) bool { return l.GivenUp(lic) == "" }) {
		if err != nil {
			return nil, err
		}
		leases = append(leases, lease)
	}
	return leases, nil
}

// revokeMany revokes the chosen leases in as many transactions as it takes. After one
// that fails it chooses again, since the pool has changed.
func (p *Pools) revokeMany(ctx context.Context, licenseID string, onlyExcess bool, choose func(license.License) ([]Lease, error)) (total Revocation, err error) {
	var pool Pool
	var chosen []Lease
	for finished := false; !finished; {
		// Once gives the count of the attempt that was applied, even if its answer was lost.
		step, err := table.Once(ctx, p.table, func(receipt table.Op) (step Revocation, err error) {
			if len(chosen) == 0 {
				if pool, err = p.loadExisting(ctx, licenseID); err == nil {
					chosen, err = choose(pool.License)
				}
			}
			if err == nil {
				step, err = p.revokeFirst(ctx, pool, chosen, onlyExcess, receipt)
			}
			if chosen = chosen[step.Revoked:]; err != nil {
				chosen = nil
			}
			finished = err == nil && len(chosen) == 0
			return step, err
		})
		if err != nil {
			return total, err
		}
		total = Revocation{total.Revoked + step.Revoked, total.StillCounted + step.StillCounted}
	}
	return total, unlessBusy(p.seatWaiters(ctx, licenseID))
}

// revokeFirst revokes as many leases as one transaction holds.
func (p *Pools) revokeFirst(ctx context.Context, pool Pool, leases []Lease, onlyExcess bool, receipt table.Op) (Revocation, error) {
	leases = leases[:min(len(leases), maxChanges)]
	txn, err := p.begin(ctx, pool, leases)
	if err != nil {
		return Revocation{}, err
	}
	for _, lease := range leases {
		txn.add(lease.giveUp(pool.License, Revoked))
	}
	txn.onlyExcess = onlyExcess
	return Revocation{Revoked: len(txn.changes), StillCounted: txn.count(returnLoan)}, txn.commit(ctx, receipt)
}
