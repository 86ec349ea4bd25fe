//go:build unix

package supervise

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// inheritedDescriptors lists the descriptors above 2 that this process was started
// with. Those that Go opens are closed on exec, which tells them apart.
func inheritedDescriptors() (fds []int) {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

func setInheritable(fds []int, inheritable bool) {
	flags := unix.FD_CLOEXEC
	if inheritable {
		flags = 0
	}
	for _, fd := range fds {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, flags)
	}
}

// releaseDescriptors closes our copies of the command's descriptors, so that the other
// end of a pipe notices when the command closes it. Standard error stays, for messages.
func releaseDescriptors(inherited []int) {
	for _, fd := range inherited {
		_ = unix.Close(fd)
	}
	// These two are replaced, or else the next socket would become standard output.
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		defer null.Close()
		_ = unix.Dup2(int(null.Fd()), unix.Stdin)
		_ = unix.Dup2(int(null.Fd()), unix.Stdout)
	}
}
