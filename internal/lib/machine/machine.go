// Package machine tells one computer from another, as well as an honest one allows.
package machine

import (
	"cmp"
	"os"
	"strings"
)

// ID returns the operating system's id for this machine, or the host name where
// there is none, as in most containers.
func ID() string {
	host, _ := os.Hostname()
	return cmp.Or(strings.TrimSpace(systemID()), host)
}
