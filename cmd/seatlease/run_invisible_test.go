//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

// eventually waits until something has happened that cannot be waited for directly.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// stateOf returns a process's state as ps shows it, or "" if it is gone.
func stateOf(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	state, _, _ := strings.Cut(rest, " ")
	return state
}

func hasEnded(pid int) bool {
	state := stateOf(pid)
	return state == "" || state == "Z"
}

// pid reads up to the next line of the form "pid=123".
func (w wrapper) pid() int {
	w.t.Helper()
	for {
		line, err := w.out.ReadString('\n')
		expect.OK(w.t, err)
		_, number, _ := strings.Cut(line, "pid=")
		if pid, err := strconv.Atoi(strings.TrimSpace(number)); err == nil {
			return pid
		}
	}
}

func (w wrapper) send(text string) wrapper {
	w.t.Helper()
	_, err := io.WriteString(w.stdin, text)
	expect.OK(w.t, err)
	return w
}

// onTerminal starts a program in the foreground of a new pseudo-terminal.
func (s site) onTerminal(program string, args ...string) wrapper {
	cmd := s.command(program, args...)
	terminal, err := pty.Start(cmd)
	expect.OK(s.t, err)
	s.t.Cleanup(func() { terminal.Close() })
	return wrapper{cmd, s.t, terminal, bufio.NewReader(terminal)}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	expect.OK(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	expect.OK(t, r.SetReadDeadline(time.Now().Add(patience)))
	return r, w
}

func TestAFullStandardErrorDoesNotDelayStoppingTheCommand(t *testing.T) {
	s := newSite(t)
	_, full := pipe(t)
	size, err := unix.FcntlInt(full.Fd(), unix.F_GETPIPE_SZ, 0)
	expect.OK(t, err)
	_, err = full.Write(make([]byte, size))
	expect.OK(t, err)
	cmd := s.command("seatlease", "run", "sh", "-c", "echo started; read line")
	cmd.Stderr = full
	w := s.launch(cmd).await("started")
	s.revokeAll()
	w.exits(77)
}

func TestAClosedStandardErrorDoesNotEndTheCommand(t *testing.T) {
	s := newSite(t)
	reader, closed := pipe(t)
	reader.Close()
	first := s.run("echo started; read line").await("started")
	cmd := s.command("seatlease", "run", "--wait", "sh", "-c", "echo ran; exit 3")
	cmd.Stderr = closed
	second := s.launch(cmd)
	eventually(t, "it has something to say", func() bool { return s.Show(s.lic).Waiting == 1 || hasEnded(cmd.Process.Pid) })
	first.send("\n").exits(0)
	second.exits(3, "ran")
	s.ExpectStored(s.lic, 0)
}

func TestALostSeatStopsALaunchersProgramOnATerminal(t *testing.T) {
	s := newSite(t)
	w := s.onTerminal("seatlease", "run", "--kill-after", "200ms", "sh", "-c", `sh -c 'trap "" HUP TERM; echo pid=$$; exec sleep 100 <&- >&- 2>&-'; echo done`)
	program := w.pid()
	s.revokeAll()
	w.exits(77)
	eventually(t, "the program has ended", func() bool { return hasEnded(program) })
}

func TestALostSeatStopsADaemonButNotWhatRunInherited(t *testing.T) {
	s := newSite(t)
	inherited, keepAlive := pipe(t)
	cmd := s.command("sh", "-c", `cat <&3 >/dev/null 2>&1 & echo pid=$!; exec seatlease run sh -c "$0"`,
		`(setsid sh -c 'echo pid=$$; exec sleep 100 >&- 2>&-' &); read line`)
	cmd.ExtraFiles = []*os.File{inherited}
	w := s.launch(cmd)
	bystander, daemon := w.pid(), w.pid()
	s.revokeAll()
	w.exits(77)
	eventually(t, "the daemon has ended", func() bool { return hasEnded(daemon) })
	expect.Equal(t, hasEnded(bystander), false)
	keepAlive.Close()
}

func TestASignalToRunReachesOnlyTheCommand(t *testing.T) {
	s := newSite(t)
	w := s.run(`trap 'echo checkpoint' USR1; exec 3<&0; sh -c 'echo started; read line; exit 5' <&3 & wait $!; wait $!`).await("started")
	expect.OK(t, w.Process.Signal(syscall.SIGUSR1))
	w.await("checkpoint").stdin.Close()
	w.exits(5)
}

func TestASignalToRunsGroupReachesAllThatTheCommandStarted(t *testing.T) {
	s := newSite(t)
	w := s.run(`sh -c 'trap "echo child; exit" TERM; echo started; while :; do sleep 0.1; done'; echo done`).await("started")
	expect.OK(t, syscall.Kill(-w.Process.Pid, syscall.SIGTERM))
	w.exits(143, "child")
}

func TestALauncherThatDiesOfASignalLeavesNoWorkBehind(t *testing.T) {
	s := newSite(t)
	w := s.run(`sh -c 'echo pid=$$; exec sleep 100 >/dev/null 2>&1'; echo done`)
	program := w.pid()
	expect.OK(t, w.Process.Signal(syscall.SIGTERM))
	w.exits(143)
	eventually(t, "the program has ended", func() bool { return hasEnded(program) })
}

func TestTwoQuickSignalsToRunsGroupBothReachTheCommandsChildren(t *testing.T) {
	s := newSite(t)
	for range 5 {
		w := s.run(`trap : TERM HUP; sh -c 'trap "term=1" TERM; trap "hup=1" HUP; echo started; until [ "$term$hup" = 11 ]; do sleep 0.05; done; exit 0'`).await("started")
		expect.OK(t, syscall.Kill(-w.Process.Pid, syscall.SIGTERM))
		expect.OK(t, syscall.Kill(-w.Process.Pid, syscall.SIGHUP))
		w.exits(0)
	}
}

func TestNoWorkGoesOnWhileRunIsStopped(t *testing.T) {
	s := newSite(t)
	// It needs a parent in its session, or the system drops the signal that stops it.
	w := s.launch(s.command("bash", "-c", `set -m; seatlease run -- sh -c 'echo pid=$PPID; setsid sh -c "echo pid=\$\$; exec sleep 100"; echo done' & read line`))
	run, work := w.pid(), w.pid()
	expect.OK(t, syscall.Kill(run, syscall.SIGTSTP))
	eventually(t, "both have stopped", func() bool { return stateOf(run) == "T" && stateOf(work) == "T" })
	expect.OK(t, syscall.Kill(run, syscall.SIGCONT))
	eventually(t, "the work goes on", func() bool { return stateOf(work) == "S" })
	expect.OK(t, syscall.Kill(work, syscall.SIGTERM))
	w.await("done").send("\n").exits(0)
}

func TestUncommonSignalsArePassedOn(t *testing.T) {
	s := newSite(t)
	w := s.run(`for n in 14 6 11 24 28 18 40; do trap "echo got $n" $n; done; trap 'exit 7' TERM; echo started; while :; do sleep 0.05; done`).await("started")
	for _, signal := range []syscall.Signal{14, 6, 11, 24, 28, 18, 40} {
		expect.OK(t, w.Process.Signal(signal))
		w.await(fmt.Sprint("got ", int(signal)))
	}
	expect.OK(t, w.Process.Signal(syscall.SIGTERM))
	w.exits(7)
	s.ExpectStored(s.lic, 0)
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	s := newSite(t)
	const show = "grep SigIgn /proc/self/status"
	cmd := s.command("sh", "-c", "trap '' HUP INT TSTP TTIN TTOU; "+show+"; exec seatlease run "+show)
	cmd.Stderr = t.Output()
	out := s.launch(cmd).exits(0)
	var without, with uint64
	_, err := fmt.Sscanf(out, "SigIgn: %x\nSigIgn: %x", &without, &with)
	expect.OK(t, err)
	expect.Equal(t, with, without)
}

func TestAnInterruptOnATerminalArrivesOnceWhoeverSendsIt(t *testing.T) {
	s := newSite(t)
	w := s.onTerminal("seatlease", "run", "sh", "-c",
		`n=0; trap 'n=$((n+1)); echo got $n' INT; trap 'echo flushed' USR1; trap 'exit $n' TERM; echo started; while :; do sleep 0.05; done`).await("started")
	w.send("\x03").await("got 1")
	expect.OK(t, w.Process.Signal(syscall.SIGUSR1))
	w.await("flushed")
	expect.OK(t, w.Process.Signal(syscall.SIGINT))
	w.await("got 2")
	expect.OK(t, w.Process.Signal(syscall.SIGTERM))
	w.exits(2)
}

func TestAStatusOf130IsNotTakenForAnInterrupt(t *testing.T) {
	newSite(t).onTerminal("seatlease", "run", "sh", "-c", "exit 130").exits(130)
}

func TestJobControlFollowsTheCommand(t *testing.T) {
	s := newSite(t)
	const shell = `seatlease run sh -c "$0"; echo "first $?"; fg >/dev/null; echo "second $?"; fg >/dev/null`
	w := s.onTerminal("sh", "-mc", shell, `kill -TSTP $$; echo continued; read line; exit 4`)
	w.await("first 148").await("continued").send("\x1a").await("second 148").send("\n").exits(4)
}

func TestCtrlZDoesNotStopRunUnderACommandThatCarriesOn(t *testing.T) {
	s := newSite(t)
	w := s.onTerminal("sh", "-mc", `seatlease run sh -c "$0"; exit $?`, `trap 'echo declined' TSTP; echo started; read line; read line; exit 4`)
	w.await("started").send("\x1a\n\n").exits(4)
}

func TestAMessageDoesNotStopABackgroundJobUnderTostop(t *testing.T) {
	s := newSite(t)
	w := s.onTerminal("sh", "-mc", `stty tostop; seatlease run --on-loss warn sh -c "$0" & wait $!; exit $?`,
		`trap 'exit 4' USR1; (trap '' TTOU; echo pid=$$); while :; do sleep 0.05; done`)
	command := w.pid()
	s.revokeAll()
	w.await("warning")
	expect.OK(t, syscall.Kill(command, syscall.SIGUSR1))
	w.exits(4)
}

func TestRunKeepsNoPipeOpenThatTheCommandHasClosed(t *testing.T) {
	s := newSite(t)
	extra, extraEnd := pipe(t)
	cmd := s.command("seatlease", "run", "sh", "-c", `echo pid=$$; echo extra >&4; exec <&- >&- 4>&- sleep 100`)
	cmd.Stderr, cmd.ExtraFiles = t.Output(), []*os.File{nil, extraEnd}
	w := s.launch(cmd)
	extraEnd.Close()
	command := w.pid()
	for _, output := range []io.Reader{extra, w.out} {
		_, err := io.ReadAll(output)
		expect.OK(t, err)
	}
	eventually(t, "its input is a broken pipe", func() bool { _, err := io.WriteString(w.stdin, "\n"); return err != nil })
	expect.Equal(t, hasEnded(command), false)
	expect.OK(t, w.Process.Signal(syscall.SIGTERM))
	w.exits(143)
}

func TestRunReapsOrphansAsAContainersFirstProcess(t *testing.T) {
	s := newSite(t)
	namespace := []string{"--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"}
	if err := exec.Command("unshare", append(namespace, "true")...).Run(); err != nil {
		t.Skip("no PID namespace is to be had:", err)
	}
	const script = `orphan=$(sleep 0.1 >&- & echo $!); while [ -e /proc/$orphan ]; do sleep 0.05; done; echo "reaped by $PPID"; exit 3`
	s.launch(s.command("unshare", append(namespace, "seatlease", "run", "sh", "-c", script)...)).exits(3, "reaped by 1")
}

func TestRunStartsWhatEnvWould(t *testing.T) {
	s := newSite(t)
	dir := t.TempDir()
	// Another process writes the file, since one that this process had open could still
	// be busy in a parallel test's fork.
	expect.OK(t, exec.Command("sh", "-c", `echo 'echo "ran $1"; exit 3' >"$0"; chmod +x "$0"`, filepath.Join(dir, "plain")).Run())
	s.start("run", filepath.Join(dir, "plain"), "a b").exits(3, "ran a b")

	s.env["PATH"] = os.Getenv("PATH") + ":."
	cmd := s.command("seatlease", "run", "plain", "here")
	cmd.Dir = dir
	s.launch(cmd).exits(3, "ran here")
}
