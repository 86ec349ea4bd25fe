package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/seatlease/seatlease/internal/table"
)

// A round reads a pool, asks the rule, and commits one transaction. The requests
// that meet at one license in one process share a round, and each gets what it
// would have got had they come one at a time.

// request is what one caller brings to a round. The exported [Request] is a
// checkout as the API hands it over.
type request struct {
	kind requestKind

	// lease is the one to release, or the waiter who polls, as it was last read.
	// For a checkout only its ID is set.
	lease    Lease
	checkout Request
	ticket   int64 // that a checkout has drawn

	// sweepUntil is how long a request for the queue may go on sweeping for it.
	sweepUntil table.Time
}

type requestKind int

const (
	checkoutRequest requestKind = iota
	releaseRequest
	queueRequest // give any free seats to the waiters
)

// answer is what a round tells one caller.
type answer struct {
	verdict verdict
	err     error // why the license gives nothing to this checkout

	pool      Pool       // as the round read it
	at        table.Time // when it decided
	lease     Lease      // that a checkout has stored
	owesSeats bool       // seats are still free while someone waits
}

// resolve takes a request through rounds until it has a final verdict. What a
// round asks for in between is done here, where it holds up no other request.
func (p *Pools) resolve(ctx context.Context, licenseID string, req request) (last answer, err error) {
	sweep := sweep{pools: p}
	err = table.Steps(ctx, func() (done bool, err error) {
		a, err := p.rounds.Do(ctx, licenseID, req)
		if err != nil {
			return false, err
		}
		switch last = a; a.verdict {
		case askAgain:
			return false, nil
		case needsSweep:
			return false, sweep.stepInTurn(ctx, a.pool)
		case needsTicket:
			req.ticket, err = p.drawTicket(ctx, licenseID)
			return false, err
		default:
			return true, nil
		}
	})
	return last, err
}

func (p *Pools) round(ctx context.Context, licenseID string, requests []request) ([]answer, error) {
	// A release needs to know nothing of the pool unless it is of a loan or someone
	// waits, so it first tries without reading it.
	if !slices.ContainsFunc(requests, func(r request) bool { return r.kind != releaseRequest || r.lease.Borrowed }) {
		if answers, err := p.roundOn(ctx, unreadPool(licenseID), requests); !errors.Is(err, table.ErrStale) {
			return answers, err
		}
	}
	pool, err := p.Load(ctx, licenseID)
	if err != nil {
		return nil, err
	}
	return p.roundOn(ctx, pool, requests)
}

func (p *Pools) roundOn(ctx context.Context, pool Pool, requests []request) ([]answer, error) {
	var leases []Lease
	releases := 0
	for _, r := range requests {
		switch r.kind {
		case checkoutRequest:
			r.lease.HolderKey = r.checkout.holderKey(pool.License)
		case releaseRequest:
			releases++
		case queueRequest:
		}
		leases = append(leases, r.lease)
	}
	// Releases alone leave the waiters to a round of their own. Trouble with seating
	// them must not keep a seat from coming back.
	var front []Lease
	if releases < len(requests) {
		var err error
		if front, err = p.seatableFront(ctx, pool, releases); err != nil {
			return nil, err
		}
	}
	txn, err := p.begin(ctx, pool, append(leases, front...))
	if err != nil {
		return nil, err
	}
	answers := p.plan(txn, front, requests)

	err = txn.commit(ctx)
	if refused, ok := errors.AsType[*table.RefusedError](err); ok {
		return blame(refused, pool, requests)
	}
	if err == nil && len(txn.changes) == 0 && !slices.ContainsFunc(answers, func(a answer) bool { return a.verdict != askAgain }) {
		err = table.ErrStale // the counter has waiters that the queue did not show
	}
	return answers, err
}

// seatableFront reads as much of the queue as there could be seats for.
func (p *Pools) seatableFront(ctx context.Context, pool Pool, releases int) ([]Lease, error) {
	s := p.seating(pool, counts{used: pool.Counter.Used - releases, waiting: pool.Counter.Waiting}, p.now())
	if !s.owesSeats() {
		return nil, nil
	}
	return p.frontInOrder(ctx, pool.ID, min(s.free(), maxChanges))
}

func (p *Pools) seating(pool Pool, counts counts, now table.Time) seating {
	return seating{terms: pool.License, counts: counts, now: now, sweepDue: pool.Counter.Due(now), maxQueue: p.limits.Queue}
}

// plan fills the transaction, and returns the answers that hold if it commits.
// A request for which it has no room is told to ask again.
func (p *Pools) plan(txn *transaction, front []Lease, requests []request) []answer {
	pool, now := txn.pool, txn.now
	answers := make([]answer, len(requests))

	// Leases leave first, so that their seats can go out in the same transaction.
	var who applicants
	var checkouts []*answer
	for i, r := range requests {
		switch a := &answers[i]; r.kind {
		case releaseRequest:
			if txn.add(r.lease.giveUp(pool.License, Released)) {
				a.verdict = accepted
			}
		case checkoutRequest:
			if a.err = r.checkout.checkAgainst(pool.License, now); a.err != nil {
				a.verdict = notLicensed
				continue
			}
			lease := r.checkout.lease(r.lease.ID, pool.License, now)
			who.newcomers, checkouts = append(who.newcomers, newcomer{lease, r.checkout.Wait, r.ticket}), append(checkouts, a)
		case queueRequest:
			if r.lease.Waiting() && r.lease.isLive(pool.License, now) {
				who.polling = append(who.polling, r.lease)
			}
		}
	}
	for _, waiter := range front {
		// A dead waiter is ended, not passed over, since another server may be renewing it.
		if outcome := waiter.endedBy(pool.License, now); outcome != "" {
			txn.add(change{kind: end, lease: waiter, outcome: outcome})
		} else {
			who.front = append(who.front, waiter)
		}
	}

	promotions, decisions := decide(p.seating(pool, txn.after, now), who)
	for _, promotion := range promotions {
		txn.add(promotion)
	}
	for i, d := range decisions {
		if txn.closed || d.verdict == accepted && !txn.add(d.change) {
			break
		}
		checkouts[i].verdict, checkouts[i].lease = d.verdict, txn.stored(d.change)
		txn.hasRefusals = txn.hasRefusals || d.verdict.isRefusal()
	}

	after := p.seating(pool, txn.after, now)
	for i, r := range requests {
		answers[i].pool, answers[i].at, answers[i].owesSeats = pool, now, after.owesSeats()
		if r.kind == queueRequest {
			answers[i].verdict = queueVerdict(r, txn, after)
		}
	}
	return answers
}

// queueVerdict says whether a request for the queue has done all that it can.
func queueVerdict(r request, txn *transaction, after seating) verdict {
	switch {
	case hasLease(txn.changes, r.lease.ID):
		return accepted // the waiter who asked has its seat, or has ended
	case txn.closed || after.owesSeats():
		return askAgain
	case after.sweepDue && after.counts.waiting > 0 && txn.now < r.sweepUntil:
		return needsSweep
	}
	return accepted
}

// blame answers a round whose transaction was refused. A request whose own lease
// was the reason is told so, and the others ask again at no cost to them. If it
// was no one's, they have all lost a race.
func blame(refused *table.RefusedError, pool Pool, requests []request) ([]answer, error) {
	answers, err := make([]answer, len(requests)), error(refused)
	for i, r := range requests {
		_, leaseFailed := refused.Failed[r.lease.ID.key()]
		_, endedFailed := refused.Failed[r.lease.ID.endedKey()]
		if answers[i].pool = pool; leaseFailed || endedFailed {
			answers[i].verdict, err = leaseChanged, nil
		}
	}
	return answers, err
}
