package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seatlease/seatlease/internal/api"
)

func meterPath(licenseID, name string) string {
	return licensePath(licenseID) + "/meters/" + escapeSegment(name)
}

// Meters returns every meter of a license.
func (c Client) Meters(ctx context.Context, licenseID string) ([]api.Meter, error) {
	return list(ctx, c, licensePath(licenseID)+"/meters", url.Values{}, "meters", func(page api.MeterList) ([]api.Meter, string) {
		return page.Meters, page.NextCursor
	})
}

// Meter returns a meter.
func (c Client) Meter(ctx context.Context, licenseID, name string) (api.Meter, error) {
	return fetch[api.Meter](ctx, c, http.MethodGet, meterPath(licenseID, name), nil, "balance")
}

// CreateMeter creates a meter, unless the license has one of that name.
func (c Client) CreateMeter(ctx context.Context, licenseID, name string, plan api.Plan) (api.Meter, error) {
	c.resend, c.header = true, map[string]string{"If-None-Match": "*"}
	return fetch[api.Meter](ctx, c, http.MethodPut, meterPath(licenseID, name), plan, "balance")
}

// ReplacePlan replaces the plan that has the tag.
func (c Client) ReplacePlan(ctx context.Context, licenseID, name, tag string, plan api.Plan) (api.Meter, error) {
	return fetch[api.Meter](ctx, c.ifMatch(tag), http.MethodPut, meterPath(licenseID, name), plan, "balance")
}

// RenewMeter adds a period's credits. If the reference has been counted already,
// it returns that entry, and added is false.
func (c Client) RenewMeter(ctx context.Context, licenseID, name string, req api.RenewalRequest) (entry api.LedgerEntry, added bool, err error) {
	got, err := c.call(ctx, http.MethodPost, meterPath(licenseID, name)+"/renewals", req)
	if err != nil {
		return entry, false, err
	}
	entry, err = decode[api.LedgerEntry](got, "entry")
	return entry, got.status == http.StatusCreated, err
}

// LedgerPage returns the page of a ledger at a cursor, which is empty for the first.
func (c Client) LedgerPage(ctx context.Context, licenseID, name, cursor string) (api.Ledger, error) {
	query := url.Values{"limit": {maxPageSize}, "cursor": {cursor}}
	return fetch[api.Ledger](ctx, c, http.MethodGet, meterPath(licenseID, name)+"/ledger?"+query.Encode(), nil, "entries")
}
