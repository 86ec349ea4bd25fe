package pool

import (
	"github.com/seatlease/seatlease/internal/lib/guard"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// This file is the seating rule. It is pure: the same pool at the same moment
// gives the same decisions, and nothing is read or written.
//
// A rule that rests on a count needs two more things: counts.go must keep that
// count, and transaction.go must have a condition on it, or racing requests get past.

// seating is a pool as the rule sees it.
type seating struct {
	terms  license.License
	counts counts
	now    table.Time

	// sweepDue means that the counts may include leases that are no longer live.
	sweepDue bool
	maxQueue int
}

// applicants are those who want a seat.
type applicants struct {
	front     []Lease // the first of the queue, in order
	polling   []Lease // waiters from anywhere in the queue who are asking right now
	newcomers []newcomer
}

// newcomer is a checkout.
type newcomer struct {
	lease  Lease // as it would be stored, but neither seated nor queued yet
	waits  bool  // if no seat is free
	ticket int64 // if it has drawn one
}

// verdict is what a request is told.
type verdict int

const (
	askAgain    verdict = iota // nothing is decided yet
	needsSweep                 // a lease that may have lapsed is in the way
	needsTicket                // it can join the queue once it has one
	accepted                   // it has what it asked for: a seat, a place in the queue, or the end of its lease
	noSeats
	atHolderLimit
	notLicensed  // the license gives nothing to such a checkout, whatever is free
	leaseChanged // its own lease is not as it assumed
)

func (v verdict) isRefusal() bool { return v == noSeats || v == atHolderLimit }

// decision is a verdict, and the change that makes it true if it is accepted.
type decision struct {
	verdict verdict
	change  change
}

// decide says who is seated. Waiters come first, in order of arrival, and then
// each newcomer in turn. Every decision takes the earlier ones as made, so any
// first part of the result is right by itself.
func decide(s seating, who applicants) (promotions []change, newcomers []decision) {
	s.counts = s.counts.clone()
	seat := func(waiter Lease) {
		c := change{kind: promote, lease: waiter, needsFreeSeat: !s.sharesSeat(waiter)}
		s.counts.apply(c)
		promotions = append(promotions, c)
	}
	for _, waiter := range who.front {
		if !s.sharesSeat(waiter) && s.free() == 0 {
			break
		}
		seat(waiter)
	}
	for _, waiter := range who.polling {
		// Sharing takes no seat from those ahead, so it need not wait for its turn.
		if s.sharesSeat(waiter) && !hasLease(promotions, waiter.ID) {
			seat(waiter)
		}
	}
	for _, n := range who.newcomers {
		d := s.decideNewcomer(n)
		if d.verdict == accepted {
			s.counts.apply(d.change)
		}
		newcomers = append(newcomers, d)
	}
	return promotions, newcomers
}

func (s seating) decideNewcomer(n newcomer) decision {
	holder := s.counts.holders[n.lease.HolderKey]
	switch {
	case s.terms.MaxPerHolder > 0 && holder.Leases >= s.terms.MaxPerHolder:
		return s.refuse(atHolderLimit)
	case s.sharesSeat(n.lease):
		return decision{accepted, change{kind: grant, lease: n.lease}}
	case s.free() > 0 && s.counts.waiting <= 0:
		return decision{accepted, change{kind: grant, lease: n.lease, needsFreeSeat: true}}
	case n.waits && s.counts.waiting < s.maxQueue:
		return s.enqueue(n, holder)
	case s.owesSeats():
		return decision{verdict: askAgain} // some may be left once the waiters have theirs
	}
	return s.refuse(noSeats)
}

// free is how many seats can be given out.
func (s seating) free() int {
	if !s.isOpen() {
		return 0
	}
	return max(0, s.terms.Seats-s.counts.used)
}

func (s seating) isOpen() bool { return !s.terms.Deleted && s.terms.Usable(s.now) == nil }

// owesSeats reports whether seats are free while someone waits.
func (s seating) owesSeats() bool { return s.free() > 0 && s.counts.waiting > 0 }

// sharesSeat reports whether a lease can use a live seat that its holder has.
func (s seating) sharesSeat(lease Lease) bool {
	switch {
	case !lease.Shared || s.counts.holders[lease.HolderKey].Seated <= 0 || !s.isOpen():
		return false
	case s.sweepDue && guard.On("shared-seat-is-live"):
		return false // the holder's leases may all be dead
	case lease.Borrowed && s.counts.used > s.terms.Seats:
		return false // a loan cannot be taken back, and this seat may have to be after a downgrade
	}
	return true
}

func (s seating) enqueue(n newcomer, holder holderCount) decision {
	if n.lease.Shared && holder.Leases > 0 {
		if s.sweepDue {
			return decision{verdict: needsSweep} // to see whether the holder has a seat, a place or neither
		}
		if holder.Ticket != 0 {
			n.ticket = holder.Ticket
		}
	}
	if n.ticket == 0 {
		return decision{verdict: needsTicket}
	}
	n.lease.Ticket = n.ticket
	return decision{accepted, change{kind: enqueue, lease: n.lease}}
}

// refuse stands by a refusal only if every lease that it rests on is live.
func (s seating) refuse(refusal verdict) decision {
	if s.sweepDue && guard.On("sweep-before-refusal") {
		return decision{verdict: needsSweep}
	}
	return decision{verdict: refusal}
}
