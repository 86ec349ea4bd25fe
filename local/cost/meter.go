package cost

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/seatlease/seatlease/internal/table"
)

// Meter is a table that counts what DynamoDB would bill. It reads an item before
// and after each write, so two writes to one item must not overlap.
type Meter struct {
	store table.Table

	mu   sync.Mutex
	used Usage
}

// NewMeter returns a meter in front of store.
func NewMeter(store table.Table) *Meter { return &Meter{store: store} }

// Add counts some usage.
func (m *Meter) Add(u Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used = m.used.Plus(u)
}

// Take returns the usage since it was last asked.
func (m *Meter) Take() (u Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	u, m.used = m.used, Usage{}
	return u
}

// Get implements [table.Table].
func (m *Meter) Get(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	return m.read(ctx, keys, 1)
}

// Snapshot implements [table.Table]. As a transaction, it pays twice for each item.
func (m *Meter) Snapshot(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	return m.read(ctx, keys, 2)
}

func (m *Meter) read(ctx context.Context, keys []table.Key, rate float64) ([]table.Item, error) {
	items, err := m.store.Get(ctx, keys...)
	used := Usage{Calls: 1}
	for _, item := range items {
		used.Reads += rate * ReadUnits(item)
	}
	m.Add(used)
	return items, err
}

// Query implements [table.Table].
func (m *Meter) Query(ctx context.Context, r table.Range) iter.Seq2[table.Item, error] {
	return m.pages(m.store.Query(ctx, r), r.PageSize, 1)
}

// QueryIndex implements [table.Table]. Its reads are eventually consistent, at half the price.
func (m *Meter) QueryIndex(ctx context.Context, r table.IndexRange) iter.Seq2[table.Item, error] {
	return m.pages(m.store.QueryIndex(ctx, r), r.PageSize, 0.5)
}

// pages bills a whole page however little of it is used, and after a full page
// the next one, even if that is empty.
func (m *Meter) pages(items iter.Seq2[table.Item, error], pageSize int, rate float64) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		var page []table.Item
		deliver := func() bool {
			m.Add(Usage{Calls: 1, Reads: rate * ReadUnits(page...)})
			for _, item := range page {
				if !yield(item, nil) {
					return false
				}
			}
			page = nil
			return true
		}
		for item, err := range items {
			if err != nil {
				yield(nil, err)
				return
			}
			if page = append(page, item); len(page) == pageSize && !deliver() {
				return
			}
		}
		deliver()
	}
}

// Update implements [table.Table].
func (m *Meter) Update(ctx context.Context, op table.Op) (item table.Item, err error) {
	err = m.write(ctx, []table.Op{op}, 1, func() (err error) {
		item, err = m.store.Update(ctx, op)
		return err
	})
	return item, err
}

// Write implements [table.Table]. A transaction pays twice for each item, also
// for one that it only checks, and also when it is cancelled.
func (m *Meter) Write(ctx context.Context, ops ...table.Op) error {
	return m.write(ctx, ops, 2, func() error { return m.store.Write(ctx, ops...) })
}

func (m *Meter) write(ctx context.Context, ops []table.Op, rate float64, apply func() error) error {
	keys := table.Keys(ops)
	before, beforeErr := m.store.Get(ctx, keys...)
	outcome := apply()
	after, afterErr := m.store.Get(ctx, keys...)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	used := Usage{Calls: 1}
	for i, op := range ops {
		used.Writes += rate * max(WriteUnits(before[i], after[i]), WriteUnits(before[i], op.Item))
		used.IndexWrites += indexWriteUnits(before[i], after[i])
	}
	m.Add(used)
	return outcome
}
