package usage

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// seatHistory is how many seats a license had, oldest first. It is never empty.
type seatHistory []seatChange

type seatChange struct {
	at    table.Time
	seats int
}

// at gives the earliest known count for any time before that.
func (h seatHistory) at(t table.Time) int {
	return h[max(0, sort.Search(len(h), func(i int) bool { return h[i].at > t })-1)].seats
}

// seatHistory reads the record of changes back to a moment. Those records expire
// and may have gaps, so what the last summary found counts too.
func (s Store) seatHistory(ctx context.Context, lic license.License, done progress, since table.Time) (seatHistory, error) {
	var history seatHistory
	for cursor, more := "", true; more; {
		changes, next, err := s.Access.Changes(ctx, lic.ID, cursor, 100)
		if err != nil {
			return nil, err
		}
		cursor, more = next, next != ""
		for _, change := range changes {
			if change.Seats != nil && !change.Uncertain {
				history = append(history, seatChange{change.At, *change.Seats})
				more = more && change.At > since
			}
		}
	}
	slices.Reverse(history)
	if done.Through != 0 {
		history = append(history, seatChange{done.Through, done.Seats})
	}
	history = append(history, seatChange{table.At(s.Now()), lic.Seats})
	slices.SortStableFunc(history, func(a, b seatChange) int { return cmp.Compare(a.at, b.at) })
	return history, nil
}
