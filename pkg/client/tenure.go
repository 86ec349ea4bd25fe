package client

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/seatlease/seatlease/internal/lib/jitter"
)

// tenure is what a keeper knows of its seat, and the rules for what to do next.
// It makes no request.
type tenure struct {
	lease Lease // the latest that was verified; zero until the first
	claim Lease // the one to renew or release; zero if a checkout is needed

	idempotencyKey string // of that checkout
	queues         bool   // it asks to join the queue
	unsure         bool   // it may have been granted without our hearing of it

	err      error // of the latest request
	failures int   // in a row
	settled  instant
	due      instant // of the next request

	// lapsedAt is when the lapse was noticed, on the monotonic clock, so that a
	// laptop which wakes has its whole grace period to find the network.
	lapsedAt time.Time
}

// minPause bounds the request rate as a deadline draws near.
const minPause = 200 * time.Millisecond

func (t *tenure) everHeld() bool { return t.lease.Token != "" }

func (t *tenure) lapsed(now instant) bool {
	if !t.everHeld() || now < t.lease.deadline {
		t.lapsedAt = time.Time{}
		return false
	}
	if t.lapsedAt.IsZero() {
		t.lapsedAt = time.Now()
	}
	return true
}

func (t *tenure) graceLeft(grace time.Duration) time.Duration { return grace - time.Since(t.lapsedAt) }

// timeLeft is how long it is until a seat that has been held gets one step worse.
func (t *tenure) timeLeft(now instant, grace time.Duration) time.Duration {
	if t.lapsed(now) {
		return t.graceLeft(grace)
	}
	return t.lease.deadline - now
}

// describe returns the seat's status, unless there is nothing to say yet.
func (t *tenure) describe(now instant) (Status, bool) {
	status := Status{State: Held, Lease: t.lease, Err: t.err}
	switch {
	case !t.everHeld():
		status.State, status.Position = Waiting, t.claim.position
		return status, t.err != nil
	case t.lapsed(now):
		status.State = Lapsed
	case t.err != nil:
		status.State = Troubled
	}
	return status, true
}

func (t *tenure) nextLook(now instant, idle bool, grace time.Duration) time.Duration {
	wait := heed
	if idle {
		wait = min(wait, t.due-now)
	}
	if t.everHeld() {
		wait = min(wait, t.timeLeft(now, grace))
	}
	return wait
}

// attemptLimit leaves time for more attempts before the deadline.
func (t *tenure) attemptLimit() time.Duration {
	if left := t.lease.Remaining(); left > 0 {
		return min(max(left/3, time.Second), attemptLimit)
	}
	return attemptLimit
}

// hurry cuts a back-off short, but not to more than one request a second.
func (t *tenure) hurry() {
	if t.failures > 0 {
		t.due = min(t.due, t.settled+time.Second)
	}
}

// plan says whether the next checkout is to join the queue. One that may have
// been granted must be repeated as it was.
func (t *tenure) plan(queue bool) {
	// A seat that has lapsed has no time to stand in line.
	if queue = queue && !t.everHeld(); queue != t.queues && !t.unsure {
		t.queues, t.idempotencyKey = queue, rand.Text()
	}
}

// settle takes in an outcome and plans the next request. An error ends the seat.
func (t *tenure) settle(o outcome, now instant, grace time.Duration) error {
	renewing, troubled := t.claim.secret != nil, t.err != nil
	t.err, t.settled = o.err, now
	if !renewing {
		t.unsure = worthAnotherAddress(o.err)
	}
	switch {
	case o.err == nil && o.lease.position > 0:
		t.claim, t.err, t.failures = o.lease, ErrNoSeats, 0
		t.due = now + max(minPause, min(o.lease.pollAfter+jitter.UpTo(o.lease.pollAfter/5), (o.lease.deadline-now)/2))

	case o.err == nil:
		t.lease, t.claim, t.failures = o.lease, o.lease, 0
		t.due = now + renewalPause(o.lease.deadline-now, troubled || !renewing)

	case errors.Is(o.err, ErrLeaseLost):
		t.claim, t.idempotencyKey, t.due = Lease{}, rand.Text(), now
		t.lease.deadline = min(t.lease.deadline, now)
		if !renewing {
			t.due += minPause
		}

	case forNow(o.err) && !t.everHeld():
		pause := max(retryAfter(o.err), time.Second)
		t.failures, t.due = 0, now+pause+jitter.UpTo(pause/2)

	case final(o.err):
		return o.err

	// A heartbeat that is refused for any other reason is no verdict on the
	// license. Nor is a bad token, once a good one has shown the keys to be right.
	case renewing, errors.Is(o.err, ErrUnavailable), t.everHeld() && worthAnotherAddress(o.err):
		if t.lapsed(now) && t.lease.endsWithLicense() {
			return ErrExpired
		}
		t.failures++
		t.due = now + t.retryPause(now, grace)

	default:
		t.claim = o.lease // with a bad token, to be given back
		return o.err
	}
	return nil
}

// renewalPause is a third of a lease. Clients that started or recovered together
// scatter over the whole of their first pause, and stay apart.
func renewalPause(lifetime time.Duration, scatter bool) time.Duration {
	third := lifetime / 3
	if scatter {
		return max(minPause, third-jitter.UpTo(third*9/10))
	}
	return max(minPause, third*9/10+jitter.UpTo(third/5))
}

// retryPause backs off, but never sleeps through what time the seat has left.
// It comes on top of Retry-After, so that those who were told to wait do not
// return together. A Retry-After that would outlast the seat is cut short.
func (t *tenure) retryPause(now instant, grace time.Duration) time.Duration {
	asked, pause := retryAfter(t.err), backoff(t.failures)
	if !t.everHeld() {
		if left := t.claim.deadline - now; left > 0 { // of a place in the queue
			pause = min(pause, max(time.Second, left/3))
		}
		return asked + pause
	}
	left := t.timeLeft(now, grace)
	shortest := min(max(t.lease.Claims.Lifetime()/15, minPause), time.Second)
	pause = min(pause, max(shortest, left/6+jitter.UpTo(left/6)))
	if !t.lapsed(now) {
		left += max(grace, 0)
	}
	if asked+pause >= left {
		return max(shortest, left*2/3)
	}
	return asked + pause
}
