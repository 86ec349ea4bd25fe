package serve

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/seatlease/seatlease/internal/pool"
)

// extendLeases makes up for the time in which no one served the folder, and then
// keeps track of how long it is served. Call stop after the last request.
func (f Folder) extendLeases(ctx context.Context, pools *pool.Pools, log *slog.Logger) (stop func()) {
	stoppedAt, _ := time.Parse(time.RFC3339Nano, f.peek(servedUntilFile)) // It is zero if there is no record.
	extended, err := pools.ExtendAfterOutage(ctx, stoppedAt)
	if err != nil {
		log.Warn("the leases that were live when the service stopped could not be extended", "error", err)
		return func() {} // The outage is not over for them, so the record stays as it is.
	}
	if extended > 0 {
		log.Info("leases that were live when the service stopped have more time to renew", "leases", extended)
	}

	f.noteServed()
	stopped := make(chan struct{})
	var noting sync.WaitGroup
	noting.Go(func() {
		// A crash gives no notice, so the record is always nearly up to date.
		for tick := time.Tick(pool.StopTimeError); ; {
			select {
			case <-tick:
				f.noteServed()
			case <-stopped:
				f.noteServed()
				return
			}
		}
	})
	return func() {
		close(stopped)
		noting.Wait()
	}
}

// noteServed neither waits for the disk nor minds a failure. A record that is lost
// or too old only makes the next start more generous.
func (f Folder) noteServed() {
	_ = os.WriteFile(f.path(servedUntilFile), []byte(time.Now().UTC().Format(time.RFC3339Nano)+"\n"), 0o600)
}
