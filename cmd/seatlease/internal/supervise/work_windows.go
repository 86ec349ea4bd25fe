package supervise

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Only ntdll can suspend a whole process.
var (
	ntdll          = windows.NewLazySystemDLL("ntdll.dll")
	suspendProcess = ntdll.NewProc("NtSuspendProcess")
	resumeProcess  = ntdll.NewProc("NtResumeProcess")
)

func callOn(proc *windows.LazyProc, process windows.Handle) error {
	if status, _, _ := proc.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// work lists the ids of the processes in the job.
func (c *child) work() []uintptr {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [4096]uintptr
	}
	_ = windows.QueryInformationJobObject(c.job, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	return list.ids[:list.listed]
}

func (c *child) working() bool { return len(c.work()) > 0 }

// suspend looks again for processes that were started meanwhile, until it finds none.
func (c *child) suspend() {
	for again := true; again; {
		again = false
		for _, id := range c.work() {
			pid := uint32(id)
			if _, done := c.suspended[pid]; done {
				continue
			}
			if process, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, pid); err == nil {
				_ = callOn(suspendProcess, process)
				c.suspended[pid], again = process, true
			}
		}
	}
}

func (c *child) resume() {
	for _, process := range c.suspended {
		_ = callOn(resumeProcess, process)
		_ = windows.Close(process)
	}
	clear(c.suspended)
}

// terminate kills, because Windows has no way to ask a process to stop.
func (c *child) terminate() { c.kill() }

func (c *child) kill() { _ = windows.TerminateJobObject(c.job, 1) }
