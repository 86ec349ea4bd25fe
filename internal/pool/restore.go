package pool

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Restore makes a pool whole whose items were each copied at a moment of their
// own. It is for a table that takes no requests yet, and can be repeated.
func (p *Pools) Restore(ctx context.Context, licenseID string) error {
	var leases []ID
	var lastTicket int64
	hasFeatures := false
	for item, err := range p.table.Query(ctx, table.Range{Partition: license.Partition(licenseID)}) {
		if err != nil {
			return err
		}
		// Waiters, queue entries and holders' counts have one, as the tickets item does.
		ticket, _ := item.Number(attrTicket)
		lastTicket = max(lastTicket, ticket)
		if id, ok := strings.CutPrefix(item.Key().Sort, leasePrefix); ok {
			lease, err := table.Decode[Lease](item)
			if err != nil {
				return err
			}
			leases, hasFeatures = append(leases, ID(id)), hasFeatures || !lease.Features.IsPlain() || lease.Group != ""
		}
	}
	pool, err := p.restoreCounter(ctx, licenseID, hasFeatures)
	if err != nil {
		return err
	}
	if _, err := p.table.Update(ctx, table.Update(ticketsKey(licenseID), table.Set(attrTicket, lastTicket))); err != nil {
		return err
	}
	for ids := range slices.Chunk(leases, table.MaxOps) {
		if err := p.dropEnded(ctx, ids); err != nil {
			return err
		}
	}
	audit, fixes, err := p.compare(ctx, pool)
	if err != nil || audit.Consistent() {
		return err
	}
	return p.repair(ctx, pool.ID, audit, fixes)
}

// restoreCounter gives a license a counter of its own version, with the counts of its own
// seats as they were saved. The repair that follows sets all others.
func (p *Pools) restoreCounter(ctx context.Context, licenseID string, leasesHaveFeatures bool) (Pool, error) {
	lic, err := table.GetOne[license.License](ctx, p.table, license.ItemKey(licenseID))
	if err != nil {
		return Pool{}, err
	}
	var ops []table.Op
	if leasesHaveFeatures && lic.Format < table.FeaturesFormat {
		lic.Format = table.FeaturesFormat // The license was copied just before it first needed that.
		ops = append(ops, table.Put(license.ItemKey(licenseID), lic))
	}
	saved, err := table.GetOne[Counter](ctx, p.table, CounterKey(licenseID))
	if err != nil && !errors.Is(err, table.ErrNotFound) {
		return Pool{}, err
	}
	counter := newCounter(lic)
	counter.Used, counter.Waiting, counter.Moves = saved.Used, saved.Waiting, saved.Moves
	counter.Checkouts, counter.LastUsedAt, counter.SweepAt = saved.Checkouts, saved.LastUsedAt, longAgo
	put := table.Put(CounterKey(licenseID), counter)
	if counter, err = decodeCounter(put.Item); err != nil {
		return Pool{}, err
	}
	return Pool{License: lic, Counter: counter}, p.table.Write(ctx, append(ops, put)...)
}

// dropEnded deletes the leases that ended after they were copied.
func (p *Pools) dropEnded(ctx context.Context, ids []ID) error {
	keys := make([]table.Key, len(ids))
	for i, id := range ids {
		keys[i] = id.endedKey()
	}
	records, err := p.table.Get(ctx, keys...)
	if err != nil {
		return err
	}
	var ops []table.Op
	for i, record := range records {
		if record != nil {
			ops = append(ops, table.Delete(ids[i].key()))
		}
	}
	if len(ops) == 0 {
		return nil
	}
	return p.table.Write(ctx, ops...)
}
