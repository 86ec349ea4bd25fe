package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/table"
)

// This file says what is written. Every change to a lease, apart from its
// renewal, goes through a transaction here. Beside each condition stands the race
// that it closes.

// transaction gathers changes to one pool, and writes them together with the
// counts that follow from them.
type transaction struct {
	pools *Pools
	pool  Pool // as it was read, or an [unreadPool]
	now   table.Time

	before, after counts
	changes       []change
	leaseOps      []table.Op
	holders       map[string]holderUse // by holder key, for those whose counts it touches
	closed        bool                 // it has turned a change away, and takes no more

	hasRefusals bool // someone is refused on the counts that these changes leave
	onlyExcess  bool // its leases are to end only if their seats are beyond those sold
}

// holderUse is how a transaction relies on one holder's count.
type holderUse struct {
	shares, addsLease bool
}

const (
	// otherItems is room for the counter and a receipt.
	otherItems = 2

	// maxChanges is the most that one transaction holds, at two items each.
	maxChanges = (table.MaxOps - otherItems) / 2
)

// begin starts a transaction for changes to any of these leases. It reads their
// holders' counts, and only then the clock.
func (p *Pools) begin(ctx context.Context, pool Pool, leases []Lease) (*transaction, error) {
	if err := pool.Writable(); err != nil {
		return nil, err
	}
	holders, err := p.holderCounts(ctx, pool.ID, leases)
	if err != nil {
		return nil, err
	}
	read := counts{used: pool.Counter.Used, waiting: pool.Counter.Waiting, holders: holders}
	return &transaction{pools: p, pool: pool, now: p.now(), before: read, after: read.clone(), holders: map[string]holderUse{}}, nil
}

// add takes a change, unless the transaction has no room for it or has that lease
// already. After that it takes no more, because later changes may rest on this one.
func (t *transaction) add(c change) bool {
	ops, holderKey := t.opsFor(c), c.lease.HolderKey
	use, known := t.holders[holderKey]
	items := otherItems + len(t.leaseOps) + len(ops) + len(t.holders)
	if holderKey != "" && !known {
		items++
	}
	if t.closed = t.closed || items > t.pools.limits.Transaction || hasLease(t.changes, c.lease.ID); t.closed {
		return false
	}
	t.changes, t.leaseOps = append(t.changes, c), append(t.leaseOps, ops...)
	t.after.apply(c)
	if holderKey != "" && c.kind != returnLoan {
		t.holders[holderKey] = holderUse{shares: c.lease.Shared, addsLease: use.addsLease || c.kind == grant || c.kind == enqueue}
	}
	return true
}

// commit writes the changes, and any further op. Without changes it writes nothing.
func (t *transaction) commit(ctx context.Context, more ...table.Op) error {
	if len(t.changes) == 0 {
		return nil
	}
	ops := slices.Concat(t.leaseOps, more, []table.Op{t.counterOp()})
	for _, holderKey := range slices.Sorted(maps.Keys(t.holders)) {
		ops = append(ops, t.holderOp(holderKey))
	}
	if err := t.pools.table.Write(ctx, ops...); err != nil {
		return err
	}
	for _, c := range t.changes {
		if c.kind == grant || c.kind == promote {
			t.pools.metrics.Record(metrics.Grants, "", 1)
		} else if c.outcome == Lapsed && !c.lease.Waiting() {
			t.pools.metrics.Record(metrics.Reclaims, "", 1)
		}
	}
	return nil
}

// stored returns a new lease as the transaction stores it.
func (t *transaction) stored(c change) Lease {
	if c.kind == enqueue {
		c.lease.QueuedAt = t.now
	} else {
		c.lease.AcquiredAt = t.now
	}
	return c.lease
}

// opsFor returns what a change writes to its lease's own items.
func (t *transaction) opsFor(c change) (ops []table.Op) {
	switch lease := c.lease; c.kind {
	case grant, enqueue:
		ops = []table.Op{
			table.Put(lease.ID.key(), t.stored(c)).
				If("lease-is-new", table.Absent()), // or a retry is counted twice
			table.Check(lease.ID.endedKey()).
				If("lease-never-ended", table.Absent()), // or a late duplicate undoes a release
		}
		if c.kind == enqueue {
			ops = append(ops, table.Put(lease.entry().key(), lease.entry()))
		}
	case promote:
		// The expiry stays as it is, so waiters who have died cost one TTL in all, not one each.
		ops = []table.Op{
			table.Update(lease.ID.key(), table.Remove(attrTicket), table.Set(attrAcquiredAt, t.now)).
				If("promoted-still-waits", table.Has(attrTicket)), // or two promotions count one waiter twice
			table.Delete(lease.entry().key()),
		}
	case end:
		remove := table.Delete(lease.ID.key()).
			If("ended-still-exists", table.Exists()) // or a second release frees someone else's seat
		if c.outcome == Lapsed {
			remove = remove.If("lapsed-not-renewed", table.Equal(attrExpiresAt, lease.ExpiresAt)) // or a lease that was just renewed is reclaimed
		}
		if lease.Waiting() {
			remove = remove.If("ended-still-waits", table.Has(attrTicket)) // or the seat that it was just given leaks
			ops = append(ops, table.Delete(lease.entry().key()))
		}
		ops = append(ops, remove, table.Put(lease.ID.endedKey(), endedRecord(lease, c.outcome, t.now)))
	case returnLoan:
		ops = []table.Op{table.Update(lease.ID.key(), table.Set(attrReturned, c.outcome)).
			If("loan-still-exists", table.Exists()).                // or a loan that was just swept comes back uncounted
			If("loan-not-yet-returned", table.Lacks(attrReturned)), // or a return is reported as a revocation too
		}
	}
	return ops
}

// counterOp moves the counter by all of the changes. Its conditions are bounds
// wherever those will do, so that requests with room to spare do not fail each other.
func (t *transaction) counterOp() table.Op {
	addedSeats, addedWaiters := t.after.used-t.before.used, t.after.waiting-t.before.waiting
	changes := []table.Change{table.Add(attrUsed, addedSeats), table.Add(attrWaiting, addedWaiters), table.Add(attrMoves, 1)}
	if seated := t.count(grant) + t.count(promote); seated > 0 {
		changes = append(changes, table.Add(attrCheckouts, seated), table.Set(attrLastUsedAt, t.now))
	}
	if t.count(grant)+t.count(enqueue) > 0 {
		changes = append(changes, table.SetIfAbsent(attrSweepAt, t.now.Add(t.pool.TTL())))
	}
	op := table.Update(CounterKey(t.pool.ID), changes...)

	if !t.pool.wasRead() {
		// These check what a reading of the pool would have shown.
		op = op.If("format-is-known", table.AtMost(attrFormat, table.NewestFormat)) // or a newer program's lease is miscounted
		if addedSeats < 0 {
			op = op.If("no-one-to-seat", table.AtMost(attrWaiting, 0)) // or the freed seat stands empty until a poll
		}
		return op
	}
	op = op.If("terms-unchanged", t.pool.Unchanged()) // or a suspension, a new key or a longer skew slips in after the decision
	if t.takesFreeSeat(grant) || t.takesFreeSeat(promote) {
		op = op.If("seats-are-free", table.AtMost(attrUsed, t.pool.Seats-addedSeats)) // or two requests share the last seat
	}
	if t.takesFreeSeat(grant) {
		op = op.If("no-one-is-passed", table.AtMost(attrWaiting, t.before.waiting)) // or a newcomer passes a waiter
	}
	if t.count(enqueue) > 0 {
		op = op.If("queue-has-room", table.AtMost(attrWaiting, t.pools.limits.Queue-addedWaiters)) // or the queue outgrows its limit
	}
	if t.hasRefusals {
		op = op.If("refusal-still-holds", table.Equal(attrMoves, t.pool.Counter.Moves)) // or someone is refused by a pool that never was full
	}
	if t.onlyExcess {
		op = op.If("excess-remains", table.AtLeast(attrUsed, t.pool.Seats+max(1, -addedSeats))) // or a lease that has just found room is revoked
	}
	return op
}

func (t *transaction) count(kind changeKind) (n int) {
	for _, c := range t.changes {
		if c.kind == kind {
			n++
		}
	}
	return n
}

func (t *transaction) takesFreeSeat(kind changeKind) bool {
	return slices.ContainsFunc(t.changes, func(c change) bool { return c.kind == kind && c.needsFreeSeat })
}

// holderOp moves one holder's count. Its conditions are bounds too, so that a
// holder's many processes do not have to take turns.
func (t *transaction) holderOp(holderKey string) table.Op {
	key, use := holderItemKey(t.pool.ID, holderKey), t.holders[holderKey]
	before, after := t.before.holders[holderKey], t.after.holders[holderKey]
	addedLeases, addedSeated := after.Leases-before.Leases, after.Seated-before.Seated

	op := table.Put(key, after)
	if after.Leases <= 0 {
		op = table.Delete(key)
	}
	switch {
	case before.Leases == 0:
		return op.If("holder-is-new", table.Absent()) // or one of a holder's first two leases goes uncounted
	case after.Leases <= 0:
		op = op.If("holder-has-no-more", table.Equal(attrLeases, before.Leases)) // or a lease that just came loses its count
	default:
		changes := []table.Change{table.Add(attrLeases, addedLeases), table.Add(attrSeated, addedSeated)}
		if after.Ticket != before.Ticket {
			changes = append(changes, table.Set(attrTicket, after.Ticket))
		}
		op = table.Update(key, changes...).
			If("holder-keeps-a-lease", staysPositive(attrLeases, addedLeases)) // or a count of zero is left behind
	}

	if use.addsLease && t.pool.MaxPerHolder > 0 {
		op = op.If("holder-is-under-cap", table.AtMost(attrLeases, t.pool.MaxPerHolder-addedLeases)) // or two checkouts share the cap's last place
	}
	switch {
	case !use.shares:
	case before.Seated <= 0 || after.Seated <= 0:
		op = op.If("shared-seat-unchanged", table.Equal(attrSeated, before.Seated)) // or a shared seat is counted twice, or freed in use
	default:
		op = op.If("shared-seat-stays", staysPositive(attrSeated, addedSeated)) // or a lease shares a seat that was just freed
	}
	return op
}

// staysPositive requires that a count is above zero both before and after an addition.
func staysPositive(name string, added int) table.Condition {
	return table.AtLeast(name, max(1, 1-added))
}
