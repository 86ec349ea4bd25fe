package host

import (
	"context"
	"errors"

	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/pool"
)

// Reap runs the reaper once, and logs what it did.
func (s Service) Reap(ctx context.Context) (pool.Reaped, error) {
	reaped, err := s.Pools.Reap(ctx)
	if !reaped.Unfinished {
		err = errors.Join(err, s.Usage.Summarize(ctx))
	}
	if err != nil {
		s.Log.ErrorContext(ctx, "reaper failed", "error", err)
	} else if !reaped.Unfinished {
		s.Metrics.Record(metrics.ReaperLastSuccess, "", float64(s.now().Unix()))
	}
	if reaped.Reclaimed > 0 || reaped.Unfinished {
		s.Log.InfoContext(ctx, "reaped", "licenses", reaped.Licenses, "reclaimed", reaped.Reclaimed, "unfinished", reaped.Unfinished)
	}
	return reaped, err
}
