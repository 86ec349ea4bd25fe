package pool

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/seatlease/seatlease/internal/lib/guard"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Audit compares a license's counts with its stored leases, lapsed or not.
type Audit struct {
	Counter Counter // as it was found

	Leases  int // that have a seat
	Seats   int // that those take
	Waiters int
	Strays  int // holders' counts and queue entries that do not follow from the leases

	Repaired bool
}

// Consistent reports whether all agreed.
func (a Audit) Consistent() bool {
	return a.Counter.Used == a.Seats && a.Counter.Waiting == a.Waiters && a.Strays == 0
}

// Audit checks a license's counts and, if asked to, mends them. A query is not a
// snapshot, so there is a verdict only if nothing moved throughout: on a license
// that is never still, it ends in [table.ErrBusy].
func (p *Pools) Audit(ctx context.Context, licenseID string, repair bool) (Audit, error) {
	return table.Once(ctx, p.table, func(receipt table.Op) (Audit, error) {
		pool, err := p.loadExisting(ctx, licenseID)
		if err := cmp.Or(err, pool.Writable()); err != nil {
			return Audit{}, err
		}
		audit, _, err := p.compare(ctx, pool)
		if err != nil {
			return Audit{}, err
		}
		// The counts alone would not do: one may have left and one arrived.
		if again, err := p.loadExisting(ctx, licenseID); err != nil || again.Counter.Moves != pool.Counter.Moves {
			return Audit{}, cmp.Or(err, table.ErrBusy)
		}
		if audit.Consistent() {
			return audit, nil
		}
		audit, fixes, err := p.confirm(ctx, pool)
		if err != nil || audit.Consistent() || !repair {
			return audit, err
		}
		audit.Repaired = true
		return audit, p.repair(ctx, licenseID, audit, fixes, receipt)
	})
}

// confirm looks at a difference again, since it may be no more than a transaction
// that has reached some of its items and not yet the others.
func (p *Pools) confirm(ctx context.Context, pool Pool) (Audit, []table.Op, error) {
	if guard.On("audit-waits") {
		// After this, all that the counter has counted is visible.
		time.Sleep(table.CommitTime)
	}
	audit, fixes, err := p.compare(ctx, pool)
	if err != nil {
		return Audit{}, nil, err
	}
	// This conflicts with a transaction that has yet to reach the counter, which a read would not.
	err = p.table.Write(ctx, table.Check(CounterKey(pool.ID)).If("audit-counter-unmoved", table.Equal(attrMoves, pool.Counter.Moves)))
	if table.Transient(err) {
		err = table.ErrBusy // which allows fewer tries than a lost race, as each takes seconds
	}
	return audit, fixes, err
}

// compare works out what follows from a license's leases. The fixes turn the
// stored holders' counts and queue entries into that.
func (p *Pools) compare(ctx context.Context, pool Pool) (audit Audit, fixes []table.Op, err error) {
	audit.Counter = pool.Counter
	want := counts{holders: map[string]holderCount{}}
	wantEntries, storedEntries := map[table.Key]queueEntry{}, map[table.Key]queueEntry{}
	wantHolders, storedHolders := map[table.Key]holderCount{}, map[table.Key]holderCount{}
	for item, err := range p.table.Query(ctx, table.Range{Partition: license.Partition(pool.ID)}) {
		switch key := item.Key(); {
		case strings.HasPrefix(key.Sort, leasePrefix):
			var lease Lease
			lease, err = table.Decode[Lease](item)
			if want.add(lease, +1); lease.Waiting() {
				wantEntries[lease.entry().key()] = lease.entry()
			} else {
				audit.Leases++
			}
		case strings.HasPrefix(key.Sort, holderPrefix):
			storedHolders[key], err = table.Decode[holderCount](item)
		case strings.HasPrefix(key.Sort, queuePrefix):
			storedEntries[key], err = table.Decode[queueEntry](item)
		}
		if err != nil {
			return Audit{}, nil, err
		}
	}
	for holderKey, count := range want.holders {
		key := holderItemKey(pool.ID, holderKey)
		count.Ticket = storedHolders[key].Ticket // which outlasts the waiters that had it
		wantHolders[key] = count
	}
	fixes = append(reconcile(wantHolders, storedHolders), reconcile(wantEntries, storedEntries)...)
	audit.Seats, audit.Waiters, audit.Strays = want.used, want.waiting, len(fixes)
	return audit, fixes, nil
}

// repair writes the fixes and the counts. The last ops go in its last transaction.
func (p *Pools) repair(ctx context.Context, licenseID string, audit Audit, fixes []table.Op, last ...table.Op) error {
	moves := audit.Counter.Moves
	parts := slices.Collect(slices.Chunk(slices.Concat(fixes, last), p.limits.Transaction-1))
	if len(parts) == 0 {
		parts = [][]table.Op{nil} // the counter alone
	}
	for _, ops := range parts {
		counter := table.Update(CounterKey(licenseID),
			table.Set(attrUsed, audit.Seats), table.Set(attrWaiting, audit.Waiters), table.Add(attrMoves, 1), makeDue(),
		).If("repair-counter-unmoved", table.Equal(attrMoves, moves)) // or a lease that just came goes uncounted
		if err := p.table.Write(ctx, append(ops, counter)...); err != nil {
			return err
		}
		moves++
	}
	return nil
}

// reconcile returns the ops that turn what is stored into what should be.
func reconcile[T comparable](want, stored map[table.Key]T) (fixes []table.Op) {
	for key, value := range want {
		if stored[key] != value {
			fixes = append(fixes, table.Put(key, value))
		}
	}
	for key := range stored {
		if _, wanted := want[key]; !wanted {
			fixes = append(fixes, table.Delete(key))
		}
	}
	return fixes
}
