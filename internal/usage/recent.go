package usage

import (
	"sync"

	"github.com/seatlease/seatlease/internal/table"
)

// RecentRefusals is what one process has recorded in the present minute, so that a client
// which retries costs one write a minute however fast it does. The zero value is ready for use.
type RecentRefusals struct {
	mu       sync.Mutex
	minute   table.Time
	recorded map[recordedRefusal]bool
	counts   map[refusalKind]int
}

type recordedRefusal struct {
	key   table.Key
	cause cause
}

type refusalKind struct {
	partition string // which is a license's
	isDemand  bool
}

// These bound a client that takes a new name for every try. Demand gets enough
// for the largest rush, since the usage report counts it.
const (
	maxDemandPerMinute = 20_000
	maxOthersPerMinute = 200
)

// admit reports whether a refusal is to be written.
func (r *RecentRefusals) admit(key table.Key, n note) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if present := n.at / minute; present != r.minute {
		r.minute, r.recorded, r.counts = present, map[recordedRefusal]bool{}, map[refusalKind]int{}
	}
	refusal, kind, most := recordedRefusal{key, n.cause}, refusalKind{key.Partition, n.isDemand()}, maxOthersPerMinute
	if kind.isDemand {
		most = maxDemandPerMinute
	}
	if r.recorded[refusal] || r.counts[kind] == most {
		return false
	}
	r.recorded[refusal] = true
	r.counts[kind]++
	return true
}
