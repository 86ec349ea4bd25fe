package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

// lease is an ended or stored lease.
type lease struct {
	pool.Ended
	holder holderID
}

// began is when the lease was first stored, seated or not.
func (l lease) began() table.Time { return cmp.Or(l.QueuedAt, l.From) }

// records holds the leases and refusals that affect one day.
type records struct {
	leases   []lease
	refusals []refusal
}

// readRecords returns the records of a span, keyed by the midnight that starts each
// day. A day also gets the records from just before it, because the demand of a
// refusal can last past midnight.
func (s Store) readRecords(ctx context.Context, lic license.License, during span, indexLag time.Duration) (map[table.Time]records, error) {
	during.from -= refusalDemand
	history, err := s.Pools.History(ctx, lic, during.from, table.At(s.Now())+1, indexLag)
	if err != nil {
		return nil, err
	}
	refusals, err := s.refusals(ctx, lic.ID, during)
	if err != nil {
		return nil, err
	}
	days, ids := map[table.Time]records{}, map[string]holderID{}
	for _, ended := range history {
		if _, known := ids[ended.Holder]; !known {
			ids[ended.Holder] = identify(ended.Holder)
		}
		l := lease{ended, ids[ended.Holder]}
		for at := midnight(max(l.began(), during.from)); at <= l.Until+refusalDemand && at < during.until; at += day {
			days[at] = records{append(days[at].leases, l), nil}
		}
	}
	for _, r := range refusals {
		for at := midnight(r.at); at <= r.at+refusalDemand; at += day {
			days[at] = records{days[at].leases, append(days[at].refusals, r)}
		}
	}
	return days, nil
}

// seatKey identifies one seat. Each lease has its own, unless a holder's leases
// share one.
type seatKey struct {
	holder holderID
	lease  int // numbered from 1, or 0 for the seat that a holder's leases share
}

// edge is a moment at which a seat begins or ceases to be held or wanted.
type edge struct {
	at           table.Time
	held, demand int
}

// measure summarizes a day, or a part of one.
func (r records) measure(part span, seats seatHistory) summary {
	sum := summary{Seats: seats.at(part.until - 1), Demand: map[int]table.Time{}}
	held, demanded := map[seatKey][]span{}, map[seatKey][]span{}
	holders, arrivals := map[holderID]*holderUse{}, map[holderID][]table.Time{}
	for i, l := range r.leases {
		sum.countEnd(l, part)
		key := seatKey{l.holder, i + 1}
		if l.Shared {
			key.lease = 0
		}
		arrivals[l.holder] = append(arrivals[l.holder], l.began())
		demanded[key] = append(demanded[key], span{l.began(), l.Until})
		seated := span{l.From, l.Until}
		if l.From == 0 || !part.has(l.From) && seated.within(part).length() == 0 {
			continue
		}
		held[key] = append(held[key], seated)
		if holders[l.holder] == nil {
			holders[l.holder] = &holderUse{ID: l.holder, Name: l.Holder}
		}
		holders[l.holder].add(l, part)
	}
	for _, refused := range r.refusals {
		wanted := span{refused.at, refused.at + refusalDemand}
		for _, arrival := range arrivals[refused.holder] {
			if arrival > refused.at {
				wanted.until = min(wanted.until, arrival)
			}
		}
		demanded[seatKey{holder: refused.holder}] = append(demanded[seatKey{holder: refused.holder}], wanted)
		if part.has(refused.at) {
			sum.Denied = append(sum.Denied, refused.holder)
		}
	}

	var edges []edge
	for key, spans := range held {
		for _, s := range union(spans, part) {
			edges = append(edges, edge{at: s.from, held: 1}, edge{at: s.until, held: -1})
			holders[key.holder].Held += s.length()
		}
	}
	for _, spans := range demanded {
		for _, s := range union(spans, part) {
			edges = append(edges, edge{at: s.from, demand: 1}, edge{at: s.until, demand: -1})
		}
	}
	sum.addEdges(edges, part, seats)
	for use := range maps.Values(holders) {
		sum.Holders = append(sum.Holders, *use)
	}
	sum.shrinkToFit()
	return sum
}

// union returns the time within bounds that any of the spans covers.
func union(spans []span, bounds span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range spans {
		switch s, last := s.within(bounds), len(merged)-1; {
		case s.length() == 0:
		case last >= 0 && s.from <= merged[last].until:
			merged[last].until = max(merged[last].until, s.until)
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

func (h *holderUse) add(l lease, part span) {
	h.Name = min(h.Name, l.Holder) // Pick the same spelling whatever the order of the leases.
	if part.has(l.From) {
		h.Began++
	} else {
		h.Carried++
	}
}

// countEnd counts how a lease and its wait ended, if that happened within part.
func (s *summary) countEnd(l lease, part span) {
	ended := l.Outcome != "" && part.has(l.Until)
	switch {
	case l.From == 0 && ended:
		s.Abandoned++
	case l.From == 0 || !ended:
	case l.Outcome == pool.Released:
		s.Released++
	case l.Outcome == pool.Lapsed:
		s.Lapsed++
	default:
		s.Revoked++
	}
	// Ignore waits under a second. A checkout that finds a sweep due passes through the
	// queue without really waiting.
	wait := span{l.began(), cmp.Or(l.From, l.Until)}.length()
	if part.has(l.From) && wait >= second || l.From == 0 && ended {
		s.Waits, s.Waited, s.LongestWait = s.Waits+1, s.Waited+wait, max(s.LongestWait, wait)
	}
}

// addEdges sorts the edges and adds each interval between two of them, during which
// the counts are constant.
func (s *summary) addEdges(edges []edge, part span, seats seatHistory) {
	for _, change := range seats {
		if part.has(change.at) {
			edges = append(edges, edge{at: change.at})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var last edge
	for _, e := range edges {
		if interval := (span{last.at, e.at}); interval.length() > 0 && last.demand > 0 {
			s.addInterval(interval, last.held, last.demand, seats.at(interval.from))
		}
		last = edge{e.at, last.held + e.held, last.demand + e.demand}
	}
}

func (s *summary) addInterval(interval span, held, demand, seats int) {
	s.Demand[demand] += interval.length()
	for _, part := range interval.split(hour) {
		s.Held[part.from%day/hour] += table.Time(held) * part.length()
	}
	if held > 0 && held >= seats {
		s.Full += interval.length()
	}
	if interval.length() < second {
		// A grant gets its timestamp before it is stored, so it may briefly seem to overlap
		// the release that freed its seat.
		held = min(held, seats)
	}
	s.Peak = max(s.Peak, held)
}
