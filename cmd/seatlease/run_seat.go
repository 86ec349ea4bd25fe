package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/supervise"
	"github.com/seatlease/seatlease/internal/lib/jitter"
	"github.com/seatlease/seatlease/pkg/client"
)

// The values of --on-loss.
const (
	onLossStop  = "stop"
	onLossPause = "pause"
	onLossWarn  = "warn"
)

// seatKeeper holds a seat for a job, and does what --on-loss says when it is lost.
type seatKeeper struct {
	cmd       *cobra.Command
	licensing *client.Client
	job       *supervise.Job
	onLoss    string

	seat        *client.Seat // the latest
	warnedOfEnd bool
}

// keep returns why the job must stop, or nil if ctx ends first or it may run on
// without a seat.
func (k *seatKeeper) keep(ctx context.Context) error {
	for {
		cause := k.awaitLoss(ctx)
		if cause == nil {
			return nil
		}
		switch {
		case k.onLoss == onLossWarn:
			printStderr(k.cmd, "warning: the seat is lost, and the command runs on without one: %s", briefly(cause))
			if errors.Is(cause, client.ErrRevoked) || !k.keepAsking(ctx) {
				return nil
			}
		case k.onLoss == onLossPause && k.worthWaiting(cause):
			k.job.Pause()
			printStderr(k.cmd, "the seat is lost, and the command is paused until there is another: %s", briefly(cause))
			if err := k.waitForSeat(ctx); err != nil {
				return err
			}
			k.job.Resume()
			printStderr(k.cmd, "the command continues")
		default:
			return cause
		}
	}
}

// briefly leaves out the last failed request, which says little to someone whose job goes on.
func briefly(loss error) error {
	if errors.Is(loss, client.ErrLapsed) {
		return errors.New("its lease was not renewed in time")
	}
	return plainly(loss)
}

// awaitLoss returns why the seat was lost, or nil if ctx ends first.
func (k *seatKeeper) awaitLoss(ctx context.Context) error {
	for {
		k.warnOfLicenseEnd()
		select {
		case <-k.seat.Context().Done():
			return context.Cause(k.seat.Context())
		case <-ctx.Done():
			return nil
		case <-time.After(time.Minute):
		}
	}
}

// worthWaiting tells a loss that waiting can cure from a refusal. A borrowed lease that
// has run out can be replaced if there is a service to ask.
func (k *seatKeeper) worthWaiting(cause error) bool {
	if k.seat.Lease().Claims.Borrowed {
		return k.licensing.Key != "" && len(k.licensing.URLs) > 0
	}
	return errors.Is(cause, client.ErrLapsed) || atCapacity(cause)
}

func atCapacity(err error) bool {
	return errors.Is(err, client.ErrNoSeats) || errors.Is(err, client.ErrHolderLimit)
}

// waitForSeat replaces the lost seat. It fails only on a refusal, or when ctx ends.
func (k *seatKeeper) waitForSeat(ctx context.Context) error {
	_ = k.seat.Close() // If the release fails, the lease lapses by itself.
	if err := k.checkLostLease(ctx); err != nil {
		return err
	}
	seat, err := k.licensing.Wait(ctx)
	if err == nil {
		k.seat = seat
	}
	return err
}

// checkLostLease asks about a lease that lapsed without a word from the service, which
// may have revoked it meanwhile. It waits for an answer, as the next checkout would.
func (k *seatKeeper) checkLostLease(ctx context.Context) error {
	if !errors.Is(context.Cause(k.seat.Context()), client.ErrLapsed) {
		return nil
	}
	for pause, silent := time.Second, 0; ; pause = min(2*pause, 10*time.Second) {
		lease, err := k.licensing.Heartbeat(ctx, k.seat.Lease())
		switch {
		case err == nil:
			// The service still counts it, and the job would wait behind its own lease.
			_ = k.licensing.Release(ctx, lease)
			return nil
		case siteStopped(err):
			return nil // Another address may have a seat.
		case errors.Is(err, client.ErrRevoked), errors.Is(err, client.ErrSuspended), errors.Is(err, client.ErrExpired),
			errors.Is(err, client.ErrFeatureNotLicensed), errors.Is(err, client.ErrMaintenanceExpired):
			return err
		case !errors.Is(err, client.ErrUnavailable):
			return nil
		case k.anotherServiceAnswers(ctx):
			// The lease's own service may be gone for good, and the job must not wait for it.
			if silent++; silent == maxSilentChecks {
				return nil
			}
		}
		if err := jitter.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// maxSilentChecks is how often the lost lease's service may fail while an address answers.
// Once is too few, because that service may have come back between the two requests.
const maxSilentChecks = 2

func (k *seatKeeper) anotherServiceAnswers(ctx context.Context) bool {
	if len(k.licensing.URLs) == 1 {
		return false
	}
	_, err := k.licensing.Pool(ctx)
	return err == nil
}

// keepAsking reports whether it got a seat. It outlasts refusals other than a
// revocation, since a license can be renewed or reinstated.
func (k *seatKeeper) keepAsking(ctx context.Context) bool {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		if err := k.waitForSeat(ctx); err == nil || errors.Is(err, client.ErrRevoked) {
			return err == nil
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

const licenseEndNotice = 14 * 24 * time.Hour

func (k *seatKeeper) warnOfLicenseEnd() {
	claims := k.seat.Lease().Claims
	what, seconds := "the license", claims.LicenseExpiresAt
	if first := claims.FeaturesExpireAt; first != 0 && (seconds == 0 || first < seconds) {
		what, seconds = "a feature that the command uses", first
	}
	if end := time.Unix(seconds, 0); seconds != 0 && !k.warnedOfEnd && time.Until(end) <= licenseEndNotice {
		k.warnedOfEnd = true
		printStderr(k.cmd, "warning: %s ends at %s", what, formatTime(end))
	}
}

func (k *seatKeeper) release() {
	if err := k.seat.Close(); err != nil && errors.Is(context.Cause(k.seat.Context()), client.ErrClosed) {
		printStderr(k.cmd, "the seat was not released, and comes free when its lease lapses: %s", plainly(err))
	}
}
