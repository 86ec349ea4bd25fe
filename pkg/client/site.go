package client

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/pkg/lease"
)

var errCertificateEnded = errors.New("its site's certificate ended")

// checkCertificate refuses a token from a site whose certificate ended long ago. The site
// would have stopped by itself, unless its clock was set back.
func (c *Client) checkCertificate(claims lease.Claims) error {
	end, now := time.Unix(claims.SiteExpiresAt, 0), c.clock.wallNow()
	if claims.SiteExpiresAt == 0 || now.Sub(end) <= certificate.ClockTolerance {
		return nil
	}
	return fmt.Errorf("%w: %w at %s, and this machine's clock says %s; correct the clock, or tell the administrator of the site %q",
		lease.ErrInvalidToken, errCertificateEnded, end.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339), claims.Site)
}

// unverifiedSiteExpiry returns when the certificate in a token ends, or 0 if it has none.
func unverifiedSiteExpiry(token string) int64 {
	encoded, _, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	var header map[string]any
	if err != nil || json.Unmarshal(text, &header) != nil {
		return 0
	}
	jws, _ := header[certificate.HeaderField].(string)
	site, err := certificate.ReadUnverified(jws)
	if err != nil {
		return 0
	}
	return site.EndsAt
}

// siteStopped reports whether err is from a site whose certificate gives no service.
func siteStopped(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Site != "" && errors.Is(err, ErrExpired)
}
