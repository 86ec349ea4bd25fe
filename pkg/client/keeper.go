package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatlease/seatlease/internal/lib/jitter"
)

// keeper gets one seat and keeps it, for all the users of a Client.
type keeper struct {
	client  *Client
	users   int          // guarded by client.mu
	waiters atomic.Int32 // the users who are in Wait

	ctx        context.Context // ends with the seat
	end        context.CancelCauseFunc
	nudge      chan struct{}
	done       chan struct{} // closed once the seat has been given back
	releaseErr error
	loanErr    error // why the borrow file is of no use; set before the first status

	mu      sync.Mutex
	status  Status
	changed chan struct{} // closed and replaced with each new status

	tenure // run's alone
}

// heed is how often the keeper looks at the clock. A timer alone would sleep on
// after the machine has woken.
const heed = time.Second

func newKeeper(c *Client) *keeper {
	k := &keeper{client: c, nudge: make(chan struct{}, 1), done: make(chan struct{}), changed: make(chan struct{})}
	k.ctx, k.end = context.WithCancelCause(context.Background())
	k.idempotencyKey = rand.Text()
	return k
}

// keep is the keeper's life. It waits for the previous keeper, whose lease may
// hold the last seat.
func (k *keeper) keep(previous *keeper) {
	defer close(k.done)
	if previous != nil {
		<-previous.done
		if previous.err != nil {
			k.due = previous.settled + time.Second // for an application that acquires in a loop
		}
	}
	loan, loanErr := k.client.openLoan()
	if loanErr == nil {
		k.runOffline(loan)
	} else if err := k.client.ready(); err != nil {
		k.end(k.client.withLoanFault(err, loanErr))
	} else {
		k.loanErr = loanErr
		k.run()
	}
	k.lease.deadline = 0
	k.publish(Status{State: Ended, Lease: k.lease, Err: context.Cause(k.ctx)})
	k.releaseErr = k.giveBack()
	if loanErr != nil {
		k.client.http.CloseIdleConnections()
	}
}

// outcome is how one checkout or heartbeat ended.
type outcome struct {
	lease Lease
	err   error
}

// run makes one request at a time, and watches the deadline meanwhile.
func (k *keeper) run() {
	var inFlight chan outcome
	for last := k.client.clock.now(); k.ctx.Err() == nil; {
		now := k.client.clock.now()
		if now-last > 2*heed {
			k.client.http.CloseIdleConnections() // the machine slept, and they did not survive it
		}
		last = now

		if k.lapsed(now) && k.graceLeft(k.client.grace()) <= 0 {
			k.end(k.lapse())
			break
		}
		if status, ok := k.describe(now); ok {
			k.publish(status)
		}
		if inFlight == nil && now >= k.due {
			inFlight = k.ask()
		}
		nudge := k.nudge
		if inFlight != nil {
			nudge = nil // it keeps, in case this request went into the old network
		}
		select {
		case result := <-inFlight:
			inFlight = nil
			if err := k.settle(result, k.client.clock.now(), k.client.grace()); err != nil {
				k.end(err)
			} else if k.everHeld() && retryAfter(result.err) > 0 {
				k.client.gate.openBy(k.due)
			}
		case <-nudge:
			k.hurry()
		case <-time.After(k.nextLook(now, inFlight == nil, k.client.grace())):
		case <-k.ctx.Done():
		}
	}
	if inFlight != nil {
		_ = k.settle(<-inFlight, k.client.clock.now(), 0) // only to know what to give back
	}
}

// ask renews the lease even past its deadline: the service may still count it,
// and would then refuse a checkout on account of our own seat.
func (k *keeper) ask() chan outcome {
	result := make(chan outcome, 1)
	if k.claim.secret == nil {
		k.plan(k.waiters.Load() > 0)
	}
	held, idempotencyKey, body, limit := k.claim, k.idempotencyKey, leaseRequest{Wait: k.queues}, k.attemptLimit()
	go func() {
		var o outcome
		if held.secret != nil {
			o.lease, o.err = k.client.heartbeat(k.ctx, held, limit)
		} else {
			o.lease, o.err = k.client.checkout(k.ctx, idempotencyKey, body)
		}
		result <- o
	}()
	return result
}

func (k *keeper) lapse() error {
	if k.err == nil {
		return fmt.Errorf("%w: %w", ErrLapsed, ErrUnavailable)
	}
	return fmt.Errorf("%w: %w", ErrLapsed, k.err)
}

// giveBackLimit keeps an application that is quitting from hanging on a dead network.
const giveBackLimit = 4 * time.Second

// giveBack releases whatever the service may be counting for this keeper.
func (k *keeper) giveBack() error {
	ctx, cancel := context.WithTimeout(context.Background(), giveBackLimit)
	defer cancel()
	if k.claim.secret != nil {
		k.client.gate.openBy(k.client.clock.now() + time.Second)
	}
	for try := 1; ; try++ {
		var err error
		if k.claim.secret == nil && k.unsure {
			// Only repeating the checkout tells its lease, if it got one.
			k.claim, err = k.client.checkout(ctx, k.idempotencyKey, leaseRequest{Wait: k.queues})
		}
		if k.claim.secret != nil {
			err = k.client.Release(ctx, k.claim)
		} else if !errors.Is(err, ErrUnavailable) {
			return nil
		}
		// The gate paces the tries in a rush. Any other failure gets one more.
		if !errors.Is(err, ErrUnavailable) || try > 1 && !overloaded(err) || jitter.Sleep(ctx, minPause) != nil {
			return err
		}
	}
}

// watch returns the latest status, and a channel that closes at the next.
func (k *keeper) watch() (Status, <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status, k.changed
}

func (k *keeper) publish(status Status) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.client.OnChange != nil && status.differs(k.status) {
		k.client.notices.post(status, k.client.OnChange)
	}
	k.status = status
	close(k.changed)
	k.changed = make(chan struct{})
}
