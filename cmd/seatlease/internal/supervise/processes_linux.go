package supervise

import (
	"os"
	"strconv"
	"strings"
)

// listProcesses returns nothing if /proc is missing, or is that of another PID namespace,
// whose numbers would name the wrong processes.
func listProcesses() (all []process) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcess(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func readProcess(pid int) (p process, ok bool) {
	// These are the fields of proc_pid_stat(5), counted from the one after the name.
	const state, parent, group, threads, started = 0, 1, 2, 17, 19

	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	stat := string(data)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // The name may hold anything.
	if len(fields) <= started {
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	p.stopped = fields[state] == "T"
	// A process whose first thread has ended shows as a zombie while the others work on.
	p.ended = fields[state] == "Z" && fields[threads] == "1"
	return p, true
}
