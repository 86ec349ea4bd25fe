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
	return cmp.Or(SystemID(), host)
}

// SystemID returns the operating system's id for this machine, or "" where there is none.
func SystemID() string { return strings.TrimSpace(systemID()) }
