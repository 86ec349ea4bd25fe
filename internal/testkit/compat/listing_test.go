package compat_test

import (
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/compat"
)

func TestAListingMayOfferMoreAndDemandLess(t *testing.T) {
	for _, c := range []struct {
		released, now string
		breaks        bool
	}{
		{"name: is string", "name: is string", false},
		{"name: is string", "name: is integer", true},
		{"name: is string", "", true},
		{"", "name: is string", false},
		{"", "name: requires at most 9 characters", true},
		{"", "newcomer: requires at most 9 characters", false},
		{"name: requires at most 9 characters", "", false},
		{"name: requires at most 9 characters", "name: requires at most 10 characters", false},
		{"name: requires at most 10 characters", "name: requires at most 9 characters", true},
		{"name: requires at most 9 characters", "name: requires at most 10 items", true},
		{"name: requires at least 2", "name: requires at least 1", false},
		{"name: requires at least 2", "name: requires at least 3", true},
		{"name: requires at least 2", "name: requires at most 3", true},
		{"name: requires one of a, b", "name: requires one of c, b, a", false},
		{"name: requires one of a, b", "name: requires one of a, c", true},
		{"name: requires the field a", "name: requires the field b", true},
	} {
		released, now := compat.Listing{"name: exists"}, compat.Listing{"name: exists"}
		if c.released != "" {
			released = append(released, c.released)
		}
		if c.now != "" {
			now = append(now, c.now)
		}
		if faults := now.Breaks(released); (len(faults) > 0) != c.breaks {
			t.Errorf("from %q to %q: got the faults %q, want any: %t", c.released, c.now, faults, c.breaks)
		}
	}
}
