package cost_test

import (
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
	"github.com/seatlease/seatlease/local/cost"
)

func TestTheMeterFollowsDynamoDBsRules(t *testing.T) {
	m, ctx := cost.NewMeter(tabletest.Bolt(t)), t.Context()
	a, b, absent := table.Key{Partition: "p", Sort: "a"}, table.Key{Partition: "p", Sort: "b"}, table.Key{Partition: "q", Sort: "c"}
	// The keys and the attribute's name take 7 bytes.
	sized := func(bytes int) table.Change { return table.Set("v", strings.Repeat("x", bytes-7)) }
	update := func(op table.Op) { _, _ = m.Update(ctx, op) }
	bills := func(what string, want cost.Usage) {
		t.Helper()
		want.Calls = max(1, want.Calls)
		if got := m.Take(); got != want {
			t.Errorf("%s: got %+v, want %+v", what, got, want)
		}
	}

	update(table.Update(a, sized(1024)))
	bills("a write of 1 KB", cost.Usage{Writes: 1})
	update(table.Update(a, sized(1025)))
	bills("a byte more", cost.Usage{Writes: 2})
	update(table.Update(a, sized(10)).If("", table.Absent()))
	bills("a failed condition", cost.Usage{Writes: 2})
	update(table.Update(a, sized(10)))
	bills("a write that shrinks an item", cost.Usage{Writes: 2})
	expect.OK(t, m.Write(ctx, table.Update(b, sized(4097)), table.Check(absent).If("", table.Absent())))
	bills("a transaction with a check", cost.Usage{Writes: 2*5 + 2})
	expect.Error(t, m.Write(ctx, table.Delete(a), table.Check(absent).If("", table.Exists())), table.ErrStale)
	bills("a cancelled transaction", cost.Usage{Writes: 4})

	_, err := m.Get(ctx, a, b, absent)
	expect.OK(t, err)
	bills("reads, each rounded up", cost.Usage{Reads: 1 + 2 + 1})
	_, _, err = table.Take(m.Query(ctx, table.Range{Partition: "p"}), 0)
	expect.OK(t, err)
	bills("a page, rounded up as a whole", cost.Usage{Reads: 2})
	_, _, err = table.Take(m.Query(ctx, table.Range{Partition: "p", PageSize: 1}), 9)
	expect.OK(t, err)
	bills("two full pages and an empty one", cost.Usage{Calls: 3, Reads: 1 + 2 + 1})
	_, _, err = table.Take(m.QueryIndex(ctx, table.IndexRange{Partition: "i", To: 9}), 9)
	expect.OK(t, err)
	bills("an empty page of the index", cost.Usage{Reads: 0.5})

	update(table.Update(a, table.Set(table.IndexPartition, "i"), table.Set(table.IndexTime, 1)))
	bills("entering the index", cost.Usage{Writes: 1, IndexWrites: 1})
	update(table.Update(a, sized(20)))
	bills("a change that the index does not copy", cost.Usage{Writes: 1})
	update(table.Update(a, table.Set(table.Summary, "s")))
	bills("a change that it copies", cost.Usage{Writes: 1, IndexWrites: 1})
	update(table.Update(a, table.Set(table.IndexTime, 2)))
	bills("a change of its key", cost.Usage{Writes: 1, IndexWrites: 2})
	update(table.Update(a, table.Remove(table.IndexTime)))
	bills("leaving the index", cost.Usage{Writes: 1, IndexWrites: 1})
}
