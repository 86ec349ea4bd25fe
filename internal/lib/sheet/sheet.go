// Package sheet writes CSV that is safe to open in a spreadsheet.
package sheet

import (
	"bytes"
	"encoding/csv"
	"strings"
)

// ContentType is that of what [Format.Encode] returns.
const ContentType = "text/csv; charset=utf-8"

// Format is a kind of CSV. Its values are those of the API's format parameter.
type Format string

const (
	// CSV is for scripts. It changes only text that starts like a formula.
	CSV Format = "csv"

	// Spreadsheet is for opening in Excel or LibreOffice, which would take CSV for
	// the system's encoding, 007 for a number and 3/4 for a date.
	Spreadsheet Format = "spreadsheet"
)

const (
	byteOrderMark = "\ufeff"

	// textMark is a zero-width space. No number, date or formula starts with one.
	// Quotes do not make a cell text, and an apostrophe would be shown.
	textMark = "\u200b"
)

// markAfterSeparators marks each place where a spreadsheet may start a new cell.
// One whose list separator is not the comma ignores our quotes, because to it they
// are in the middle of a cell.
var markAfterSeparators = strings.NewReplacer(";", ";"+textMark, "\t", "\t"+textMark, "\n", "\n"+textMark, "\r", "\r"+textMark)

// Text returns the cell for some text. All that users have written must pass
// through it.
func (f Format) Text(text string) string {
	switch {
	case f == Spreadsheet && text != "":
		return textMark + markAfterSeparators.Replace(text)
	case strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0:
		return "'" + text
	}
	return text
}

// Encode writes a heading and rows after RFC 4180. Without a heading, the result
// continues a file that has been started.
func (f Format) Encode(heading []string, rows [][]string) []byte {
	var out bytes.Buffer
	if heading != nil {
		rows = append([][]string{heading}, rows...)
		if f == Spreadsheet {
			out.WriteString(byteOrderMark)
		}
	}
	if f == Spreadsheet {
		writeQuotingText(&out, rows)
	} else {
		_ = csv.NewWriter(&out).WriteAll(rows) // Writing to a buffer cannot fail.
	}
	return out.Bytes()
}

// writeQuotingText quotes all of users' text, which encoding/csv cannot be told to
// do. LibreOffice may split at semicolons as well as commas, and would otherwise
// move the rest of a row into the wrong columns.
func writeQuotingText(out *bytes.Buffer, rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				out.WriteByte(',')
			}
			if strings.HasPrefix(cell, textMark) || strings.ContainsAny(cell, ",\"\r\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			out.WriteString(cell)
		}
		out.WriteByte('\n')
	}
}
