package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seatlease/seatlease/internal/api"
)

const tokensPath = "/v1/admin/tokens"

// CreateToken returns a new token, with its bearer text.
func (c Client) CreateToken(ctx context.Context, req api.NewToken) (api.Token, error) {
	c.noRetry = true
	return fetch[api.Token](ctx, c, http.MethodPost, tokensPath, req, "token")
}

// Tokens returns every token but the root token.
func (c Client) Tokens(ctx context.Context) ([]api.Token, error) {
	return list(ctx, c, tokensPath, url.Values{}, "tokens", func(page api.TokenList) ([]api.Token, string) {
		return page.Tokens, page.NextCursor
	})
}

// RevokeToken deletes a token.
func (c Client) RevokeToken(ctx context.Context, id string) error {
	return c.delete(ctx, tokensPath+"/"+escapeSegment(id))
}

// Changes returns the changes to a license, newest first. With an empty id it
// returns the changes to tokens.
func (c Client) Changes(ctx context.Context, licenseID string) ([]api.Change, error) {
	path := "/v1/admin/changes"
	if licenseID != "" {
		path = licensePath(licenseID) + "/changes"
	}
	return list(ctx, c, path, url.Values{}, "changes", func(page api.ChangeList) ([]api.Change, string) {
		return page.Changes, page.NextCursor
	})
}

// RecentChanges returns the latest few changes to a license, newest first.
func (c Client) RecentChanges(ctx context.Context, licenseID string) ([]api.Change, error) {
	page, err := fetch[api.ChangeList](ctx, c, http.MethodGet, licensePath(licenseID)+"/changes", nil, "changes")
	return page.Changes, err
}
