// Package rush measures thousands of clients that start on one license at once. The
// handlers and the Go client are the real ones. Time is simulated, and so is DynamoDB.
package rush

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatlease/seatlease/local/cost"

	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/table/rules"
)

// These are assumptions. DynamoDB states its limits, and no latencies.
const (
	plainCall       = 2500 * time.Microsecond // and up to twice that, like a transaction
	transaction     = 5 * time.Millisecond
	perFurtherItem  = 500 * time.Microsecond // beyond the three of one checkout
	sdkResendsAfter = 50 * time.Millisecond  // at most, as in package dynamo

	writeUnitsPerSecond = 1000
	readUnitsPerSecond  = 3000
)

// Table has DynamoDB's latencies, its conflicts, and the limits of a partition that is never split.
type Table struct {
	mu       sync.Mutex
	items    map[string]map[string]table.Item
	locked   map[table.Key]bool // by a transaction under way
	reads    map[string]*capacity
	writes   map[string]*capacity
	troubles Troubles
}

// Troubles counts the calls that a table has refused.
type Troubles struct{ Conflicts, Throttles int }

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{items: map[string]map[string]table.Item{}, locked: map[table.Key]bool{}, reads: map[string]*capacity{}, writes: map[string]*capacity{}}
}

// Troubles returns those so far.
func (t *Table) Troubles() Troubles {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.troubles
}

// capacity is what a partition has left. It saves up for one second at most.
type capacity struct {
	units float64
	at    time.Time
}

var (
	errThrottled = fmt.Errorf("%w: throttled", table.ErrBusy)
	errConflict  = fmt.Errorf("%w: conflict", table.ErrBusy)
)

// spend takes units from some partitions, unless one of them has too few.
func (t *Table) spend(of map[string]*capacity, perSecond float64, units map[string]float64) error {
	for partition := range units {
		if of[partition] == nil {
			of[partition] = new(capacity)
		}
		c := of[partition]
		if *c = (capacity{min(perSecond, c.units+time.Since(c.at).Seconds()*perSecond), time.Now()}); c.units < units[partition] {
			t.troubles.Throttles++
			return errThrottled
		}
	}
	for partition := range units {
		of[partition].units -= units[partition]
	}
	return nil
}

func (t *Table) checkUnlocked(keys ...table.Key) error {
	if slices.ContainsFunc(keys, func(key table.Key) bool { return t.locked[key] }) {
		t.troubles.Conflicts++
		return errConflict
	}
	return nil
}

func between(least, most time.Duration) time.Duration { return least + rand.N(most-least) }

func (t *Table) atomically(work func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return work()
}

// plain makes a call that is no transaction. The SDK resends it once if it is throttled.
func (t *Table) plain(ctx context.Context, work func() error) error {
	for try := 1; ctx.Err() == nil; try++ {
		half := between(plainCall, 2*plainCall) / 2
		time.Sleep(half)
		err := t.atomically(work)
		if time.Sleep(half); !errors.Is(err, errThrottled) || try == 2 {
			return err
		}
		time.Sleep(between(0, sdkResendsAfter))
	}
	return table.ErrBusy
}

func (t *Table) get(key table.Key) (table.Item, error) { return t.items[key.Partition][key.Sort], nil }

func (t *Table) read(keys []table.Key, rate float64) (items []table.Item, err error) {
	units := map[string]float64{}
	for _, key := range keys {
		item, _ := t.get(key)
		items, units[key.Partition] = append(items, item), units[key.Partition]+rate*cost.ReadUnits(item)
	}
	return items, t.spend(t.reads, readUnitsPerSecond, units)
}

// Get implements [table.Table].
func (t *Table) Get(ctx context.Context, keys ...table.Key) (items []table.Item, err error) {
	err = t.plain(ctx, func() error {
		items, err = t.read(keys, 1)
		return err
	})
	return items, err
}

// Snapshot implements [table.Table].
func (t *Table) Snapshot(_ context.Context, keys ...table.Key) (items []table.Item, err error) {
	time.Sleep(between(transaction, 2*transaction))
	err = t.atomically(func() error {
		items, err = t.read(keys, 2)
		return cmp.Or(err, t.checkUnlocked(keys...))
	})
	return items, err
}

// pay charges for writes, as DynamoDB does also for those that then fail.
func (t *Table) pay(ops []table.Op, rate float64) error {
	units := map[string]float64{}
	for _, op := range ops {
		item, _ := t.get(op.Key)
		units[op.Key.Partition] += rate * cost.WriteUnits(item, op.Item)
	}
	if err := t.spend(t.writes, writeUnitsPerSecond, units); err != nil {
		return err
	}
	return t.checkUnlocked(table.Keys(ops)...)
}

func (t *Table) apply(ops []table.Op) ([]table.Item, error) {
	_, next, err := rules.Evaluate(ops, t.get)
	for i, item := range next {
		key := ops[i].Key
		if t.items[key.Partition] == nil {
			t.items[key.Partition] = map[string]table.Item{}
		}
		if t.items[key.Partition][key.Sort] = item; item == nil {
			delete(t.items[key.Partition], key.Sort)
		}
	}
	return next, err
}

// Update implements [table.Table].
func (t *Table) Update(ctx context.Context, op table.Op) (item table.Item, err error) {
	err = t.plain(ctx, func() error {
		if err := t.pay([]table.Op{op}, 1); err != nil {
			return err
		}
		next, err := t.apply([]table.Op{op})
		if err == nil {
			item = next[0]
		}
		return err
	})
	return item, err
}

// Write implements [table.Table]. It holds its items for all of its time, which is the worst case.
func (t *Table) Write(_ context.Context, ops ...table.Op) error {
	lock := func(locked bool) {
		for _, op := range ops {
			t.locked[op.Key] = locked
		}
	}
	err := t.atomically(func() (err error) {
		if err = cmp.Or(rules.Validate(ops), t.pay(ops, 2)); err == nil {
			lock(true)
		}
		return err
	})
	if time.Sleep(between(transaction, 2*transaction)); err != nil {
		return err
	}
	time.Sleep(time.Duration(max(0, len(ops)-3)) * perFurtherItem)
	return t.atomically(func() error {
		lock(false)
		_, err := t.apply(ops)
		return err
	})
}

// Query implements [table.Table].
func (t *Table) Query(ctx context.Context, r table.Range) iter.Seq2[table.Item, error] {
	t.mu.Lock()
	defer t.mu.Unlock()
	var items []table.Item
	for _, sort := range slices.Sorted(maps.Keys(t.items[r.Partition])) {
		if strings.HasPrefix(sort, r.Prefix) && sort > r.After {
			items = append(items, t.items[r.Partition][sort])
		}
	}
	return t.pages(ctx, r.Partition, items, r.PageSize)
}

// QueryIndex implements [table.Table], for the reaper, which needs no order.
func (t *Table) QueryIndex(ctx context.Context, r table.IndexRange) iter.Seq2[table.Item, error] {
	t.mu.Lock()
	defer t.mu.Unlock()
	var items []table.Item
	for _, partition := range t.items {
		for _, item := range partition {
			name, _ := item.Text(table.IndexPartition)
			if at, indexed := item.Number(table.IndexTime); indexed && name == r.Partition && r.From <= table.Time(at) && table.Time(at) <= r.To {
				items = append(items, rules.Project(item))
			}
		}
	}
	return t.pages(ctx, r.Partition, items, r.PageSize)
}

func (t *Table) pages(ctx context.Context, partition string, items []table.Item, size int) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		for page := range slices.Chunk(items, cmp.Or(size, 1000)) {
			err := t.plain(ctx, func() error {
				return t.spend(t.reads, readUnitsPerSecond, map[string]float64{partition: cost.ReadUnits(page...)})
			})
			for _, item := range page {
				if !yield(item, err) || err != nil {
					return
				}
			}
		}
	}
}
