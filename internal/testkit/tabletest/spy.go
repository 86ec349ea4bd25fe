package tabletest

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/seatlease/seatlease/internal/table"
)

// Method is one of the calls of a [table.Table].
type Method string

// The methods.
const (
	Get        Method = "get"
	Snapshot   Method = "snapshot"
	Query      Method = "query"
	QueryIndex Method = "index"
	Scan       Method = "scan"
	Update     Method = "update"
	Write      Method = "write"
)

// Call is one use of a table.
type Call struct {
	Method Method
	Keys   []table.Key // for a query, its partition and prefix
	Ops    []table.Op
}

// Interceptor stands between a caller and the table. It may act before or after
// proceed, leave it out, or return another error.
type Interceptor func(call Call, proceed func() error) error

// Spy is a table that records its calls and lets a test step between them.
type Spy struct {
	table.Table

	mu        sync.Mutex
	calls     []Call
	intercept Interceptor
	before    map[table.Key]table.Item // see Tear
	staging   atomic.Int32
}

// Calls returns the calls since it was last asked.
func (s *Spy) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// Intercept passes every call through f, or through nothing if f is nil.
func (s *Spy) Intercept(f Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Once intercepts the next call of a method. Calls that f itself causes pass freely.
func (s *Spy) Once(method Method, f func(proceed func() error) error) {
	s.Intercept(func(call Call, proceed func() error) error {
		if call.Method != method {
			return proceed()
		}
		s.Intercept(nil)
		return f(proceed)
	})
}

// Before runs meanwhile between the caller's decision and its next call of a method.
func (s *Spy) Before(method Method, meanwhile func()) {
	s.Once(method, func(proceed func() error) error {
		meanwhile()
		return proceed()
	})
}

// LoseAnswer applies the next call of a method, and reports a transient failure.
// Whatever is given as meanwhile happens before the caller can try again.
func (s *Spy) LoseAnswer(method Method, meanwhile ...func()) {
	s.Once(method, func(proceed func() error) error {
		_ = proceed()
		for _, f := range meanwhile {
			f()
		}
		return table.ErrBusy
	})
}

func (s *Spy) call(call Call, proceed func() error) error {
	call.Keys = append(call.Keys, table.Keys(call.Ops)...)
	s.mu.Lock()
	s.calls = append(s.calls, call)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept == nil {
		return proceed()
	}
	s.staging.Add(1)
	defer s.staging.Add(-1)
	return intercept(call, proceed)
}

// Staging reports whether an interceptor is holding up a call.
func (s *Spy) Staging() bool { return s.staging.Load() > 0 }

// Get implements [table.Table].
func (s *Spy) Get(ctx context.Context, keys ...table.Key) (items []table.Item, err error) {
	err = s.call(Call{Method: Get, Keys: slices.Clone(keys)}, func() (err error) {
		items, err = s.view().Get(ctx, keys...)
		return err
	})
	return items, err
}

// Snapshot implements [table.Table].
func (s *Spy) Snapshot(ctx context.Context, keys ...table.Key) (items []table.Item, err error) {
	err = s.call(Call{Method: Snapshot, Keys: slices.Clone(keys)}, func() (err error) {
		items, err = s.view().Snapshot(ctx, keys...)
		return err
	})
	return items, err
}

// Update implements [table.Table].
func (s *Spy) Update(ctx context.Context, op table.Op) (item table.Item, err error) {
	err = s.call(Call{Method: Update, Ops: []table.Op{op}}, func() (err error) {
		item, err = s.view().Update(ctx, op)
		return err
	})
	return item, err
}

// Write implements [table.Table].
func (s *Spy) Write(ctx context.Context, ops ...table.Op) error {
	return s.call(Call{Method: Write, Ops: ops}, func() error { return s.view().Write(ctx, ops...) })
}

// Query implements [table.Table].
func (s *Spy) Query(ctx context.Context, r table.Range) iter.Seq2[table.Item, error] {
	return s.query(Call{Method: Query, Keys: []table.Key{{Partition: r.Partition, Sort: r.Prefix}}}, s.view().Query(ctx, r))
}

// QueryIndex implements [table.Table].
func (s *Spy) QueryIndex(ctx context.Context, r table.IndexRange) iter.Seq2[table.Item, error] {
	return s.query(Call{Method: QueryIndex, Keys: []table.Key{{Partition: r.Partition}}}, s.Table.QueryIndex(ctx, r))
}

// Scan implements [table.Scanner], for a table that is one.
func (s *Spy) Scan(ctx context.Context, after table.Key, pageSize int) iter.Seq2[table.Item, error] {
	return s.query(Call{Method: Scan, Keys: []table.Key{after}}, s.Table.(table.Scanner).Scan(ctx, after, pageSize))
}

func (s *Spy) query(call Call, items iter.Seq2[table.Item, error]) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		wanted := true
		err := s.call(call, func() error {
			for item, err := range items {
				if err != nil {
					return err
				}
				if wanted = yield(item, nil); !wanted {
					break
				}
			}
			return nil
		})
		if err != nil && wanted {
			yield(nil, err)
		}
	}
}
