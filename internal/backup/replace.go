package backup

import (
	"bytes"
	"io"
	"os"

	"github.com/seatlease/seatlease/internal/lib/textfile"
)

// Replaceable reports whether an export may take the place of what is at path:
// nothing, an empty file or an earlier export, but never a store or its secrets.
func Replaceable(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return true // writing will say why, if that is more than absence
	}
	if !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), 64))
	return err == nil && (len(start) == 0 || bytes.Contains(start, []byte(`"seatlease_format"`)))
}
