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

// measureGroups takes a day's sorted edges, the groups' numbers in them, and the peak of all together.
func measureGroups(edges []edge, numbers map[string]int32, peak int) []groupUse {
	running := make([]struct {
		groupUse
		seats int
		since table.Time
	}, len(numbers)+1)
	for _, e := range edges {
		g := &running[e.group]
		if e.at > g.since {
			g.Held, g.Peak = g.Held+table.Time(g.seats)*(e.at-g.since), max(g.Peak, min(g.seats, peak))
		}
		g.seats, g.since = g.seats+int(e.held), e.at
	}
	groups := map[string]groupUse{}
	for name, number := range numbers {
		groups[name] = groupUse{name, running[number].Held, running[number].Peak}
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
