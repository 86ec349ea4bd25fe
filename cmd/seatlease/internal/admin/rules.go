package admin

import (
	"context"
	"net/http"

	"github.com/seatlease/seatlease/internal/api"
)

// Rules returns a license's rules.
func (c Client) Rules(ctx context.Context, licenseID string) (api.Rules, error) {
	return fetch[api.Rules](ctx, c, http.MethodGet, licensePath(licenseID)+"/rules", nil, "groups")
}

// SetRules replaces a license's rules, and returns them as they are stored.
func (c Client) SetRules(ctx context.Context, licenseID string, rules api.Rules) (api.Rules, error) {
	return fetch[api.Rules](ctx, c, http.MethodPut, licensePath(licenseID)+"/rules", rules, "groups")
}
