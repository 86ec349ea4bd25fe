package tabletest

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/table"
)

// Tear runs meanwhile in the middle of the next transaction that is applied. As
// on DynamoDB, the transaction is then certain, but the items whose sort keys
// start with late still read as they were, and conflict with any write or snapshot.
func (s *Spy) Tear(late string, meanwhile func()) {
	s.Intercept(func(call Call, proceed func() error) error {
		if call.Method != Write {
			return proceed()
		}
		keys := slices.DeleteFunc(slices.Clone(call.Keys), func(key table.Key) bool { return !strings.HasPrefix(key.Sort, late) })
		items, err := s.Table.Get(context.Background(), keys...)
		if err != nil {
			return err
		}
		if err := proceed(); err != nil {
			return err
		}
		before := map[table.Key]table.Item{}
		for i, key := range keys {
			before[key] = items[i]
		}
		s.Intercept(nil)
		s.setTorn(before)
		defer s.setTorn(nil)
		meanwhile()
		return nil
	})
}

func (s *Spy) setTorn(before map[table.Key]table.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

// view returns the table as its callers see it now.
func (s *Spy) view() table.Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.before == nil {
		return s.Table
	}
	return torn{s.Table, s.before}
}

// torn is a table in which some items still have their earlier values.
type torn struct {
	table.Table
	before map[table.Key]table.Item // nil for an item that was absent
}

func (t torn) isLate(key table.Key) bool {
	_, late := t.before[key]
	return late
}

func (t torn) Get(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	items, err := t.Table.Get(ctx, keys...)
	for i := range items {
		if t.isLate(keys[i]) {
			items[i] = t.before[keys[i]]
		}
	}
	return items, err
}

func (t torn) Snapshot(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	if slices.ContainsFunc(keys, t.isLate) {
		return nil, table.ErrBusy
	}
	return t.Table.Snapshot(ctx, keys...)
}

func (t torn) Query(ctx context.Context, r table.Range) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		items := map[string]table.Item{}
		for item, err := range t.Table.Query(ctx, r) {
			if err != nil {
				yield(nil, err)
				return
			}
			items[item.Key().Sort] = item
		}
		for key, item := range t.before {
			if key.Partition == r.Partition && strings.HasPrefix(key.Sort, r.Prefix) && key.Sort > r.After {
				items[key.Sort] = item
			}
		}
		for _, sort := range slices.Sorted(maps.Keys(items)) {
			if items[sort] != nil && !yield(items[sort], nil) {
				return
			}
		}
	}
}

func (t torn) Update(ctx context.Context, op table.Op) (table.Item, error) {
	if t.isLate(op.Key) {
		return nil, table.ErrBusy
	}
	return t.Table.Update(ctx, op)
}

func (t torn) Write(ctx context.Context, ops ...table.Op) error {
	if slices.ContainsFunc(ops, func(op table.Op) bool { return t.isLate(op.Key) }) {
		return table.ErrBusy
	}
	return t.Table.Write(ctx, ops...)
}
