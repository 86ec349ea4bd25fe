// Package supervise runs a command in place of this process, as far as anyone
// outside can tell: streams, the terminal, signals and the exit status pass through.
package supervise

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// Signals starts catching the signals that [Run] passes on. One that this
// process was told to ignore, as by nohup, stays ignored for the command too.
func Signals() <-chan os.Signal {
	signals := make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// SignalStatus is the exit status of a process that s has killed, as in a shell.
func SignalStatus(s os.Signal) int { return 128 + int(s.(syscall.Signal)) }

// Run runs cmd to its end, and returns its exit status. When ctx ends it asks
// the command to stop, and kills it after killAfter.
func Run(ctx context.Context, cmd *exec.Cmd, signals <-chan os.Signal, killAfter time.Duration) (int, error) {
	// Linux kills the command when the thread that started it ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	child, err := start(cmd)
	if err != nil {
		return 0, err
	}
	defer child.close()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	stop := ctx.Done()
	var kill <-chan time.Time
	for {
		select {
		case s := <-signals:
			child.forward(s)
		case <-stop:
			stop, kill = nil, time.After(killAfter)
			child.signal(syscall.SIGTERM)
		case <-kill:
			kill = nil
			child.signal(syscall.SIGKILL)
		case err := <-exited:
			if kill != nil {
				// A shell dies at once, while what it started may still be saving its work.
				child.waitForGroup(kill)
			}
			return exitStatus(err)
		}
	}
}

func exitStatus(err error) (int, error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return SignalStatus(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
