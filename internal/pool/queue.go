package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// A waiter is a lease without a seat: it has the same id, secret, heartbeat,
// release and liveness. Beside it stands a queue entry, whose key orders it.

// MaxQueue is how many may wait for one license.
const MaxQueue = 10_000

type queueEntry struct {
	ID     ID    `dynamodbav:"id"`
	Ticket int64 `dynamodbav:"ticket"`
}

const queuePrefix = "wait#"

func (l Lease) entry() queueEntry { return queueEntry{l.ID, l.Ticket} }

func (e queueEntry) key() table.Key {
	return table.Key{Partition: license.Partition(e.ID.LicenseID()), Sort: fmt.Sprintf("%s%019d#%s", queuePrefix, e.Ticket, e.ID)}
}

// drawTicket returns the next ticket. One that is never used leaves only a gap.
func (p *Pools) drawTicket(ctx context.Context, licenseID string) (int64, error) {
	drawn, err := p.table.Update(ctx, table.Update(ticketsKey(licenseID), table.Add(attrTicket, 1)).
		If("tickets-exist", table.Exists())) // or the item comes back after its license was removed
	ticket, _ := drawn.Number(attrTicket)
	return ticket, err
}

// seatWaiters gives every free seat to the front of the queue.
func (p *Pools) seatWaiters(ctx context.Context, licenseID string) error {
	if _, err := p.resolve(ctx, licenseID, request{kind: queueRequest}); !errors.Is(err, license.ErrNotFound) {
		return err
	}
	return nil
}

// pollSweepTime is how long a poll goes on sweeping. One step may not be enough,
// since it may end only waiters, and free no seat.
const pollSweepTime = 2 * time.Second

// pollIfWaiting tells a waiter that was just stored or renewed where it stands. It
// first does what a function that died, or a reaper that never runs, has left undone.
func (p *Pools) pollIfWaiting(ctx context.Context, grant Grant) (Grant, error) {
	if !grant.Lease.Waiting() {
		return grant, nil
	}
	a, err := p.resolve(ctx, grant.License.ID, request{kind: queueRequest, lease: grant.Lease, sweepUntil: p.now().Add(pollSweepTime)})
	if errors.Is(err, license.ErrNotFound) {
		return Grant{}, ErrRevoked
	}
	if err := unlessBusy(err); err != nil {
		return Grant{}, err
	}
	waiting := cmp.Or(a.pool.Counter.Waiting, MaxQueue) // if the pool was too busy to be read
	if grant.Position, err = p.position(ctx, grant.Lease, waiting); err != nil {
		return Grant{}, err
	}
	// This comes last, so that a waiter who was seated meanwhile hears of it now.
	if grant.Lease, err = p.find(ctx, grant.Lease.ID); !grant.Lease.Waiting() {
		grant.Position = 0
	}
	return grant, err
}

// exactPositions is how far into the queue a poll reads, whatever its length.
const exactPositions = 32

// position counts the tickets ahead. Further back it goes by their numbers,
// which is too high by those who have left.
func (p *Pools) position(ctx context.Context, waiter Lease, waiting int) (int, error) {
	position, last := 1, int64(0)
	for entry, err := range p.entries(ctx, waiter.ID.LicenseID(), exactPositions) {
		if err != nil || entry.Ticket >= waiter.Ticket {
			return position, err
		}
		if entry.Ticket != last {
			position, last = position+1, entry.Ticket
		}
	}
	if waiting <= exactPositions {
		return position, nil
	}
	return min(position+int(waiter.Ticket-last-1), waiting), nil
}

const longestPoll = 30 * time.Second

// PollAfter is when a waiter should ask again: in a second if any one round of
// releases would seat it, and always well within its TTL.
func (g Grant) PollAfter() time.Duration {
	rounds := 1 + (g.Position-1)/max(g.License.Seats, 1)
	return min(time.Duration(rounds)*time.Second, g.License.TTL()/3, longestPoll)
}

// entries yields the first of the queue, and fetches no more than those.
func (p *Pools) entries(ctx context.Context, licenseID string, limit int) iter.Seq2[queueEntry, error] {
	return func(yield func(queueEntry, error) bool) {
		r, left := table.Range{Partition: license.Partition(licenseID), Prefix: queuePrefix, PageSize: limit}, limit
		for entry, err := range table.Each[queueEntry](p.table.Query(ctx, r)) {
			if left--; !yield(entry, err) || left == 0 {
				return
			}
		}
	}
}

// front returns the first waiters, live or not.
func (p *Pools) front(ctx context.Context, licenseID string, limit int) (waiters []Lease, err error) {
	var keys []table.Key
	for entry, err := range p.entries(ctx, licenseID, limit) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, entry.ID.key())
	}
	if len(keys) == 0 {
		return nil, nil
	}
	items, err := p.table.Get(ctx, keys...)
	for _, item := range items {
		lease, err := table.Decode[Lease](item)
		if err != nil && !errors.Is(err, table.ErrNotFound) {
			return nil, err
		}
		// It may have left, or been seated, since the query.
		if lease.Waiting() {
			waiters = append(waiters, lease)
		}
	}
	return waiters, err
}

// frontInOrder is front for giving out seats. A query is no snapshot: it may see a
// waiter who came during it, and miss one who came just before. So this leaves out
// the tickets that were drawn after the query began.
func (p *Pools) frontInOrder(ctx context.Context, licenseID string, limit int) ([]Lease, error) {
	tickets, err := p.table.Get(ctx, ticketsKey(licenseID))
	if err != nil {
		return nil, err
	}
	last, _ := tickets[0].Number(attrTicket)
	waiters, err := p.front(ctx, licenseID, limit)
	return slices.DeleteFunc(waiters, func(l Lease) bool { return l.Ticket > last }), err
}
