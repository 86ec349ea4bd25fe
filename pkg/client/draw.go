package client

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// defaultFeature names the license's own seats.
const defaultFeature = "default"

// draw is the seats that one lease takes, by feature in lower case. An empty one
// stands for one of the license's own.
type draw map[string]int

// featureName spells a name as the service does in its tokens.
func featureName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// parseDraw reads [Client.Features].
func parseDraw(typed map[string]int) (draw, error) {
	parsed := draw{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		name := featureName(key)
		switch {
		case typed[key] < 1:
			return nil, fmt.Errorf("%w: Client.Features asks for %d seats of %q; leave out a feature that is not needed", ErrInvalidRequest, typed[key], key)
		case parsed[name] != 0:
			return nil, fmt.Errorf("%w: Client.Features names %q twice; letter case makes no difference", ErrInvalidRequest, name)
		}
		parsed[name] = typed[key]
	}
	return parsed, nil
}

// explicit spells out what an empty draw stands for.
func (d draw) explicit() draw {
	if len(d) == 0 {
		return draw{defaultFeature: 1}
	}
	return d
}

func (d draw) equals(other draw) bool { return maps.Equal(d.explicit(), other.explicit()) }

// isPlain reports whether d is one of the license's own seats, and nothing else.
func (d draw) isPlain() bool { return d.equals(nil) }

// covers reports whether d has at least the seats that are wanted, of every feature.
func (d draw) covers(wanted draw) bool {
	held := d.explicit()
	for name, seats := range wanted.explicit() {
		if held[name] < seats {
			return false
		}
	}
	return true
}

// String returns text such as "hpc=12 solver=1".
func (d draw) String() string {
	seats := d.explicit()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(seats)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, seats[name]))
	}
	return strings.Join(parts, " ")
}
