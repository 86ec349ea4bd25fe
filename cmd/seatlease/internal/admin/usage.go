package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seatlease/seatlease/internal/usage"
)

// Usage returns a license's usage report. from and to are dates, times or empty.
func (c Client) Usage(ctx context.Context, licenseID, from, to string) (usage.Report, error) {
	query := url.Values{"from": {from}, "to": {to}}
	return fetch[usage.Report](ctx, c, http.MethodGet, licensePath(licenseID)+"/usage?"+query.Encode(), nil, "peak")
}
