//go:build unix

package supervise

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

// processID names one process for good, although the system reuses its pid.
type processID struct {
	pid     int
	started int64
}

// process is an entry in the system's list of processes.
type process struct {
	processID
	parent, group  int
	stopped, ended bool
}

// noteStrangers remembers the descendants that we have before the command starts. A script
// that ends in `exec seatlease run` leaves us its own, and they are not the work.
func (c *child) noteStrangers() {
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
		return
	}
	c.work()
	c.strangers, c.known = c.known, map[processID]bool{}
}

// work lists the live processes of the command and its descendants, parents first.
func (c *child) work() []process {
	all := listProcesses()
	if len(all) == 0 && c.pid > 0 && c.exit == nil {
		return []process{{processID: processID{pid: c.pid}}}
	}
	children := map[int][]process{}
	var queue []process
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
		if p.parent == os.Getpid() && !c.strangers[p.processID] {
			queue = append(queue, p)
		}
	}
	var work []process
	seen := map[int]bool{}
	walk := func() {
		for ; len(queue) > 0; queue = queue[1:] {
			if p := queue[0]; !seen[p.pid] && !c.watchdog.is(p.pid) && !c.witness.is(p.pid) {
				seen[p.pid], c.known[p.processID] = true, true
				work, queue = append(work, p), append(queue, children[p.pid]...)
			}
		}
	}
	walk()
	// Where we cannot adopt orphans, their group or an earlier look gives them away.
	for _, p := range all {
		if c.known[p.processID] || c.watchdog.is(p.group) {
			queue = append(queue, p)
		}
	}
	walk()
	return slices.DeleteFunc(work, func(p process) bool { return p.ended })
}

// working looks twice, since a process that forks and exits can slip past one look.
func (c *child) working() bool {
	for range 2 {
		if len(c.work()) > 0 {
			return true
		}
	}
	return false
}

// eachProcess calls f once for each process of the work, and looks again for any that
// were started meanwhile. f reports whether it has kept the process from starting more.
func (c *child) eachProcess(f func(process) bool) {
	done := map[processID]bool{}
	for again := true; again; {
		again = false
		for _, p := range c.work() {
			if !done[p.processID] {
				done[p.processID] = true
				again = f(p) || again
			}
		}
	}
}

// suspend stops parents first and resume continues them last, so that a shell among
// them never sees its job stop. What was already stopped is left so by both.
func (c *child) suspend() { c.suspendIf(func(process) bool { return true }) }

func (c *child) suspendIf(chosen func(process) bool) {
	c.eachProcess(func(p process) bool {
		if p.stopped || !chosen(p) || syscall.Kill(p.pid, syscall.SIGSTOP) != nil {
			return false
		}
		c.suspended[p.processID] = true
		return true
	})
	c.signalUnlisted(syscall.SIGSTOP)
}

func (c *child) resume() {
	for _, p := range slices.Backward(c.work()) {
		if c.suspended[p.processID] {
			_ = syscall.Kill(p.pid, syscall.SIGCONT)
		}
	}
	clear(c.suspended)
	c.signalUnlisted(syscall.SIGCONT)
}

// terminate looks only once, so as to spare what the work starts in order to clean up.
func (c *child) terminate() {
	work := c.work()
	for _, p := range work {
		_ = syscall.Kill(p.pid, syscall.SIGTERM)
	}
	for _, p := range slices.Backward(work) {
		if p.stopped || c.suspended[p.processID] {
			_ = syscall.Kill(p.pid, syscall.SIGCONT)
		}
	}
	c.signalUnlisted(syscall.SIGTERM)
	c.signalUnlisted(syscall.SIGCONT)
}

func (c *child) kill() {
	c.eachProcess(func(p process) bool { return syscall.Kill(p.pid, syscall.SIGKILL) == nil })
	c.signalGroup(syscall.SIGKILL)
}

// signalUnlisted falls back on the command's group where processes cannot be listed.
func (c *child) signalUnlisted(s syscall.Signal) {
	if len(c.known) == 0 {
		c.signalGroup(s)
	}
}

// signalGroup signals the command's process group, if it has one apart from ours.
func (c *child) signalGroup(s syscall.Signal) {
	if c.watchdog != nil && c.watchdog.status == nil {
		_ = syscall.Kill(-c.watchdog.pid, s)
	}
}
