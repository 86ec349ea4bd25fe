package pool

import (
	"errors"
	"fmt"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Why a lease cannot be had or kept.
var (
	ErrInvalidSecret = errors.New("invalid lease secret")
	ErrNotFound      = errors.New("no such lease")
	ErrLost          = errors.New("lease lapsed or was released")
	ErrRevoked       = errors.New("lease revoked")
)

// NoSeatsError means that every seat is taken.
type NoSeatsError struct {
	Seats      int
	QueueFull  bool // and the request would have waited
	RetryAfter time.Duration
}

func (e *NoSeatsError) Error() string { return fmt.Sprintf("all %d seats are taken", e.Seats) }

// HolderLimitError means that a holder has as many leases as one may have.
type HolderLimitError struct {
	Limit      int
	RetryAfter time.Duration
}

func (e *HolderLimitError) Error() string { return fmt.Sprintf("the holder has %d leases", e.Limit) }

func hasEnded(err error) bool { return errors.Is(err, ErrLost) || errors.Is(err, ErrRevoked) }

// unlessBusy drops a transient failure of work that the next poll would do anyway.
func unlessBusy(err error) error {
	if table.Transient(err) {
		return nil
	}
	return err
}

// hideUnknown makes an unknown license look like a wrong key, to the bearer of a key.
func hideUnknown(err error) error {
	if errors.Is(err, license.ErrNotFound) {
		return license.ErrInvalidKey
	}
	return err
}
