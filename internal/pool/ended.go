package pool

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Outcome is how a lease ended.
type Outcome string

// The outcomes.
const (
	Released   Outcome = "released"   // by its holder
	Lapsed     Outcome = "lapsed"     // for want of heartbeats
	Revoked    Outcome = "revoked"    // by an administrator, a new key or the license's deletion
	Idle       Outcome = "idle"       // its application was not in use, and its seats were wanted
	Unlicensed Outcome = "unlicensed" // one of its features was removed or has expired
	Dropped    Outcome = "dropped"    // from the queue, by a change to the terms or the rules
)

// err is what the holder is told.
func (o Outcome) err() error {
	switch o {
	case Revoked:
		return ErrRevoked
	case Idle:
		return ErrIdle
	case Unlicensed:
		return ErrFeatureEnded
	default:
		return ErrLost
	}
}

// Retention is how long an ended lease is remembered.
const Retention = 90 * 24 * time.Hour

// endedItem keeps a lease id from being granted twice, and tells a heartbeat
// what happened. It has a partition of its own, so that history never weighs on
// the license's.
type endedItem struct {
	History string     `dynamodbav:"ipk"`
	EndedAt table.Time `dynamodbav:"isk"`
	Summary Ended      `dynamodbav:"summary"`
	TTL     int64      `dynamodbav:"ttl"`
}

// Ended is what remains of a lease.
type Ended struct {
	Holder   string     `dynamodbav:"holder"`
	QueuedAt table.Time `dynamodbav:"queuedAt,omitempty"` // absent if it never waited
	From     table.Time `dynamodbav:"from,omitempty"`     // absent if it never had a seat
	Until    table.Time `dynamodbav:"until"`
	Outcome  Outcome    `dynamodbav:"outcome"`
	Shared   bool       `dynamodbav:"shared,omitempty"`
	Borrowed bool       `dynamodbav:"borrowed,omitempty"`

	Features license.Draw `dynamodbav:"features,omitempty"`
	Group    string       `dynamodbav:"group,omitempty"`
}

func (id ID) endedKey() table.Key { return table.Key{Partition: "ended#" + string(id), Sort: "ended"} }

func historyPartition(licenseID string) string { return "history#" + licenseID }

func endedRecord(lease Lease, outcome Outcome, now table.Time) endedItem {
	return endedItem{
		History: historyPartition(lease.ID.LicenseID()),
		EndedAt: now,
		Summary: Ended{
			Holder: lease.Holder, QueuedAt: lease.QueuedAt, From: lease.AcquiredAt, Until: min(now, lease.ExpiresAt),
			Outcome: outcome, Shared: lease.Shared, Borrowed: lease.Borrowed, Features: lease.Features, Group: lease.Group,
		},
		TTL: now.Add(Retention).Unix(),
	}
}

// find returns a stored lease. For one that has ended it returns the error of
// its outcome, such as [ErrLost], and for one that is unknown [ErrNotFound].
func (p *Pools) find(ctx context.Context, id ID) (Lease, error) {
	lease, err := table.GetOne[Lease](ctx, p.table, id.key())
	if !errors.Is(err, table.ErrNotFound) {
		return lease, err
	}
	return p.findExactly(ctx, id)
}

// findExactly is find for a lease that is likely to be absent. It takes a
// snapshot, since plain reads could miss a lease that is just being stored, or
// miss both the lease and its record while it is being ended.
func (p *Pools) findExactly(ctx context.Context, id ID) (Lease, error) {
	items, err := p.table.Snapshot(ctx, id.key(), id.endedKey())
	switch {
	case err != nil:
		return Lease{}, err
	case items[0] != nil:
		return table.Decode[Lease](items[0])
	case items[1] == nil:
		return Lease{}, ErrNotFound
	}
	ended, err := table.Decode[endedItem](items[1])
	return Lease{}, cmp.Or(err, ended.Summary.Outcome.err())
}

// History returns a license's leases that were stored at any time since a moment.
// One that is still live has no outcome, and lasts until asOf. The index is given
// indexLag to show a lease that ended just before the stored ones were read.
func (p *Pools) History(ctx context.Context, lic license.License, since, asOf table.Time, indexLag time.Duration) ([]Ended, error) {
	var history []Ended
	places, now := map[table.Key]int{}, p.now()
	for lease, err := range p.stored(ctx, lic.ID, "") {
		if err != nil {
			return nil, err
		}
		places[lease.ID.endedKey()] = len(history)
		history = append(history, endedRecord(lease, lease.endedBy(lic, now), asOf).Summary)
	}
	time.Sleep(indexLag)
	for item, err := range p.table.QueryIndex(ctx, table.IndexRange{Partition: historyPartition(lic.ID), From: since, To: math.MaxInt64}) {
		if err != nil {
			return nil, err
		}
		ended, err := table.Decode[endedItem](item)
		if err != nil {
			return nil, err
		}
		if place, seen := places[item.Key()]; seen {
			history[place] = ended.Summary
		} else {
			history = append(history, ended.Summary)
		}
	}
	return history, nil
}
