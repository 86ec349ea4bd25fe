package pool

import (
	"context"
	"errors"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Release gives a seat, or a place in the queue, back. A lease that has already
// ended is no error.
func (p *Pools) Release(ctx context.Context, id ID, secret string) error {
	if err := id.authenticate(secret); err != nil {
		return err
	}
	// This goes round again only if the lease is seated or ended under its hands.
	for {
		lease, err := table.Retry(ctx, func() (Lease, error) { return p.find(ctx, id) })
		if hasEnded(err) || errors.Is(err, ErrNotFound) || lease.Returned != "" {
			return nil
		}
		if err != nil {
			return err
		}
		a, err := p.resolve(ctx, id.LicenseID(), request{kind: releaseRequest, lease: lease})
		switch {
		case errors.Is(err, license.ErrNotFound):
			return nil // the license was deleted, and has been removed just now
		case err != nil:
			return err
		case a.owesSeats:
			return unlessBusy(p.seatWaiters(ctx, id.LicenseID()))
		case a.verdict == accepted:
			return nil
		}
	}
}
