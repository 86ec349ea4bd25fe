package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/pkg/client"
)

// statusPrinter tells the user why run is waiting, or that its lease has lapsed. It
// prints nothing while all is well.
type statusPrinter struct {
	cmd       *cobra.Command
	licensing *client.Client
	waits     bool

	reportedProblem bool // A recovery is announced only after a problem was.
	printedHolders  bool
}

func (p *statusPrinter) print(status client.Status) {
	switch status.State {
	case client.Waiting:
		p.printWaiting(status)
	case client.Lapsed:
		printStderr(p.cmd, "the lease has lapsed; trying to get a seat again")
		p.reportedProblem = true
	case client.Held:
		if p.reportedProblem {
			printStderr(p.cmd, "holding a seat")
		}
		// From now on, any checkout is for a lost seat, and waits.
		p.reportedProblem, p.waits = false, true
	case client.Ended:
		p.reportedProblem = true
	default:
	}
}

func (p *statusPrinter) printWaiting(status client.Status) {
	switch {
	case errors.Is(status.Err, client.ErrBusy):
		return // This is normal when many clients start at once.
	case errors.Is(status.Err, client.ErrUnavailable):
		printStderr(p.cmd, "%v; trying again", plainly(status.Err))
	case !p.waits:
		return
	default:
		if status.Position > 0 {
			printStderr(p.cmd, "waiting for a seat: position %d in the queue", status.Position)
		} else {
			printStderr(p.cmd, "waiting for a seat: %v", plainly(status.Err))
		}
		if !p.printedHolders && !errors.Is(status.Err, client.ErrHolderLimit) {
			p.printedHolders = true
			printHolders(p.cmd, p.licensing)
		}
	}
	p.reportedProblem = true
}

// plainError is an error in other words.
type plainError struct {
	error
	text string
}

func (e plainError) Error() string { return e.text }

func (e plainError) Unwrap() error { return e.error }

// The service explains these errors to those who call the API, in terms of headers and
// requests.
var explainedForTheAPI = []error{
	client.ErrNoSeats, client.ErrHolderLimit, client.ErrBusy, client.ErrInvalidKey, client.ErrRevoked, client.ErrLeaseLost,
}

// plainly replaces such an explanation in err with the client's own words.
func plainly(err error) error {
	answer, ok := errors.AsType[*client.Error](err)
	if !ok || !slices.Contains(explainedForTheAPI, answer.Unwrap()) {
		return err
	}
	return plainError{err, strings.Replace(err.Error(), answer.Error(), answer.Code+": "+answer.Unwrap().Error(), 1)}
}

const maxHoldersPrinted = 20

// printHolders lists who holds the seats. The list is optional, so it is left out if
// the service fails or is slow.
func printHolders(cmd *cobra.Command, licensing *client.Client) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	pool, err := licensing.Pool(ctx)
	if err != nil {
		return
	}
	printStderr(cmd, "%d of %d seats are in use", pool.Used, pool.Seats)
	for i, teammate := range pool.Leases {
		if i == maxHoldersPrinted {
			printStderr(cmd, "  and %d more", len(pool.Leases)-i)
			break
		}
		printStderr(cmd, "  %s, since %s", teammate.Holder, formatTime(teammate.AcquiredAt))
	}
}
