package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seatlease/seatlease/internal/backup"
)

// ExportPage is the service as a [backup.Source].
func (c Client) ExportPage(ctx context.Context, cursor string) (backup.ExportPage, error) {
	query := url.Values{"limit": {largestPage}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	return fetch[backup.ExportPage](ctx, c, http.MethodGet, "/v1/admin/export?"+query.Encode(), nil, "format")
}
