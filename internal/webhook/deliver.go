package webhook

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// Delivery is an event that one webhook has not yet taken. It is deleted once it has.
type Delivery struct {
	EventID string     `dynamodbav:"event"`
	Body    string     `dynamodbav:"body"`
	At      table.Time `dynamodbav:"at"`
	Tries   int        `dynamodbav:"tries"`
	Failure string     `dynamodbav:"failure,omitempty"` // of the latest try
	Index   string     `dynamodbav:"ipk"`
	DueAt   table.Time `dynamodbav:"isk,omitempty"` // absent once it is given up
	TTL     int64      `dynamodbav:"ttl"`
}

const (
	retryFor     = 24 * time.Hour
	deliveryLife = 30 * 24 * time.Hour

	remindTime  = 15 * time.Second // so that thousands of reminders leave time for sending
	sendsAtOnce = 4                // to one webhook

	// failuresInARow end a webhook's turn, so that a dead receiver's backlog costs little.
	failuresInARow = 8
)

// backoff is the pause after so many tries: 5 s, 20 s, 80 s and so on, up to two hours.
func backoff(tries int) time.Duration { return min(5*time.Second<<(2*min(tries-1, 6)), 2*time.Hour) }

func partition(webhookID string) string { return "webhook#" + webhookID }

// sortKey counts down, which puts the newest first.
func (d Delivery) sortKey() string { return fmt.Sprintf("%019d%s", math.MaxInt64-d.At, d.EventID) }

func (d Delivery) put(webhookID string) table.Op {
	d.Index = partition(webhookID)
	return table.Put(table.Key{Partition: d.Index, Sort: d.sortKey()}, d)
}

// Deliver stores the events whose time has come and sends all that are due, until ctx
// ends. Each webhook is served apart from the others. Calls may overlap, and a call
// leaves alone the webhooks that an earlier one is still sending to.
func (w *Webhooks) Deliver(ctx context.Context) error {
	hooks, err := w.cached(ctx)
	if len(hooks) == 0 {
		return err
	}
	remindCtx, cancel := context.WithTimeout(ctx, remindTime)
	defer cancel()
	err = w.alone(reminderIndex, func() error { return errors.Join(w.remindDue(remindCtx), w.catchUp(remindCtx)) })
	if remindCtx.Err() != nil {
		err = nil // The next call goes on from there.
	}
	var all errgroup.Group
	for _, hook := range hooks {
		all.Go(func() error { return w.alone(hook.ID, func() error { return w.sendDue(ctx, hook) }) })
	}
	return errors.Join(err, all.Wait())
}

// alone does some work unless this process is doing it already.
func (w *Webhooks) alone(name string, work func() error) error {
	if _, busy := w.working.LoadOrStore(name, true); busy {
		return nil
	}
	defer w.working.Delete(name)
	return work()
}

func (w *Webhooks) sendDue(ctx context.Context, hook Webhook) error {
	var sends errgroup.Group
	sends.SetLimit(sendsAtOnce)
	var failures atomic.Int32
	var warn sync.Once
	for item, err := range w.Table.QueryIndex(ctx, table.IndexRange{Partition: partition(hook.ID), To: w.now(), PageSize: 100}) {
		if err != nil || ctx.Err() != nil || failures.Load() >= failuresInARow {
			return errors.Join(err, sends.Wait())
		}
		sends.Go(func() error {
			failure, err := w.try(ctx, hook, item.Key())
			if failure == "" {
				failures.Store(0)
			} else {
				failures.Add(1)
				warn.Do(func() { w.Log.WarnContext(ctx, "a webhook failed", "webhook", hook.ID, "failure", failure) })
			}
			return err
		})
	}
	return sends.Wait()
}

// try sends a delivery if it is still due. It first puts the delivery off, so that another
// reaper leaves it alone, and so that it is tried again if this process dies.
func (w *Webhooks) try(ctx context.Context, hook Webhook, key table.Key) (failure string, err error) {
	d, err := table.GetOrZero[Delivery](ctx, w.Table, key)
	if err != nil || d.DueAt == 0 || d.DueAt > w.now() {
		return "", err // The index is behind.
	}
	save := func(triesBefore int) error {
		return table.Save(ctx, w.Table, d.put(hook.ID).
			If("one-try-at-a-time", table.Equal("tries", triesBefore))) // or two reapers both send it, or one brings it back
	}
	d.Tries++
	d.DueAt = w.now().Add(sendTimeout + backoff(d.Tries))
	if err := save(d.Tries - 1); err != nil {
		return "", unlessStale(err)
	}
	if d.Failure = w.send(ctx, hook, d); d.Failure == "" {
		return "", table.Save(ctx, w.Table, table.Delete(key))
	}
	if d.DueAt = w.now().Add(backoff(d.Tries)); w.now() >= d.At.Add(retryFor) {
		d.DueAt = 0
	}
	return d.Failure, unlessStale(save(d.Tries))
}

func unlessStale(err error) error {
	if errors.Is(err, table.ErrStale) {
		return nil
	}
	return err
}

var deliveryCursor = regexp.MustCompile(`^([0-9]{19}evt_[0-9a-z]{26})?$`)

// Undelivered returns a page of what a webhook has not taken, newest first, and the cursor of the next.
func (w *Webhooks) Undelivered(ctx context.Context, hook Webhook, cursor string, limit int) (page []Delivery, next string, err error) {
	if !deliveryCursor.MatchString(cursor) {
		return nil, "", invalid.ErrCursor
	}
	r := table.Range{Partition: partition(hook.ID), After: cursor, PageSize: limit + 1}
	page, more, err := table.Take(table.Each[Delivery](w.Table.Query(ctx, r)), limit)
	if more {
		next = page[limit-1].sortKey()
	}
	return page, next, err
}
