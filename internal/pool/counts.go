package pool

import (
	"maps"
	"slices"
)

// change is one thing that happens to one lease.
type change struct {
	kind  changeKind
	lease Lease // as it was read or, if it is new, as it is to be stored

	needsFreeSeat bool    // for a grant or a promotion, unless it shares its holder's seat
	outcome       Outcome // of an end or a return
}

type changeKind int

const (
	grant      changeKind = iota + 1 // a new lease gets a seat
	enqueue                          // a new lease joins the queue
	promote                          // a waiter gets a seat
	end                              // a lease is deleted
	returnLoan                       // a loan is given up, but goes on counting
)

func hasLease(changes []change, id ID) bool {
	return slices.ContainsFunc(changes, func(c change) bool { return c.lease.ID == id })
}

// counts are a pool's counter and its holders' counts, in memory. The rule, the
// transaction and the audit all count through this type, so they cannot disagree.
type counts struct {
	used, waiting int
	holders       map[string]holderCount // by holder key, for those that were read
}

func (c counts) clone() counts {
	c.holders = maps.Clone(c.holders)
	return c
}

func (c *counts) apply(ch change) {
	switch lease := ch.lease; ch.kind {
	case grant, enqueue:
		c.add(lease, +1)
	case promote:
		c.add(lease, -1)
		lease.Ticket = 0
		c.add(lease, +1)
	case end:
		c.add(lease, -1)
	case returnLoan:
	}
}

// add counts a lease in, with n = +1, or out, with n = -1. It goes by the lease
// alone and not by the license, so an end undoes exactly what the grant did.
func (c *counts) add(lease Lease, n int) {
	holder := c.holders[lease.HolderKey]
	hadSeat := holder.Seated > 0
	holder.Leases += n
	if !lease.Waiting() {
		holder.Seated += n
	}
	switch hasSeat := holder.Seated > 0; {
	case lease.Waiting():
		c.waiting += n
	case !lease.Shared || hasSeat != hadSeat:
		c.used += n
	}
	if lease.Shared && lease.Waiting() && n > 0 {
		holder.Ticket = lease.Ticket
	}
	if lease.HolderKey != "" {
		c.holders[lease.HolderKey] = holder
	}
}
