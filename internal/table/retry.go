package table

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatlease/seatlease/internal/lib/jitter"
)

// More eager retries than these would throttle a license's partition, and fail
// the heartbeats of those who already hold its seats.
const (
	busyTries    = 3
	firstBackoff = 50 * time.Millisecond
	busyWindow   = time.Second

	// A stale attempt means that somebody made progress, so the next one
	// starts at once.
	staleTries = 16
)

// Retry repeats an attempt that ends in [ErrBusy] or [ErrStale], and gives up
// with ErrBusy. An attempt must do its own reading, and must cope with finding
// that an earlier one's write was applied after all.
func Retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	var firstBusy time.Time
	busy, stale := 0, 0
	for {
		value, err := attempt()
		switch {
		case errors.Is(err, ErrBusy):
			if busy++; busy == 1 {
				firstBusy = time.Now()
			}
			if busy == busyTries || time.Since(firstBusy) > busyWindow {
				return value, err
			}
			if jitter.Sleep(ctx, firstBackoff<<(busy-1)) != nil {
				return value, err
			}
		case errors.Is(err, ErrStale):
			stale++
			if stale == staleTries {
				return value, fmt.Errorf("%w: lost %d races in a row", ErrBusy, stale)
			}
		default:
			return value, err
		}
	}
}

// Do is [Retry] for an attempt without a result.
func Do(ctx context.Context, attempt func() error) error {
	_, err := Retry(ctx, func() (struct{}, error) { return struct{}{}, attempt() })
	return err
}

// Steps calls step until it is done. Each step is a [Retry] of its own, so work
// that gets somewhere does not use up the tries that are meant for lost races.
func Steps(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := Retry(ctx, step); done || err != nil {
			return err
		}
	}
}

// Transient reports whether another try may do better than one that ended in err.
func Transient(err error) bool { return errors.Is(err, ErrBusy) || errors.Is(err, ErrStale) }

// RetryWrite repeats one write while the store is busy, and returns a refusal as it
// is. It is for a write that took much reading to prepare.
func RetryWrite(ctx context.Context, write func() error) error {
	refusal, err := Retry(ctx, func() (*RefusedError, error) {
		err := write()
		if refusal, ok := errors.AsType[*RefusedError](err); ok {
			return refusal, nil
		}
		return nil, err
	})
	if refusal != nil {
		return refusal
	}
	return err
}

// Save is [Table.Write] under [RetryWrite], for ops that are safe to apply twice.
func Save(ctx context.Context, t Table, ops ...Op) error {
	return RetryWrite(ctx, func() error { return t.Write(ctx, ops...) })
}
