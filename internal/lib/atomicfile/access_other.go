//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// copyAccess does nothing, since on Windows a new file takes its access from its folder.
func copyAccess(*os.File, fs.FileInfo) error { return nil }
