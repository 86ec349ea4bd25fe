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
	demotionPeriod    = time.Minute     // how long an address that failed is tried last
	defaultRetryAfter = 5 * time.Second // for a 429 or busy without a Retry-After
	maxRetryAfter     = 5 * time.Minute
	maxBackoff        = 30 * time.Second
)

// scheduler decides when a Client's requests are sent, and to which address. It
// pauses them all after a Retry-After, and tries addresses that failed last.
type scheduler struct {
	mu          sync.Mutex
	addresses   []*address
	pausedUntil instant
}

type address struct {
	url          string
	demotedUntil instant
}

// schedule returns how long a request must wait, and the order in which to try the
// addresses. Healthy ones come first, then the one that failed longest ago.
func (s *scheduler) schedule(now instant) (wait time.Duration, order []*address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	order = slices.Clone(s.addresses)
	slices.SortStableFunc(order, func(a, b *address) int {
		return cmp.Compare(max(a.demotedUntil, now), max(b.demotedUntil, now))
	})
	return s.pausedUntil - now, order
}

// recordAttempt demotes an address that failed, and restores one that answered.
func (s *scheduler) recordAttempt(now instant, addr *address, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !shouldFailOver(err) {
		addr.demotedUntil = 0
		return
	}
	addr.demotedUntil = now + demotionPeriod
}

// pauseAfter pauses all requests for as long as a transient failure asks.
func (s *scheduler) pauseAfter(now instant, err error) {
	if !errors.Is(err, ErrUnavailable) {
		return
	}
	wait := retryAfter(err)
	if wait == 0 && overloaded(err) {
		wait = defaultRetryAfter
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pausedUntil = max(s.pausedUntil, now+wait)
}

// resumeBy ends a pause early, for a heartbeat or release that would be useless
// later.
func (s *scheduler) resumeBy(at instant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pausedUntil = min(s.pausedUntil, at)
}

// backoff returns the wait after a number of consecutive failures. It is at least a
// second, because a burst of retries on one license makes the heartbeats of its
// holders fail.
func backoff(failures int) time.Duration {
	return time.Second + jitter.UpTo(min(maxBackoff, time.Second<<min(failures, 5)))
}
