// Package site lends part of a license to another service, and serves what was lent.
//
// Every service can do both. lend.go and grant_renewal.go are the vendor's side, and
// install.go and maintain.go the site's. It keeps two promises:
//
//  1. The vendor never lends what it has not sold. A certificate is recorded, and its
//     seats are taken from the pool, before it is signed.
//  2. One running site never exceeds its certificate, from which its terms are read.
//
// Whoever controls a site's machine can run a second copy or sign leases with its key,
// until the certificate ends. That is no easier than patching the application.
package site

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/usage"
)

// Sites is a service's dealings with its sites, and with the vendors whose site it is.
type Sites struct {
	Table    table.Table
	Licenses *license.Store
	Pools    *pool.Pools
	Access   *access.Store
	Usage    usage.Store
	Keyring  *signing.Keyring
	Now      func() time.Time
	Log      *slog.Logger
	Metrics  metrics.Recorder

	// Transport reaches the vendors. Nil means [http.DefaultTransport].
	Transport http.RoundTripper

	// Installed gets a signal, if it has room, whenever a file is installed.
	Installed chan struct{}
}

func (s *Sites) now() table.Time { return table.At(s.Now()) }
