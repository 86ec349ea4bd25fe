//go:build unix

package supervise

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// child is the command's process. On a terminal it stays in our process group, so that
// job control works. Elsewhere it gets a new group, which a watchdog can kill.
//
// One goroutine both reaps and signals, so a child's id is never used after it is freed.
type child struct {
	path      string
	args      []string
	inherited []int // descriptors above 2

	pid     int
	exit    *Exit          // nil until it has ended
	changed chan os.Signal // says when to call collect

	signals     chan os.Signal // caught, and not yet passed on
	terminal    *os.File       // nil without one
	watchdog    *helper        // leads the command's process group; nil on a terminal
	witness     *helper
	askedToStop bool // We have passed on a signal such as SIGTSTP.

	witnessDied time.Time        // when a signal to our group last killed it
	sentAlone   []syscall.Signal // the requests to end that only the command got

	// These tell the work from other processes.
	strangers map[processID]bool // our descendants from before the command started
	known     map[processID]bool // once seen to be work
	suspended map[processID]bool // stopped by us
}

func newChild(path string, args []string) *child {
	return &child{
		path: path, args: args, inherited: inheritedDescriptors(),
		changed:   make(chan os.Signal, 1),
		strangers: map[processID]bool{}, known: map[processID]bool{}, suspended: map[processID]bool{},
	}
}

func (c *child) start(signals chan os.Signal) (err error) {
	c.signals = signals
	signal.Notify(c.changed, syscall.SIGCHLD)
	c.noteStrangers()
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{}}
	dieWithParent(attr.Sys)
	adoptOrphans()

	setInheritable(c.inherited, false)
	c.witness = startWitness()
	if c.terminal, _ = os.Open("/dev/tty"); c.terminal == nil {
		if c.watchdog = startWatchdog(); c.watchdog != nil {
			attr.Sys.Setpgid, attr.Sys.Pgid = true, c.watchdog.pid
		}
	}
	setInheritable(c.inherited, true)

	catchJobSignals(signals)
	c.pid, err = syscall.ForkExec(c.path, c.args, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		// A file without "#!" is a shell script, as it is to execvp(3).
		c.pid, err = syscall.ForkExec(shell, append([]string{"sh", "--", c.path}, c.args[1:]...), attr)
	}
	if err != nil {
		return &fs.PathError{Op: "exec", Path: c.path, Err: err}
	}
	catchIgnoredSignals(signals)
	releaseDescriptors(c.inherited)
	return nil
}

// collect reaps every child that has ended, orphans included. If the command has
// stopped, it returns the signal that stopped it.
func (c *child) collect() (stoppedBy os.Signal) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return stoppedBy
		case pid != c.pid || c.exit != nil:
			c.watchdog.noteStatus(pid, status)
			c.witness.noteStatus(pid, status)
		case status.Stopped():
			stoppedBy = status.StopSignal()
		case status.Signaled():
			c.exit, stoppedBy = new(KilledBy(status.Signal())), nil
			// A launcher that dies of the signal has not passed it on, and its program
			// would work on without a seat.
			if slices.Contains(c.sentAlone, status.Signal()) {
				c.signalGroup(status.Signal())
			}
		default:
			c.exit, stoppedBy = &Exit{Status: status.ExitStatus()}, nil
		}
	}
}

// signalCommand ignores errors, since nothing can be done about a command that has
// become another user's.
func (c *child) signalCommand(s syscall.Signal) {
	if c.exit == nil {
		_ = syscall.Kill(c.pid, s)
	}
}

func (c *child) close() {
	c.watchdog.kill()
	c.witness.kill()
	if c.terminal != nil {
		c.terminal.Close()
	}
}
