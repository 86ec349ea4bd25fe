package pool

import (
	"context"
	"maps"
	"slices"
)

// front is as much of the queue as a round has read.
type front struct {
	waiters []Lease // in order of arrival

	// readTo has the last ticket that was read of each line that may have more.
	readTo map[line]int64

	// unread are the other lines that have waiters. Either they have no room, or they
	// have no feature in common with the round's requests and these waiters.
	unread []line
}

// hasGapBefore reports whether a waiter who was not read may have an earlier ticket.
// One behind a waiter who stays does not matter, since it cannot be first in its line.
func (f front) hasGapBefore(ticket int64, heldUp map[line]bool) bool {
	for l, last := range f.readTo {
		if last < ticket && !heldUp[l] {
			return true
		}
	}
	return false
}

// readFront reads the waiters whom there could be seats for, among those who wait
// for a feature that matters. A waiter brings in its other
// features, since it needs all of them. While no line has room, nothing is read.
func (p *Pools) readFront(ctx context.Context, s seating, matters func(feature string) bool) (front, error) {
	r := frontReader{
		pools: p, seating: s, counted: s.counts.lines(),
		seen: map[line]bool{}, waiters: map[ID]Lease{}, readTo: map[line]int64{},
	}
	if s.isOpen() {
		r.open = s.openLines()
	}
	lines := r.openLinesOf(matters)
	if len(lines) > 0 {
		// A query is no snapshot: it may see a waiter who came during it, and miss one
		// who came just before. So the tickets that are drawn from here on are left out.
		var err error
		if r.lastTicket, err = p.lastTicket(ctx, s.terms.ID); err != nil {
			return front{}, err
		}
	}
	for len(lines) > 0 {
		waiters, err := r.read(ctx, lines)
		if err != nil {
			return front{}, err
		}
		lines = r.linesAround(waiters)
	}
	return r.front(), nil
}

// frontReader is one reading of the queue.
type frontReader struct {
	pools      *Pools
	seating    seating
	counted    map[line]int // the waiters that the counter has
	open       []line
	lastTicket int64

	seen    map[line]bool
	waiters map[ID]Lease
	readTo  map[line]int64
}

func (r *frontReader) openLinesOf(matters func(feature string) bool) []line {
	return slices.DeleteFunc(slices.Clone(r.open), func(l line) bool { return !matters(l.feature) })
}

// read takes in the fronts of some lines, and returns their waiters.
func (r *frontReader) read(ctx context.Context, lines []line) ([]Lease, error) {
	var all []queueEntry
	entries, limits := map[line][]queueEntry{}, map[line]int{}
	for _, l := range lines {
		// The open lines share what one transaction can seat. Of any other, the first
		// waiter is enough to tell that those behind it are not first.
		r.seen[l], limits[l] = true, max(1, min(r.seating.room(l), maxChanges/len(r.open)))
		for entry, err := range r.pools.entries(ctx, r.seating.terms.ID, l, limits[l]) {
			if err != nil {
				return nil, err
			}
			if entry.Ticket <= r.lastTicket {
				entries[l], all = append(entries[l], entry), append(all, entry)
			}
		}
	}
	waiters, err := r.pools.stillWaiting(ctx, all)
	for _, waiter := range waiters {
		r.waiters[waiter.ID] = waiter
	}
	for _, l := range lines {
		found, last := 0, int64(0)
		for _, entry := range entries[l] {
			if last = entry.Ticket; r.waiters[entry.ID].Waiting() {
				found++
			}
		}
		// A line that shows fewer than its count has changed, or is not yet wholly visible.
		if len(entries[l]) == limits[l] || found < r.counted[l] {
			r.readTo[l] = last
		}
	}
	return waiters, err
}

// linesAround returns the lines, not yet read, on which it depends whether some waiters
// can be seated: their own, and the open ones of their features.
func (r *frontReader) linesAround(waiters []Lease) (lines []line) {
	for _, waiter := range waiters {
		isDrawn := func(feature string) bool { return waiter.Features.Seats(feature) > 0 }
		lines = slices.Concat(lines, waiter.lines(), r.openLinesOf(isDrawn))
	}
	slices.SortFunc(lines, line.compare)
	return slices.DeleteFunc(slices.Compact(lines), func(l line) bool { return r.seen[l] })
}

func (r *frontReader) front() front {
	inOrderOfArrival := func(a, b Lease) int { return a.entry().compare(b.entry()) }
	f := front{waiters: slices.SortedFunc(maps.Values(r.waiters), inOrderOfArrival), readTo: r.readTo}
	for l := range r.counted {
		if !r.seen[l] {
			f.unread = append(f.unread, l)
		}
	}
	return f
}
