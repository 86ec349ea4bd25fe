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

// child is a running command. On a terminal it stays in our process group, so
// that job control works. Elsewhere it gets another, so that a signal reaches all
// that it starts.
type child struct {
	process  *os.Process
	terminal *os.File  // nil without one
	watchdog *exec.Cmd // leads the other group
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

// startWatchdog starts a process group that is killed if this process dies, which
// closes the pipe. It returns nil on a system without a shell.
func startWatchdog() *exec.Cmd {
	watchdog := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM USR1 USR2; read -r _; kill -KILL 0`)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		return watchdog
	}
	return nil
}

func (c *child) dismissWatchdog() {
	if c.watchdog != nil {
		_ = c.watchdog.Process.Kill()
		_ = c.watchdog.Wait()
		c.watchdog = nil
	}
}

func (c *child) close() {
	c.dismissWatchdog()
	if c.terminal != nil {
		c.terminal.Close()
	}
}

// signal fails only if the command has already gone.
func (c *child) signal(s syscall.Signal) {
	// A command such as timeout(1) moves to a group of its own.
	if c.watchdog != nil {
		_ = syscall.Kill(-c.watchdog.Process.Pid, s)
		if group, _ := syscall.Getpgid(c.process.Pid); group == c.watchdog.Process.Pid {
			return
		}
	}
	_ = c.process.Signal(s)
}

// forward leaves out what the keyboard has sent to the command already. To many
// programs a second Ctrl-C means "do not clean up".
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

// finishGroup gives what the command left behind until the deadline.
func (c *child) finishGroup(deadline <-chan time.Time) {
	if c.watchdog == nil {
		return
	}
	group := -c.watchdog.Process.Pid
	c.dismissWatchdog()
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
		time.Sleep(time.Second) // while the signal is delivered
	}
}
