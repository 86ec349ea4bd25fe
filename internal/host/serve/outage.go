package serve

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/seatlease/seatlease/internal/pool"
)

// extendLeases makes up for the time in which no one served the folder. Call
// noteStop once the last request has been answered.
func (f Folder) extendLeases(ctx context.Context, pools *pool.Pools, log *slog.Logger) (noteStop func()) {
	// After a crash there is no such file, and the time is zero.
	stoppedAt, _ := time.Parse(time.RFC3339Nano, f.peek(stoppedFile))
	extended, err := pools.ExtendAfterOutage(ctx, stoppedAt)
	if err != nil {
		log.Warn("the leases that were live when the service stopped could not be extended", "error", err)
		return func() {} // The outage is not over for them, so the file stays as it is.
	}
	if extended > 0 {
		log.Info("leases that were live when the service stopped have more time to renew", "leases", extended)
	}
	_ = os.Remove(f.path(stoppedFile))
	// If this fails, the next start takes the stop for a crash, which costs no holder its seat.
	return func() { _ = f.write(stoppedFile, time.Now().UTC().Format(time.RFC3339Nano)) }
}
