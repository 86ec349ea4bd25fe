package usage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

// A holder's refusals share one item an hour, with an attribute for the first in
// each minute. They have a partition of their own and stay out of the index, so
// that a rush of them slows no heartbeat.

// refusalDemand is how long someone who was refused is taken to want a seat.
const refusalDemand = 5 * minute

// recordTimeout is all that a slow store can add to a refusal.
const recordTimeout = 250 * time.Millisecond

type refusal struct {
	holder holderID
	at     table.Time
}

func refusalPartition(licenseID string) string { return "refused#" + licenseID }

func hourPrefix(t table.Time) string { return t.UTC().Format("2006-01-02T15#") }

func minuteAttribute(sinceHour table.Time) string { return fmt.Sprint("m", sinceHour/minute) }

// Refused notes, with one small write, that a holder was told no_seats just now.
func (s Store) Refused(ctx context.Context, licenseID, holder string) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	now := table.At(s.Now())
	key := table.Key{Partition: refusalPartition(licenseID), Sort: fmt.Sprintf("%s%016x", hourPrefix(now), identify(holder))}
	attribute := minuteAttribute(now % hour)
	_, err := s.Table.Update(ctx, table.Update(key, table.Set(attribute, now), table.Set(table.TTL, now.Add(pool.Retention).Unix())).
		If("first-refusal-in-minute", table.Lacks(attribute))) // or a later one hides when the wait began
	if errors.Is(err, table.ErrStale) {
		return nil
	}
	return err
}

func (s Store) refusals(ctx context.Context, licenseID string, during span) (found []refusal, err error) {
	first, last := hourPrefix(during.from), hourPrefix(during.until)
	for item, err := range s.Table.Query(ctx, table.Range{Partition: refusalPartition(licenseID), After: first}) {
		if err != nil {
			return nil, err
		}
		sort := item.Key().Sort
		if sort[:len(last)] > last {
			break
		}
		holder, err := strconv.ParseUint(sort[len(last):], 16, 64)
		if err != nil {
			return nil, fmt.Errorf("decoding %v: %w", item.Key(), err)
		}
		for attribute := range item {
			if at, ok := item.Number(attribute); ok && attribute != table.TTL && during.has(table.Time(at)) {
				found = append(found, refusal{holderID(holder), table.Time(at)})
			}
		}
	}
	return found, nil
}
