package usage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/seatlease/seatlease/internal/table"
)

// GroupUse is one group's share.
type GroupUse struct {
	Group     string  `json:"group" doc:"Empty for the holders who are in no group."`
	SeatHours float64 `json:"seat_hours"`
	Peak      int     `json:"peak" doc:"The most seats that it held at once."`
}

// groupUse is a group's share of a summary.
type groupUse struct {
	Name string     `json:"name"`
	Held table.Time `json:"held"`
	Peak int        `json:"peak"`
}

// measureGroups takes the edges of the seats that each group held, and the peak of all together.
func measureGroups(edges map[string][]edge, peak int) []groupUse {
	groups := map[string]groupUse{}
	for name := range edges {
		group := groupUse{Name: name}
		for interval, use := range intervals(edges[name]) {
			group.Held += table.Time(use.held) * interval.length()
			group.Peak = max(group.Peak, min(use.held, peak))
		}
		groups[name] = group
	}
	return listGroups(groups)
}

// listGroups puts the group with the most use first. It returns nil if no holder was in one.
func listGroups(groups map[string]groupUse) []groupUse {
	if _, ungrouped := groups[""]; ungrouped && len(groups) == 1 {
		return nil
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b groupUse) int {
		return cmp.Or(cmp.Compare(b.Held, a.Held), cmp.Compare(a.Name, b.Name))
	})
}

func combineGroups(days []summary) (list []GroupUse) {
	totals := map[string]groupUse{}
	for _, sum := range days {
		groups := sum.Groups
		if groups == nil && sum.held() > 0 {
			groups = []groupUse{{Held: sum.held(), Peak: sum.Peak}} // No holder was in a group that day.
		}
		for _, use := range groups {
			total := totals[use.Name]
			totals[use.Name] = groupUse{use.Name, total.Held + use.Held, max(total.Peak, use.Peak)}
		}
	}
	for _, use := range listGroups(totals) {
		list = append(list, GroupUse{use.Name, ratio(use.Held, hour), use.Peak})
	}
	return list
}
