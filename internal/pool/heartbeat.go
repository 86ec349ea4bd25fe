package pool

import (
	"cmp"
	"context"
	"errors"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Heartbeat keeps a lease alive for another TTL, with one read and one
// conditional write. It never touches the counter, so it meets no transaction
// but one that ends this very lease. For a waiter it is also the poll.
func (p *Pools) Heartbeat(ctx context.Context, id ID, secret string) (Grant, error) {
	if err := id.authenticate(secret); err != nil {
		return Grant{}, err
	}
	return table.Retry(ctx, func() (Grant, error) {
		lic, err := p.licenses.Get(ctx, id.LicenseID())
		if errors.Is(err, license.ErrNotFound) {
			return Grant{}, ErrRevoked
		}
		if err != nil {
			return Grant{}, err
		}
		return p.renew(ctx, lic, id)
	})
}

func (p *Pools) renew(ctx context.Context, lic license.License, id ID) (Grant, error) {
	now := p.now()
	if err := cmp.Or(lic.Writable(), lic.Usable(now)); err != nil {
		return Grant{}, err
	}
	expiry := now.Add(lic.TTL())
	// Each comparison also fails on an absent lease, so a released one cannot
	// come back uncounted.
	item, err := p.table.Update(ctx, table.Update(id.key(), table.Set(attrExpiresAt, expiry)).
		If("renewed-is-live", table.AtLeast(attrExpiresAt, oldestLive(lic, now))). // or a lapse is undone
		If("expiry-only-rises", table.Less(attrExpiresAt, expiry)).                // or a late heartbeat shortens the lease
		If("loan-is-not-renewed", table.Lacks(attrBorrowed)),                      // or a loan never ends
	)
	if refused, ok := errors.AsType[*table.RefusedError](err); ok {
		// The lease as it was found says why. If it merely runs longer already,
		// or is borrowed, that is the expiry to sign.
		if item = refused.Failed[id.key()]; item == nil {
			return Grant{}, p.whyAbsent(ctx, id)
		}
	} else if err != nil {
		return Grant{}, err
	}
	lease, err := table.Decode[Lease](item)
	if err != nil {
		return Grant{}, err
	}
	if outcome := cmp.Or(lease.GivenUp(lic), lease.endedBy(lic, now)); outcome != "" {
		return Grant{}, outcome.err()
	}
	return p.pollIfWaiting(ctx, Grant{Lease: lease, License: lic, At: now})
}

// whyAbsent says what became of a lease that a renewal did not find.
func (p *Pools) whyAbsent(ctx context.Context, id ID) error {
	switch _, err := p.findExactly(ctx, id); {
	case err == nil:
		return table.ErrStale // it has been stored since
	case errors.Is(err, ErrNotFound):
		return ErrLost // its record has expired
	default:
		return err
	}
}
