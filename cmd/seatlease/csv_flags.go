package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/internal/lib/sheet"
)

// csvFlags is the flags that ask for one kind of CSV or the other.
type csvFlags struct {
	csv, spreadsheet bool
}

func (f *csvFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.csv, "csv", false, "print CSV, for scripts")
	cmd.Flags().BoolVar(&f.spreadsheet, "spreadsheet", false, "print CSV in which Excel and LibreOffice keep text as text")
}

// refuseTwoFormats is the PreRunE of a command that has these flags and --json.
func refuseTwoFormats(cmd *cobra.Command, _ []string) error {
	return cmp.Or(refuseBoth(cmd, "csv", "json"), refuseBoth(cmd, "spreadsheet", "json"), refuseBoth(cmd, "csv", "spreadsheet"))
}

// format returns the kind of CSV that was asked for, if any was.
func (f *csvFlags) format() (format sheet.Format, wanted bool) {
	if f.spreadsheet {
		return sheet.Spreadsheet, true
	}
	return sheet.CSV, f.csv
}
