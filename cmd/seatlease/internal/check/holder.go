package check

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/pkg/client"
)

// holder is one application. Its client refuses a token that the published keys
// did not sign, or that answers another request.
type holder struct {
	client         *client.Client
	idempotencyKey string
	unanswered     bool // some checkout may have done more than its answer said
}

// holding is a holder with the lease that it was granted.
type holding struct {
	*holder
	lease client.Lease
}

func (r *run) newHolder(lic api.License, name string) *holder {
	return &holder{idempotencyKey: rand.Text(), client: &client.Client{
		URLs:       []string{r.admin.URL},
		Key:        lic.Key,
		PublicKeys: r.publicKeys,
		Product:    product,
		Holder:     name,
		HTTPClient: &http.Client{Transport: &r.stopwatch},
	}}
}

// checkout repeats one request until it is answered, so it takes one seat at most.
func (h *holder) checkout(ctx context.Context) (lease client.Lease, err error) {
	err = patiently(ctx, func() (err error) {
		lease, err = h.client.Checkout(ctx, h.idempotencyKey)
		if h.unanswered && errors.Is(err, client.ErrLeaseLost) { // granted unseen, and lapsed since
			h.idempotencyKey = rand.Text()
			lease, err = h.client.Checkout(ctx, h.idempotencyKey)
		}
		h.unanswered = h.unanswered || passing(err)
		return err
	})
	return lease, err
}
