package meter

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Usage is a request to spend credits.
type Usage struct {
	Key            license.Key
	Meter          string
	IdempotencyKey string // drawn at random if empty
	Amount         int64
	CostMicros     int64
	DedupeKey      string // names the work, if doing it again is to be free
}

// outcome is the answer to one usage.
type outcome struct {
	entry Entry
	err   error
}

// anchor remembers a billed piece of work. Its TTL only tidies up: Until decides.
type anchor struct {
	Number int64      `dynamodbav:"number"`
	Until  table.Time `dynamodbav:"until"`
	TTL    int64      `dynamodbav:"ttl"`
}

// till rings up some usages of one meter, as if one after the other.
type till struct {
	*posting
	lic      license.License
	answered map[table.Key]Entry // by request
	anchors  map[table.Key]anchor
	anchored []table.Op
}

func (id ID) requestKey(u Usage) table.Key { return id.keyFor("charge", u.IdempotencyKey) }
func (id ID) anchorKey(u Usage) table.Key  { return id.keyFor("work", u.DedupeKey) }

// settle answers usages of one meter with at most one transaction. No outcome
// counts unless that succeeds, since a refusal may rest on a charge before it.
func (ms *Meters) settle(ctx context.Context, id ID, usages []Usage) ([]outcome, error) {
	lic, m, loadErr := ms.load(ctx, id)
	outcomes := make([]outcome, len(usages))
	var keys []table.Key
	for i, u := range usages {
		if outcomes[i].err = admit(u.Key, lic, loadErr); outcomes[i].err != nil {
			continue
		}
		if keys = append(keys, id.requestKey(u)); u.DedupeKey != "" {
			keys = append(keys, id.anchorKey(u))
		}
	}
	if errors.Is(loadErr, table.ErrBusy) {
		return nil, loadErr
	}
	if len(keys) == 0 {
		return outcomes, nil
	}
	t := till{lic: lic, answered: map[table.Key]Entry{}, anchors: map[table.Key]anchor{}}
	if err := t.recall(ctx, ms.table, keys); err != nil {
		return nil, err
	}
	t.posting = ms.newPosting(id, m)
	for i, u := range usages {
		if outcomes[i].err == nil {
			outcomes[i].entry, outcomes[i].err = t.ring(u)
		}
	}
	if len(t.entries) == 0 {
		return outcomes, nil
	}
	return outcomes, ms.post(ctx, lic, t.posting, t.anchored...)
}

// recall reads what is known of these requests and their work.
func (t *till) recall(ctx context.Context, store table.Table, keys []table.Key) error {
	items, err := store.Get(ctx, keys...)
	for i, item := range items {
		switch {
		case item == nil || err != nil:
		case item[table.Summary] == nil:
			t.anchors[keys[i]], err = table.Decode[anchor](item)
		default:
			var stored entryItem
			stored, err = table.Decode[entryItem](item)
			t.answered[keys[i]] = stored.Entry
		}
	}
	return err
}

func (t *till) ring(u Usage) (Entry, error) {
	request, work := t.id.requestKey(u), t.id.anchorKey(u)
	if e, repeated := t.answered[request]; repeated {
		if e.Amount != u.Amount || e.CostMicros != u.CostMicros || e.DedupeKey != u.DedupeKey {
			return Entry{}, invalid.ErrRepeatedKey
		}
		return e, nil
	}
	if err := t.lic.Usable(t.now); err != nil {
		return Entry{}, err
	}

	e := Entry{Kind: Charged, Amount: u.Amount, CostMicros: u.CostMicros, DedupeKey: u.DedupeKey}
	total, balance := &t.meter.Billed, t.meter.Balance(t.now)
	if original := t.anchors[work]; t.now < original.Until {
		e.Kind, e.Original, total = Duplicate, original.Number, &t.meter.Unbilled
	} else if u.Amount > balance.Available() {
		return Entry{}, &InsufficientError{balance}
	}
	if total.CostMicros > math.MaxInt64-u.CostMicros || total.Amount > math.MaxInt64-u.Amount {
		return Entry{}, invalid.Field("amount or cost_micros", "would overflow the meter's total")
	}
	*total = Total{Count: total.Count + 1, Amount: total.Amount + u.Amount, CostMicros: total.CostMicros + u.CostMicros}
	e.FromDaily = min(e.Charged(), balance.Daily)
	t.meter.SpentThatDay += e.FromDaily
	t.meter.Subscription -= e.Charged() - e.FromDaily

	e = t.enter(request, e)
	t.answered[request] = e
	if e.Kind == Charged && u.DedupeKey != "" {
		until := t.now.Add(time.Duration(t.meter.DedupeSeconds) * time.Second)
		a := anchor{Number: e.Number, Until: until, TTL: until.Add(time.Hour).Unix()}
		t.anchors[work], t.anchored = a, append(t.anchored, table.Put(work, a))
	}
	return e, nil
}
