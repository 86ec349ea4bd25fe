package meter

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// Kind is what a ledger entry records.
type Kind string

// The kinds.
const (
	Charged   Kind = "charge"
	Duplicate Kind = "duplicate" // the same work again: it cost the vendor, but is not billed
	Renewed   Kind = "renewal"
	Planned   Kind = "plan"
)

// Entry is one change to a meter.
type Entry struct {
	Number  int64      `dynamodbav:"number"`
	Kind    Kind       `dynamodbav:"kind"`
	At      table.Time `dynamodbav:"at"`
	Balance Balance    `dynamodbav:"balance"` // afterwards

	Amount     int64  `dynamodbav:"amount,omitempty"`    // asked for, or a renewal's credits
	FromDaily  int64  `dynamodbav:"fromDaily,omitempty"` // the rest of a charge came from the subscription
	CostMicros int64  `dynamodbav:"costMicros,omitempty"`
	DedupeKey  string `dynamodbav:"dedupeKey,omitempty"`
	Original   int64  `dynamodbav:"original,omitempty"` // the number of the charge that a duplicate repeats

	Reference string `dynamodbav:"reference,omitempty"`
	CutOff    int64  `dynamodbav:"cutOff,omitempty"` // by the rollover cap
}

// Charged is how many credits the entry took.
func (e Entry) Charged() int64 {
	if e.Kind == Charged {
		return e.Amount
	}
	return 0
}

// entryItem is stored under the request that made it, and found in order through the index.
type entryItem struct {
	Ledger string `dynamodbav:"ipk"`
	Number int64  `dynamodbav:"isk"`
	Entry  Entry  `dynamodbav:"summary"`
	TTL    int64  `dynamodbav:"ttl,omitempty"`
}

func (id ID) ledger() string { return "ledger#" + id.String() }

// keyFor gives each of a meter's many small items a partition of its own.
func (id ID) keyFor(kind, text string) table.Key {
	return table.Key{Partition: kind + "#" + id.String() + "#" + code.Hash(32, text), Sort: kind}
}

// indexLag is far longer than DynamoDB's index usually lags. An older gap is one that TTL has made.
const indexLag = 10 * time.Second

// Ledger returns a page of a meter's entries, oldest first, and the cursor of the
// next. It reads the index, so it may lag by a moment.
func (ms *Meters) Ledger(ctx context.Context, id ID, cursor string, limit int) (entries []Entry, next string, err error) {
	var after uint64
	if cursor != "" {
		if after, err = strconv.ParseUint(cursor, 10, 62); err != nil {
			return nil, "", invalid.ErrCursor
		}
	}
	if _, _, err := ms.load(ctx, id); err != nil {
		return nil, "", err
	}
	r := table.IndexRange{Partition: id.ledger(), From: table.Time(after + 1), To: math.MaxInt64, PageSize: limit + 1}
	items, more, err := table.Take(table.Each[entryItem](ms.table.QueryIndex(ctx, r)), limit)
	for _, item := range items {
		// The index may show an entry before its predecessor, which a cursor would then pass for good.
		if item.Number != int64(after)+1 && ms.now() < item.Entry.At.Add(indexLag) {
			return nil, "", table.ErrBusy
		}
		entries, after = append(entries, item.Entry), uint64(item.Number)
	}
	if more {
		next = strconv.FormatInt(entries[limit-1].Number, 10)
	}
	return entries, next, err
}
