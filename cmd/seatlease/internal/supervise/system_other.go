//go:build unix && !linux

package supervise

import (
	"os"
	"syscall"
)

func dieWithParent(*syscall.SysProcAttr) {}

func adoptOrphans() {}

func systemFatalSignals() []os.Signal { return nil }

func blockWriteSignals() {}

// canCatchJobSignal is false for the stop signals. Once Go has caught one, this process
// could no longer be stopped by it.
func canCatchJobSignal(s syscall.Signal) bool { return s == syscall.SIGCONT }

func stopSelf(s syscall.Signal) { _ = syscall.Kill(os.Getpid(), s) }
