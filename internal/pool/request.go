package pool

import (
	"fmt"
	"slices"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Request asks for a seat.
type Request struct {
	Key            license.Key
	IdempotencyKey string // drawn at random if empty
	Holder         string
	Product        string   // if given, the license must be for it
	TrustedKeys    []string // only to tell a retry from another request

	Wait          bool   // join the queue if no seat is free
	BorrowSeconds int    // if not zero, a lease this long that needs no heartbeat
	Machine       string // signed into a borrowed lease's tokens
}

func (r Request) check() error {
	switch {
	case r.Wait && r.BorrowSeconds != 0:
		return invalid.Field("wait", "cannot be combined with borrow_seconds: a waiter who has gone would hold the seat for the whole loan")
	case r.Machine != "" && r.BorrowSeconds == 0:
		return invalid.Field("machine", "needs borrow_seconds")
	}
	return invalid.Text("holder", r.Holder)
}

// checkAccess says why the request may not use the license at all, if it may not.
func (r Request) checkAccess(lic license.License, now table.Time) error {
	switch {
	case !r.Key.Opens(lic):
		return license.ErrInvalidKey
	case r.Product != "" && !lic.IsFor(r.Product):
		return license.ErrWrongProduct
	}
	return lic.Usable(now)
}

// checkAgainst says why the license gives no new lease to this request, if it does not.
func (r Request) checkAgainst(lic license.License, now table.Time) error {
	if err := r.checkAccess(lic, now); err != nil {
		return err
	}
	switch {
	case r.BorrowSeconds == 0:
		return nil
	case lic.MaxBorrowSeconds == 0:
		return invalid.Field("borrow_seconds", "this license does not allow borrowing")
	case r.BorrowSeconds < lic.TTLSeconds || r.BorrowSeconds > lic.MaxBorrowSeconds:
		return invalid.Field("borrow_seconds", "must be from %d to %d on this license", lic.TTLSeconds, lic.MaxBorrowSeconds)
	}
	return nil
}

// fingerprint covers all that a retry must repeat. It is part of the stored
// format, so a new field may enter it only when that field is set.
func (r Request) fingerprint() string {
	kids := slices.Sorted(slices.Values(r.TrustedKeys))
	return code.Hash(fingerprintLength, fmt.Sprintf("%x %x %x %t %d %x", r.Holder, r.Product, kids, r.Wait, r.BorrowSeconds, r.Machine))
}

// lease returns what the request would store, before it is seated or queued.
func (r Request) lease(id ID, lic license.License, now table.Time) Lease {
	lease := Lease{
		ID: id, Holder: r.Holder, Product: r.Product, Request: r.fingerprint(), KeyNumber: lic.KeyNumber, ExpiresAt: now.Add(lic.TTL()),
		HolderKey: r.holderKey(lic), Shared: lic.CountBy == license.ByHolder,
	}
	if r.BorrowSeconds != 0 {
		lease.Borrowed, lease.Machine = true, r.Machine
		// No lease is stored with less than a TTL, which sweeps rely on.
		lease.ExpiresAt = max(lease.ExpiresAt, lic.Cap(now.Add(time.Duration(r.BorrowSeconds)*time.Second)))
	}
	return lease
}

// holderKey is empty on a license that keeps no count per holder.
func (r Request) holderKey(lic license.License) string {
	if !lic.CountsHolders() {
		return ""
	}
	return HolderKey(r.Holder)
}
