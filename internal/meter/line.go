package meter

import (
	"context"
	"errors"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// Transactions on one meter can only take turns. So the charges that meet in one
// process do not race: they line up, and the first settles a batch for all.
// Correctness does not depend on it; on Lambda every batch is of one.

// maxBatch fits one transaction: an entry and an anchor each, the meter and the license.
const maxBatch = (table.MaxOps - 2) / 2

const batchTimeout = 10 * time.Second

type pending struct {
	Usage
	ctx     context.Context
	outcome outcome
	turn    chan bool // true: lead the next batch; false: the outcome is there
}

// Charge spends credits, all or nothing. Repeating a request gives the same
// entry, and records nothing.
func (ms *Meters) Charge(ctx context.Context, u Usage) (Entry, error) {
	if err := invalid.Text("dedupe_key", u.DedupeKey); err != nil {
		return Entry{}, err
	}
	if u.IdempotencyKey == "" {
		u.IdempotencyKey = code.Random(32)
	}
	id, p := ID{u.Key.LicenseID(), u.Meter}, &pending{Usage: u, ctx: ctx, turn: make(chan bool, 1)}
	ms.mu.Lock()
	ms.lines[id] = append(ms.lines[id], p)
	first := len(ms.lines[id]) == 1
	ms.mu.Unlock()
	if first || <-p.turn {
		ms.lead(ctx, id)
	}
	return p.outcome.entry, p.outcome.err
}

var errAbandoned = errors.New("the batch's leader panicked")

func (ms *Meters) lead(ctx context.Context, id ID) {
	ms.mu.Lock()
	batch := ms.lines[id][:min(len(ms.lines[id]), maxBatch)]
	ms.mu.Unlock()
	defer ms.passOn(id, batch)

	var usages []Usage
	var served []*pending
	for _, p := range batch {
		if p.outcome.err = errAbandoned; p.ctx.Err() != nil {
			p.outcome.err = table.ErrBusy // its caller has given up
		} else {
			usages, served = append(usages, p.Usage), append(served, p)
		}
	}
	if len(served) == 0 {
		return
	}
	// The others must not fail because the leader's client hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), batchTimeout)
	defer cancel()
	outcomes, err := table.Retry(ctx, func() ([]outcome, error) { return ms.settle(ctx, id, usages) })
	for i, p := range served {
		if p.outcome.err = err; err == nil {
			p.outcome = outcomes[i]
		}
	}
}

func (ms *Meters) passOn(id ID, batch []*pending) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if rest := ms.lines[id][len(batch):]; len(rest) > 0 {
		ms.lines[id] = rest
		rest[0].turn <- true
	} else {
		delete(ms.lines, id)
	}
	for _, p := range batch[1:] {
		p.turn <- false
	}
}
