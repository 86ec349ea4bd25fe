package usage

import (
	"slices"

	"github.com/seatlease/seatlease/internal/table"
)

// WhatIf is how a count of seats would have done.
type WhatIf struct {
	Seats  int     `json:"seats"`
	Served float64 `json:"served" doc:"The share of working time, from 0 to 1, in which everyone would have had a seat."`
}

const (
	// targetShare is the share of working time that the recommended seats must serve.
	targetShare = 0.99

	// The list has every count within nearbyCounts of today's seats, and up to
	// spreadCounts more, spread evenly up to the highest demand.
	nearbyCounts = 3
	spreadCounts = 25
)

// whatIf rates a selection of seat counts, and finds the lowest that serves
// targetShare.
func whatIf(demand map[int]table.Time, seats int) (list []WhatIf, recommended int) {
	highest := 0
	for level := range demand {
		highest = max(highest, level)
	}
	covered := make([]table.Time, highest+1)
	for level := 1; level <= highest; level++ {
		covered[level] = covered[level-1] + demand[level]
	}
	served := func(count int) float64 {
		if count >= highest {
			return 1
		}
		return float64(covered[count]*1e4/covered[highest]) / 1e4 // Round down, so that 1 means all of the time.
	}
	for served(recommended) < targetShare {
		recommended++
	}

	counts := []int{seats, recommended, highest}
	for count := max(1, seats-nearbyCounts); count <= seats+nearbyCounts; count++ {
		counts = append(counts, count)
	}
	for step, count := highest/spreadCounts+1, highest; count > 0; count -= step {
		counts = append(counts, count)
	}
	slices.Sort(counts)
	for _, count := range slices.Compact(counts) {
		if count > 0 || seats == 0 {
			list = append(list, WhatIf{count, served(count)})
		}
	}
	return list, recommended
}
