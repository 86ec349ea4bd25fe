package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seatlease/seatlease/internal/backup"
)

// ExportPage returns one page of an export. It is a [backup.Source].
func (c Client) ExportPage(ctx context.Context, cursor string) (backup.ExportPage, error) {
	query := url.Values{"limit": {maxPageSize}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	return fetch[backup.ExportPage](ctx, c, http.MethodGet, "/v1/admin/export?"+query.Encode(), nil, "format")
}
