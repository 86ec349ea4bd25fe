package admin

import (
	"context"
	"net/http"

	"github.com/seatlease/seatlease/internal/api"
)

// Checkout takes seats with a license's key, and returns the service's answer as it
// is. Unlike an application's client, it does not verify the token.
func (c Client) Checkout(ctx context.Context, key, idempotencyKey string, req api.CheckoutRequest) (api.Lease, error) {
	c.token, c.idempotencyKey = key, idempotencyKey
	return fetch[api.Lease](ctx, c, http.MethodPost, "/v1/leases", req, "state")
}
