package supervise

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// adoptOrphans keeps a process among our descendants when its parent exits.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func systemFatalSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGXFSZ, syscall.SIGIO, syscall.SIGPWR}
	// Go reserves the real-time signals below these for the C library.
	for s := syscall.Signal(35); s <= 64; s++ {
		signals = append(signals, s)
	}
	return signals
}

// blockWriteSignals keeps this goroutine's writes from raising signals that would reach
// the command: for a file that is too large, or a terminal set to `stty tostop`.
func blockWriteSignals() {
	runtime.LockOSThread()
	var set unix.Sigset_t
	set.Val[0] = 1<<(syscall.SIGXFSZ-1) | 1<<(syscall.SIGTTOU-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil)
}

// action has room for the kernel's struct sigaction, and is SIG_DFL when zero. Package
// signal can neither tell that a stop signal is ignored nor stop catching one.
type action struct {
	handler uintptr
	_       [4]uint64
}

func sigaction(s syscall.Signal, set, old *action) bool {
	const sigsetSize = 8
	_, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), sigsetSize, 0, 0)
	return errno == 0
}

// canCatchJobSignal is false for a signal that is ignored, which the command must inherit.
func canCatchJobSignal(s syscall.Signal) bool {
	const ignore = 1 // SIG_IGN
	var current action
	return sigaction(s, nil, &current) && current.handler != ignore
}

// stopSelf stops this process by s, and returns when it is continued. The caller must be
// locked to its thread.
func stopSelf(s syscall.Signal) {
	var caught action
	if sigaction(s, &action{}, &caught) {
		defer sigaction(s, &caught, nil)
	}
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
}
