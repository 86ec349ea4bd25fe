// Package textfile reads text as people's editors and shells save it: in UTF-8,
// with or without a byte order mark, or in UTF-16 with one, as Windows PowerShell
// writes it. Every file that a person may have saved is read through it.
package textfile

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r in UTF-8, without a byte order mark. Text that
// has no mark passes through byte for byte.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode is [NewReader] for text that has been read already.
func Decode(saved string) string {
	text, _ := io.ReadAll(NewReader(strings.NewReader(saved))) // Neither the reader nor the decoder can fail.
	return string(text)
}

// Read returns the text of a file.
func Read(path string) (string, error) {
	saved, err := os.ReadFile(path)
	return Decode(string(saved)), err
}
