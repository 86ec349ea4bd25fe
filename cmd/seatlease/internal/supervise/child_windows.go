package supervise

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

var forwarded = []os.Signal{os.Interrupt, syscall.SIGTERM}

type child struct {
	process *os.Process
}

func start(cmd *exec.Cmd) (*child, error) {
	err := cmd.Start()
	return &child{cmd.Process}, err
}

func (*child) close() {}

func (*child) waitForGroup(<-chan time.Time) {}

// PassInterrupt does nothing, because no shell on Windows needs it.
func PassInterrupt(int) {}

// signal kills, because Windows has no way to ask a process to stop.
func (c *child) signal(syscall.Signal) { _ = c.process.Kill() }

// forward does nothing: the console sends its events to the command itself.
func (*child) forward(os.Signal) {}
