//go:build unix

package supervise

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// child is a running command. On a terminal it stays in our process group, so that
// job control works. Elsewhere it gets a new group, so that a signal also reaches
// every process that it starts.
type child struct {
	process  *os.Process
	terminal *os.File  // nil without one
	watchdog *exec.Cmd // leads the command's process group; nil on a terminal
}

func start(cmd *exec.Cmd) (*child, error) {
	c := &child{}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	if c.terminal, _ = os.Open("/dev/tty"); c.terminal == nil {
		if c.watchdog = startWatchdog(); c.watchdog != nil {
			cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, c.watchdog.Process.Pid
		}
	}
	if err := cmd.Start(); err != nil {
		c.close()
		return nil, err
	}
	c.process = cmd.Process
	return c, nil
}

// startWatchdog starts a shell that leads a new process group. If this process dies,
// the shell's standard input closes and it kills the group. startWatchdog returns
// nil on a system without a shell.
func startWatchdog() *exec.Cmd {
	watchdog := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM USR1 USR2; read -r _; kill -KILL 0`)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		return watchdog
	}
	return nil
}

func (c *child) stopWatchdog() {
	if c.watchdog != nil {
		_ = c.watchdog.Process.Kill()
		_ = c.watchdog.Wait()
		c.watchdog = nil
	}
}

func (c *child) close() {
	c.stopWatchdog()
	if c.terminal != nil {
		c.terminal.Close()
	}
}

// signal sends s to the command and its group. It ignores errors, which only mean
// that the command has already exited.
func (c *child) signal(s syscall.Signal) {
	if c.watchdog != nil {
		_ = syscall.Kill(-c.watchdog.Process.Pid, s)
		// A command such as timeout(1) moves to a group of its own, and must then be
		// signalled directly.
		if group, _ := syscall.Getpgid(c.process.Pid); group == c.watchdog.Process.Pid {
			return
		}
	}
	_ = c.process.Signal(s)
}

// forward passes a signal on, unless the terminal has already sent it to the
// command. To many programs a second Ctrl-C means "do not clean up".
func (c *child) forward(s os.Signal) {
	if (s == syscall.SIGINT || s == syscall.SIGQUIT) && c.terminal != nil && inForeground(c.terminal) {
		return
	}
	c.signal(s.(syscall.Signal))
}

func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// waitForGroup waits for the processes that the command left behind, and kills them
// at the deadline.
func (c *child) waitForGroup(deadline <-chan time.Time) {
	if c.watchdog == nil {
		return
	}
	group := -c.watchdog.Process.Pid
	c.stopWatchdog()
	for syscall.Kill(group, 0) == nil {
		select {
		case <-deadline:
			_ = syscall.Kill(group, syscall.SIGKILL)
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// PassInterrupt ends this process by SIGINT if status is that of a Ctrl-C. Only
// then does a shell stop the script or loop that it is running.
func PassInterrupt(status int) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return
	}
	defer terminal.Close()
	if status == SignalStatus(syscall.SIGINT) && inForeground(terminal) {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // Give the signal time to arrive.
	}
}
