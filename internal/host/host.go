// Package host puts the service together from its parts, and runs its reaper.
// Package serve hosts the result in one process, and package function on Lambda.
package host

import (
	"log/slog"
	"time"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/meter"
	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/usage"
)

// Config is what a service stands on.
type Config struct {
	Table      table.Table
	Keyring    *signing.Keyring // may be empty where only Release and Reap are used
	AdminToken string           // the root token; may be empty
	Log        *slog.Logger
	Now        func() time.Time // nil means time.Now
	Metrics    metrics.Recorder // nil means none
	Limits     pool.Limits      // zero outside of tests
}

// Service answers requests, and reaps when it is told to.
type Service struct {
	*api.Service
	now func() time.Time
}

// New returns a service. It does not touch the table.
func New(cfg Config) Service {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Metrics == nil {
		cfg.Metrics = metrics.Discard{}
	}
	counted := metrics.CountConflicts(cfg.Table, cfg.Metrics)
	licenses := license.NewStore(counted, cfg.Keyring.LicenseSeeds(), cfg.Now)
	pools := pool.New(counted, licenses, cfg.Now, cfg.Metrics, cfg.Limits)
	admins := access.NewStore(counted, cfg.AdminToken, cfg.Now)
	return Service{now: cfg.Now, Service: &api.Service{
		Licenses: licenses,
		Pools:    pools,
		Meters:   meter.New(counted, licenses, cfg.Now),
		Access:   admins,
		Usage:    usage.Store{Table: cfg.Table, Licenses: licenses, Pools: pools, Access: admins, Now: cfg.Now},
		Keyring:  cfg.Keyring,
		Table:    cfg.Table,
		Log:      cfg.Log,
		Metrics:  cfg.Metrics,
	}}
}
