package client

import (
	"fmt"
	"time"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/pkg/lease"
)

func (c *Client) checkBuildDate() error {
	if _, err := time.Parse(time.DateOnly, c.BuildDate); err != nil && c.BuildDate != "" {
		return fmt.Errorf("%w: Client.BuildDate is %q, and must be a date such as 2026-03-01", ErrInvalidRequest, c.BuildDate)
	}
	return nil
}

// checkMaintenance repeats the service's check against the signed date. A proxy could
// drop the build date from a checkout, and an older build could have borrowed the lease.
func (c *Client) checkMaintenance(claims lease.Claims) error {
	if certificate.CoversBuild(claims.MaintenanceUntil, c.BuildDate) {
		return nil
	}
	return fmt.Errorf("%w: it is from %s, and the license covers versions up to %s", ErrMaintenanceExpired, c.BuildDate, claims.MaintenanceUntil)
}
