// Package batch lets the requests that meet at one item in one process be
// handled together, where they would otherwise race for it.
//
// Nothing runs in the background, so it is safe on Lambda, where every batch is
// of one request. The caller who has waited longest runs the batch for all.
package batch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/seatlease/seatlease/internal/table"
)

// Queue runs one batch at a time for each key.
type Queue[Key comparable, In, Out any] struct {
	size int
	run  func(context.Context, Key, []In) ([]Out, error)

	mu    sync.Mutex
	calls map[Key][]*call[In, Out] // in order of arrival, the running batch first
}

// NewQueue returns a queue whose batches have up to size requests. run returns a
// result for each of them, or an error for all.
func NewQueue[Key comparable, In, Out any](size int, run func(context.Context, Key, []In) ([]Out, error)) *Queue[Key, In, Out] {
	return &Queue[Key, In, Out]{size: size, run: run, calls: map[Key][]*call[In, Out]{}}
}

type call[In, Out any] struct {
	ctx   context.Context
	in    In
	out   Out
	err   error
	place int       // in the batch that ended its wait
	lead  chan bool // true if it is to run the next batch, and false if it has its result
}

// Woken is called with a caller's place when its wait is over. Only the simulation sets it, to
// make those who wake together go on in an order that it can replay.
var Woken = func(int) {}

// Do handles one request, together with any others that are waiting for the key.
func (q *Queue[Key, In, Out]) Do(ctx context.Context, key Key, in In) (Out, error) {
	c := &call[In, Out]{ctx: ctx, in: in, err: errPanicked, lead: make(chan bool, 1)}
	q.mu.Lock()
	q.calls[key] = append(q.calls[key], c)
	lead := len(q.calls[key]) == 1
	q.mu.Unlock()
	if !lead {
		lead = <-c.lead
		Woken(c.place)
	}
	if lead {
		q.runBatch(key)
	}
	return c.out, c.err
}

var errPanicked = errors.New("the request's batch panicked")

func (q *Queue[Key, In, Out]) runBatch(key Key) {
	q.mu.Lock()
	batch := q.calls[key][:min(len(q.calls[key]), q.size)]
	q.mu.Unlock()
	defer q.finish(key, batch)

	var wanted []*call[In, Out]
	var ins []In
	for _, c := range batch {
		// Nothing is charged or granted to a caller who has given up while waiting.
		if err := c.ctx.Err(); err != nil {
			c.err = fmt.Errorf("%w: %w", table.ErrBusy, err)
		} else {
			wanted, ins = append(wanted, c), append(ins, c.in)
		}
	}
	if len(wanted) == 0 {
		return
	}
	ctx := wanted[0].ctx
	if len(wanted) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = deadlineOnly(ctx)
		defer cancel()
	}
	outs, err := q.run(ctx, key, ins)
	for i, c := range wanted {
		if c.err = err; err == nil {
			c.out = outs[i]
		}
	}
}

// deadlineOnly keeps the others from failing when the first caller's client
// hangs up. If its deadline passes, they are told that the store is busy, and try again.
func deadlineOnly(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithCancel(context.WithoutCancel(ctx))
}

// finish hands out a batch's results, and starts the next batch.
func (q *Queue[Key, In, Out]) finish(key Key, batch []*call[In, Out]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, c := range batch[1:] {
		c.place = i + 1
		c.lead <- false
	}
	if rest := q.calls[key][len(batch):]; len(rest) > 0 {
		q.calls[key] = rest
		rest[0].place = len(batch)
		rest[0].lead <- true
	} else {
		delete(q.calls, key)
	}
}
