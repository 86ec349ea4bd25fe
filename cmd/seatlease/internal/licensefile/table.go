package licensefile

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"
)

var errNotUTF8 = errors.New(`is not UTF-8; save the file as "CSV UTF-8"`)

// record is the cells of one row, without the space around them.
type record struct {
	row   int
	cells []string

	badQuote bool // in the cell that would follow these
}

func (r record) isEmpty() bool {
	return !r.badQuote && !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" })
}

// plainSpacing also replaces no-break spaces, which would make two references of what looks like one.
var plainSpacing = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ")

// findTable returns the header, which is the first row that has a cell named reference,
// and the rows below it. The separator is the one that makes such a cell.
func findTable(text string) (header record, below []record, err error) {
	if strings.ContainsRune(text, 0) {
		return header, nil, errors.New(`is not text; save the spreadsheet as "CSV UTF-8"`)
	}
	text = plainSpacing.Replace(text)
	for _, separator := range ",;\t" {
		records := split(text, separator)
		i := slices.IndexFunc(records, func(r record) bool {
			return slices.ContainsFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, "reference") })
		})
		if i >= 0 && (header.row == 0 || records[i].row < header.row) {
			header, below = records[i], records[i+1:]
		}
	}
	if header.row == 0 {
		return header, nil, errors.New("has no header: one row must name the columns, one of them reference, with commas, semicolons or tabs between them")
	}
	return header, below, nil
}

func split(text string, separator rune) (records []record) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	linesInCells := 0
	for {
		cells, err := reader.Read()
		// A stray quote spoils only its own row, which may be a title.
		fault, badQuote := errors.AsType[*csv.ParseError](err)
		var line int
		switch {
		case badQuote:
			line = fault.StartLine
		case err != nil:
			return records
		default:
			line, _ = reader.FieldPos(0)
		}
		records = append(records, record{line - linesInCells, cells, badQuote})
		for i, cell := range cells {
			linesInCells += strings.Count(cell, "\n")
			cells[i] = strings.TrimFunc(cell, isBlank)
		}
	}
}

// isBlank includes the zero-width space and the byte order mark, which come with pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

// columnLetters names a column as spreadsheets do: A to Z, and then AA.
func columnLetters(index int) string {
	letter := string(rune('A' + index%26))
	if index < 26 {
		return letter
	}
	return columnLetters(index/26-1) + letter
}
