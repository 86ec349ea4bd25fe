//go:build unix && !linux && !darwin

package supervise

func listProcesses() []process { return nil }
