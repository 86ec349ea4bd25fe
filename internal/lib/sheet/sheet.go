// Package sheet writes CSV that is safe to open in a spreadsheet.
package sheet

import (
	"bytes"
	"encoding/csv"
	"strings"
)

// ContentType is that of what [CSV] returns.
const ContentType = "text/csv; charset=utf-8"

// Text returns a cell that a spreadsheet shows as it is, and never runs as a
// formula. All that users have written must pass through it.
func Text(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}

// CSV encodes rows after RFC 4180.
func CSV(rows [][]string) []byte {
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // a buffer takes everything
	return out.Bytes()
}
