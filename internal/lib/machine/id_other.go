//go:build !darwin && !windows

package machine

import "os"

func systemID() string {
	id, _ := os.ReadFile("/etc/machine-id")
	return string(id)
}
