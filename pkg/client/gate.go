package client

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seatlease/seatlease/internal/lib/jitter"
)

const (
	addressRest   = time.Minute
	coolDown      = 5 * time.Second // after a 429 or busy that names no time
	maxRetryAfter = 5 * time.Minute
	maxBackoff    = 30 * time.Second
)

// gate decides when and where every request of a Client goes.
type gate struct {
	mu        sync.Mutex
	addresses []*address
	opensAt   instant
}

type address struct {
	url        string
	restsUntil instant
}

// pass returns how long to hold a request back, and the order in which to try the
// addresses: those in good standing, then the others by how long they have rested.
func (g *gate) pass(now instant) (wait time.Duration, order []*address) {
	g.mu.Lock()
	defer g.mu.Unlock()
	order = slices.Clone(g.addresses)
	slices.SortStableFunc(order, func(a, b *address) int {
		return cmp.Compare(max(a.restsUntil, now), max(b.restsUntil, now))
	})
	return g.opensAt - now, order
}

// record learns from how a request ended.
func (g *gate) record(now instant, at *address, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !worthAnotherAddress(err) {
		at.restsUntil = 0
		return
	}
	at.restsUntil = now + addressRest
}

// holdBack closes the gate for as long as a passing failure asks.
func (g *gate) holdBack(now instant, err error) {
	if !errors.Is(err, ErrUnavailable) {
		return
	}
	wait := retryAfter(err)
	if wait == 0 && overloaded(err) {
		wait = coolDown
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opensAt = max(g.opensAt, now+wait)
}

// openBy cuts a hold short, for a request that is of no use later.
func (g *gate) openBy(at instant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opensAt = min(g.opensAt, at)
}

// backoff is the wait after so many failures in a row. It is this patient because
// a rush of retries on one license fails the heartbeats of those who hold its seats.
func backoff(failures int) time.Duration {
	return time.Second + jitter.UpTo(min(maxBackoff, time.Second<<min(failures, 5)))
}
