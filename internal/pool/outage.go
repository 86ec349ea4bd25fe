package pool

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// StopTimeError is how much later than its recorded time a service may have stopped.
const StopTimeError = time.Second

// ExtendAfterOutage gives the leases and waiters that were live when the service
// stopped one more TTL from now, since their holders had no one to renew with. If
// stoppedAt is zero, for unknown, it takes every stored lease to have been live.
//
// It is for the only process that uses the table, before that takes requests or reaps.
func (p *Pools) ExtendAfterOutage(ctx context.Context, stoppedAt time.Time) (extended int, err error) {
	var stopped table.Time
	if !stoppedAt.IsZero() {
		stopped = table.At(stoppedAt)
	}
	// Every license that has leases is due at some time.
	for id, err := range p.dueLicenses(ctx, table.Never) {
		if err != nil {
			return extended, err
		}
		n, err := p.extendLeases(ctx, id, stopped)
		if extended += n; err != nil {
			return extended, err
		}
	}
	return extended, nil
}

func (p *Pools) extendLeases(ctx context.Context, licenseID string, stopped table.Time) (extended int, err error) {
	lic, err := p.licenses.Get(ctx, licenseID)
	if errors.Is(err, license.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if err := lic.Writable(); err != nil {
		return 0, err
	}
	var ops []table.Op
	now := p.now()
	for lease, err := range p.stored(ctx, licenseID, "") {
		if err != nil {
			return 0, err
		}
		if owed := lease.owedAfterOutage(lic, stopped); owed > 0 && now.Add(owed) > lease.ExpiresAt {
			expiry := now.Add(owed)
			ops = append(ops, table.Update(lease.ID.key(), table.Set(attrExpiresAt, expiry), table.Set(attrExtendedTo, expiry)))
		}
	}
	for part := range slices.Chunk(ops, table.MaxOps) {
		if err := p.table.Write(ctx, part...); err != nil {
			return extended, err
		}
		extended += len(part)
	}
	return extended, nil
}

// owedAfterOutage is how long a lease's holder gets to renew it once the service is back.
func (l Lease) owedAfterOutage(lic license.License, stopped table.Time) time.Duration {
	switch {
	case l.Borrowed || !l.isLive(lic, stopped):
		return 0
	case l.ExtendedTo != l.ExpiresAt:
		return lic.TTL()
	case stopped == 0:
		return 0 // There is no telling how much of its last extension it has used.
	}
	// It has not been renewed since the last restart. It gets only the rest of that
	// extension, or else restarts would keep a dead lease for ever.
	return l.ExpiresAt.UTC().Sub(stopped.UTC()) - StopTimeError
}
