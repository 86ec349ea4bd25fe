package client

import (
	"errors"
	"slices"
	"sync"
)

// State is where a seat stands.
type State string

// The states. A later version may add more.
const (
	Waiting  State = "waiting"  // it has not had a lease yet
	Held     State = "held"     // all is well
	Troubled State = "troubled" // heartbeats fail, but the lease still runs
	Lapsed   State = "lapsed"   // the lease has run out, and the grace period runs
	Ended    State = "ended"    // lost or closed, for good
)

// Status is a seat at one moment.
type Status struct {
	State State
	Lease Lease // the latest
	Err   error // the latest failure or refusal; nil while Held

	// Position is the place in the queue, where 1 is next, or 0 outside of it.
	// Far back it may be too high.
	Position int
}

// differs reports whether an application would show something else for s than for old.
func (s Status) differs(old Status) bool {
	return s.State != old.State || s.Position != old.Position ||
		errors.Is(s.Err, ErrUnavailable) != errors.Is(old.Err, ErrUnavailable) && s.State == Waiting ||
		!slices.Equal(s.Lease.Claims.Entitlements, old.Lease.Claims.Entitlements)
}

// notifier delivers statuses to OnChange in order, on a goroutine of its own, so
// that a slow callback never delays a heartbeat.
type notifier struct {
	mu    sync.Mutex
	queue []Status // the first is being delivered
}

func (n *notifier) post(status Status, deliver func(Status)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.queue = append(n.queue, status); len(n.queue) == 1 {
		go func() {
			for more := true; more; status, more = n.next() {
				deliver(status)
			}
		}()
	}
}

func (n *notifier) next() (Status, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.queue = n.queue[1:]; len(n.queue) == 0 {
		return Status{}, false
	}
	return n.queue[0], true
}
