package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/supervise"
	"github.com/seatlease/seatlease/pkg/client"
)

type runOptions struct {
	clientFlags
	onLoss                        string
	wait                          bool
	waitTimeout, grace, killAfter time.Duration
}

func runCommand() *cobra.Command {
	opts := runOptions{grace: 30 * time.Second, killAfter: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Hold a seat while a command runs",
		Long: `Hold a seat while a command runs. SEATLEASE_KEY holds the license key.

It exits with the command's status; 75 when no seat is to be had; 77 when the
license is refused or the lease revoked; 69 when the service cannot be reached.`,
		Example: `  seatlease run -- make test
  seatlease run --wait --wait-timeout 30m --holder "ci job $JOB" -- ./simulate
  seatlease run --public-key seatlease.pem --on-loss warn -- python render.py`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("COMMAND is missing")
			}
			opts.wait = opts.wait || opts.waitTimeout > 0
			err := opts.run(cmd, exec.Command(args[0], args[1:]...))
			if exit, ok := errors.AsType[*exitError](err); ok {
				supervise.PassInterrupt(exit.status)
			}
			return err
		},
		ValidArgsFunction: completeFile,
	}
	opts.addFlags(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&opts.wait, "wait", false, "queue for a seat if all are taken")
	flags.Func("wait-timeout", "wait, but no longer than this `DURATION`", into(&opts.waitTimeout, parseDuration))
	flags.Func("on-loss", "when the seat is lost, `stop|warn` (default stop)", into(&opts.onLoss, parseChoice("stop", "warn")))
	flags.Func("grace", "how long a lapsed seat may try to get a lease again (`DURATION`, default 30s)", into(&opts.grace, parseDuration))
	flags.Func("kill-after", "the `DURATION` between SIGTERM and SIGKILL (default 10s)", into(&opts.killAfter, parseDuration))
	must(cmd.RegisterFlagCompletionFunc("on-loss", cobra.FixedCompletions([]string{"stop", "warn"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (o runOptions) run(cmd *cobra.Command, command *exec.Cmd) error {
	licensing, err := o.client()
	if err != nil {
		return err
	}
	if licensing.URLs, err = o.addresses(); err != nil {
		// A borrowed lease needs no address, so a missing one is fine. A malformed one is
		// still an error.
		if _, statErr := os.Stat(licensing.BorrowFile); statErr != nil || errors.As(err, new(usageError)) {
			return err
		}
	}
	if _, err := exec.LookPath(command.Args[0]); err != nil {
		return cannotRun(err) // Fail now, and not after waiting for a seat.
	}
	if licensing.Grace = o.grace; o.grace == 0 {
		licensing.Grace = -1
	}
	licensing.OnChange = (&statusPrinter{cmd: cmd, licensing: licensing, waits: o.wait}).print

	signals := supervise.Signals()
	seat, err := o.acquire(cmd, licensing, signals)
	defer func() {
		if err := seat.Close(); err != nil && errors.Is(context.Cause(seat.Context()), client.ErrClosed) {
			printStderr(cmd, "the seat was not released, and comes free when its lease lapses: %v", err)
		}
	}()
	if err != nil {
		return err
	}

	mustStop, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	defer context.AfterFunc(seat.Context(), func() {
		if cause := context.Cause(seat.Context()); o.onLoss == "warn" {
			printStderr(cmd, "warning: the seat is lost, and the command runs on without one: %v", cause)
		} else {
			printStderr(cmd, "the seat is lost; stopping the command")
			stop(cause)
		}
	})()
	status, err := supervise.Run(mustStop, command, signals, o.killAfter)
	switch {
	case err != nil:
		return cannotRun(err)
	case mustStop.Err() != nil:
		return withExitStatus(context.Cause(mustStop))
	}
	return &exitError{status: status}
}

// acquire gets a seat unless a signal comes first. If both happen at once, it
// returns the seat with the error, and the caller must close it.
func (o runOptions) acquire(cmd *cobra.Command, licensing *client.Client, signals <-chan os.Signal) (seat *client.Seat, err error) {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	get := licensing.Acquire
	if o.wait {
		get = licensing.Wait
	}
	if o.waitTimeout > 0 {
		var stopTimer context.CancelFunc
		ctx, stopTimer = context.WithTimeout(ctx, o.waitTimeout)
		defer stopTimer()
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		seat, err = get(ctx)
	}()
	select {
	case s := <-signals:
		cancel()
		<-done
		return seat, &exitError{status: supervise.SignalStatus(s)}
	case <-done:
	}
	switch {
	case err == nil:
		return seat, nil
	case errors.Is(err, client.ErrNoSeats) && o.wait:
		err = fmt.Errorf("%w, still after %v", client.ErrNoSeats, o.waitTimeout)
	case errors.Is(err, client.ErrNoSeats):
		printHolders(cmd, licensing)
		err = fmt.Errorf("%w; --wait waits for one", client.ErrNoSeats)
	}
	return nil, withExitStatus(err)
}

// cannotRun gives err the exit status that a shell would: 127 if the command was not
// found, and otherwise 126.
func cannotRun(err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &exitError{127, err}
	}
	return &exitError{126, err}
}
