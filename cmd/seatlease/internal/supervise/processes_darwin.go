package supervise

import "golang.org/x/sys/unix"

func listProcesses() (all []process) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB in sys/proc.h

	entries, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, entry := range entries {
		all = append(all, process{
			processID: processID{int(entry.Proc.P_pid), entry.Proc.P_starttime.Nano()},
			parent:    int(entry.Eproc.Ppid),
			group:     int(entry.Eproc.Pgid),
			stopped:   entry.Proc.P_stat == stopped,
			ended:     entry.Proc.P_stat == zombie,
		})
	}
	return all
}
