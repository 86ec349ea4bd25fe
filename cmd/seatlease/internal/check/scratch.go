package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/lib/code"
)

const (
	product = "seatlease-check"
	skew    = 2 * time.Second
)

// scratchLicense is known by its reference, which finds it even if the answer
// to its creation never came.
type scratchLicense struct {
	reference string
	id        string
}

// newLicense gives a step a license of its own, which no late request of an
// earlier step can disturb.
func (r *run) newLicense(ctx context.Context, seats int, ttl time.Duration) (lic api.License, err error) {
	terms := api.NewLicense{Reference: product + "-" + code.Random(12), Terms: api.Terms{
		Product:     api.Value(product),
		Seats:       api.Value(seats),
		TTLSeconds:  api.Value(int(ttl.Seconds())),
		SkewSeconds: api.Value(int(skew.Seconds())),
	}}
	mayExist := false
	err = patiently(ctx, func() (err error) {
		// An abandoned request could land after the cleanup has looked.
		lic, _, err = r.admin.CreateLicense(context.WithoutCancel(ctx), terms)
		mayExist = mayExist || err == nil || passing(err)
		return err
	})
	if mayExist {
		r.scratch = append(r.scratch, scratchLicense{terms.Reference, lic.ID})
	}
	return lic, err
}

func (r *run) audit(ctx context.Context) (string, error) {
	for _, lic := range r.scratch {
		var found api.Audit
		err := patiently(ctx, func() (err error) {
			found, err = r.admin.Audit(ctx, lic.id, api.AuditRequest{})
			return err
		})
		if err != nil {
			return "", err
		}
		if !found.Consistent {
			return "", fmt.Errorf("a counter says %d, and %d leases are stored", found.Counter, found.Leases)
		}
	}
	return "each counter equals its stored leases", nil
}

func (r *run) cleanUp(ctx context.Context) (string, error) {
	var failures []error
	for _, lic := range r.scratch {
		if err := patiently(ctx, func() error { return r.remove(ctx, lic.reference) }); err != nil {
			failures = append(failures, fmt.Errorf("the license with the reference %s may be left: %w", lic.reference, err))
		}
	}
	return "no scratch license is left", errors.Join(failures...)
}

func (r *run) remove(ctx context.Context, reference string) error {
	found, err := r.admin.Licenses(ctx, reference)
	if err != nil || len(found) == 0 {
		return err
	}
	err = r.admin.DeleteLicense(ctx, found[0].ID)
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == "not_found" {
		return nil // by an earlier try, whose answer was lost
	}
	return err
}
