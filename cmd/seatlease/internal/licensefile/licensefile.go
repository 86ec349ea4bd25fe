// Package licensefile reads licenses from CSV, as a spreadsheet saves it.
//
// A header names the columns after the API's fields, and each row below it is a
// license. An empty cell leaves its term out. Whatever could be read in two ways is
// refused, with its row and column.
package licensefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/lib/textfile"
)

const maxFileBytes = 32 << 20

// File is the licenses of a spreadsheet.
type File struct {
	Rows  []Row
	Notes []string // the keys of its metadata columns, in order and in lower case

	// HasByteOrderMark suggests that it is from Excel, which needs one to read UTF-8.
	HasByteOrderMark bool

	columns []column
}

// Row is the terms that one row gives. Its metadata has only the notes that it sets.
type Row struct {
	Number int // as a spreadsheet shows it
	api.NewLicense
}

// Fault is something wrong with a cell, or with a whole row if Column is empty.
type Fault struct {
	Row    int
	Column string // its letter and name
	Reason string
}

func (f Fault) Error() string {
	if f.Column == "" {
		return fmt.Sprintf("row %d: %s", f.Row, f.Reason)
	}
	return fmt.Sprintf("row %d, column %s: %s", f.Row, f.Column, f.Reason)
}

// Read returns the rows that are right, and the faults of all others. The error is
// for a file in which no row can be told.
func Read(saved io.Reader) (*File, []Fault, error) {
	buffered := bufio.NewReader(saved)
	file := &File{HasByteOrderMark: startsWithMark(buffered)}
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(buffered), maxFileBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(text) > maxFileBytes {
		return nil, nil, errors.New("is larger than 32 MiB; split it")
	}
	header, records, err := findTable(string(text))
	if err != nil {
		return nil, nil, err
	}
	faults := file.readHeader(header)
	if len(faults) > 0 {
		return file, faults, nil
	}
	limits := newLimits()
	firstRows := map[string]int{}
	for _, rec := range records {
		if rec.isEmpty() || slices.Equal(rec.cells, header.cells) { // Joining two files repeats the header.
			continue
		}
		row, wrong := file.readRow(rec)
		if first, repeated := firstRows[row.Reference]; repeated {
			wrong = append(wrong, file.FaultIn(row, "reference", fmt.Sprintf("%q is in row %d too", row.Reference, first)))
		} else if row.Reference != "" {
			firstRows[row.Reference] = row.Number
		}
		if len(wrong) == 0 {
			wrong = limits.check(file, row)
		}
		if faults = append(faults, wrong...); len(wrong) == 0 {
			file.Rows = append(file.Rows, row)
		}
	}
	return file, faults, nil
}

func startsWithMark(saved *bufio.Reader) bool {
	start, _ := saved.Peek(len("\ufeff")) // The next read meets the same error.
	return slices.ContainsFunc([]string{"\ufeff", "\xff\xfe", "\xfe\xff"}, func(mark string) bool {
		return strings.HasPrefix(string(start), mark)
	})
}

// FaultIn returns a fault in the cell of a row that has the API's field of that name.
func (f *File) FaultIn(row Row, field, reason string) Fault {
	if i := slices.IndexFunc(f.columns, func(c column) bool { return c.name == field }); i >= 0 {
		return Fault{row.Number, f.label(i), reason}
	}
	return Fault{Row: row.Number, Reason: field + " " + reason}
}

func (f *File) label(index int) string {
	if index >= len(f.columns) || f.columns[index].name == "" {
		return columnLetters(index)
	}
	return fmt.Sprintf("%s (%s)", columnLetters(index), f.columns[index].name)
}

const badQuote = `has a stray quote; put the whole cell in quotes, and write "" for each one inside it`

func (f *File) readHeader(header record) (faults []Fault) {
	if header.badQuote {
		return []Fault{{header.row, columnLetters(len(header.cells)), badQuote}}
	}
	for i, heading := range header.cells {
		col, err := columnNamed(heading)
		if err == nil && heading != "" && slices.ContainsFunc(f.columns, func(c column) bool { return c.name == col.name }) {
			err = fmt.Errorf("%s is in the header twice", col.name)
		}
		if err != nil {
			faults = append(faults, Fault{header.row, columnLetters(i), err.Error()})
		}
		if key, isNote := strings.CutPrefix(col.name, notePrefix); isNote {
			f.Notes = append(f.Notes, key)
		}
		f.columns = append(f.columns, col)
	}
	return faults
}

func (f *File) readRow(rec record) (row Row, faults []Fault) {
	if row.Number = rec.row; rec.badQuote {
		return row, []Fault{{rec.row, f.label(len(rec.cells)), badQuote}}
	}
	for i, cell := range rec.cells {
		var err error
		switch {
		case cell == "":
		case !utf8.ValidString(cell):
			err = errNotUTF8
		case i >= len(f.columns) || f.columns[i].read == nil:
			err = fmt.Errorf("%.80q has no heading above it; text that has the separator in it needs quotes", cell)
		default:
			if err = f.columns[i].read(&row.NewLicense, cell); err != nil {
				err = fmt.Errorf("%.80q %w", cell, err)
			}
		}
		if err != nil {
			faults = append(faults, Fault{rec.row, f.label(i), err.Error()})
		}
	}
	if row.Reference == "" && len(faults) == 0 {
		faults = append(faults, f.FaultIn(row, "reference", "is empty, and every license needs one"))
	}
	return row, faults
}
