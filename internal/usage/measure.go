package usage

import (
	"cmp"
	"maps"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

// measure summarizes one feature's records over a day, or a part of one.
func (r records) measure(feature string, part span, seats history) summary {
	sum := summary{Seats: seats.feature(feature, part.until-1).Seats, Demand: map[int]table.Time{}}
	held, demanded := map[claimant][]claim{}, map[claimant][]claim{}
	holders, arrivals := map[holderID]*holderUse{}, map[holderID][]table.Time{}
	for i, l := range r.leases {
		sum.countEnd(l, part)
		who, drawn := claimant{l.holder, i + 1}, l.Features.Seats(feature)
		if l.Shared {
			who.lease = 0
		}
		arrivals[l.holder] = append(arrivals[l.holder], l.began())
		demanded[who] = append(demanded[who], claim{span: span{l.began(), l.Until}, seats: drawn})
		seated := span{l.From, l.Until}
		if l.From == 0 || !part.has(l.From) && seated.within(part).length() == 0 {
			continue
		}
		held[who] = append(held[who], claim{seated, drawn, l.Group})
		if holders[l.holder] == nil {
			holders[l.holder] = &holderUse{ID: l.holder, Name: l.Holder}
		}
		holders[l.holder].add(l, part)
	}
	for _, refused := range r.refusals {
		who := claimant{holder: refused.holder}
		demanded[who] = append(demanded[who], refused.wanted(arrivals[refused.holder]))
		if part.has(refused.at) {
			sum.Denied = append(sum.Denied, refused.holder)
		}
	}

	var edges []edge
	groupEdges := map[string][]edge{}
	for who, claims := range held {
		for _, c := range flatten(claims, part) {
			ends := []edge{{c.from, level{held: c.seats}}, {c.until, level{held: -c.seats}}}
			edges, groupEdges[c.group] = append(edges, ends...), append(groupEdges[c.group], ends...)
			holders[who.holder].Held += table.Time(c.seats) * c.length()
		}
	}
	for _, claims := range demanded {
		for _, c := range flatten(claims, part) {
			edges = append(edges, edge{c.from, level{demand: c.seats}}, edge{c.until, level{demand: -c.seats}})
		}
	}
	for _, change := range seats.seatHistory {
		if part.has(change.at) {
			edges = append(edges, edge{at: change.at})
		}
	}
	for _, step := range seats.lent.Steps {
		if part.has(step.Until) {
			edges = append(edges, edge{at: step.Until})
		}
	}
	for interval, use := range intervals(edges) {
		if use.demand > 0 {
			sum.addInterval(interval, use, seats.feature(feature, interval.from), seats.lent.At(interval.from)[feature])
		}
	}
	sum.Groups = measureGroups(groupEdges, sum.Peak)
	for use := range maps.Values(holders) {
		sum.Holders = append(sum.Holders, *use)
	}
	sum.shrinkToFit()
	return sum
}

// wanted is the demand that a refusal stands for. It ends early if the holder is seated
// or queued, at one of the arrivals.
func (r refusal) wanted(arrivals []table.Time) claim {
	until := r.at + refusalDemand
	for _, arrival := range arrivals {
		if arrival > r.at {
			until = min(until, arrival)
		}
	}
	return claim{span: span{r.at, until}, seats: r.seats}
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
	case l.Outcome == pool.Idle:
		s.Idle++
	default: // The vendor or an administrator ended it, which includes removing a feature.
		s.Revoked++
	}
	// Ignore waits under a second. A checkout that finds a sweep due passes through the
	// queue without really waiting.
	wait := span{l.began(), cmp.Or(l.From, l.Until)}.length()
	if part.has(l.From) && wait >= second || l.From == 0 && ended {
		s.Waits, s.Waited, s.LongestWait = s.Waits+1, s.Waited+wait, max(s.LongestWait, wait)
	}
}

func (s *summary) addInterval(interval span, use level, sold license.Feature, lent int) {
	held, capacity := use.held, max(0, sold.Seats+sold.Overdraft-lent)
	s.Demand[use.demand] += interval.length()
	for _, part := range interval.split(hour) {
		s.Held[part.from%day/hour] += table.Time(held) * part.length()
	}
	s.Overdraft += table.Time(min(held, sold.OverdraftUsed(held+lent))) * interval.length()
	if held > 0 && held >= capacity {
		s.Full += interval.length()
	}
	if interval.length() < second {
		// A grant gets its timestamp before it is stored, so it may briefly seem to overlap
		// the release that freed its seat.
		held = min(held, capacity)
	}
	s.Peak = max(s.Peak, held)
}
