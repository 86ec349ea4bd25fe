package licensefile

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// dateLayouts are those in which spreadsheets save a date. A cell is accepted only if all
// layouts that fit it agree, so 31/01/2027 is a date and 01/02/2027 is not.
var dateLayouts = []string{"2006 1 2", "2 1 2006", "1 2 2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}

var (
	// A spreadsheet adds midnight to a date whose format has a time.
	midnight      = regexp.MustCompile(`[ T](00?:00(:00(\.0+)?)?|12:00(:00)? AM)$`)
	dateSeparator = regexp.MustCompile(`[-/., ]+`)
)

func parseDay(cell string) (day time.Time, err error) {
	spaced := dateSeparator.ReplaceAllString(midnight.ReplaceAllString(cell, ""), " ")
	found := false
	for _, layout := range dateLayouts {
		reading, err := time.Parse(layout, spaced)
		if err != nil {
			continue
		}
		if found && !reading.Equal(day) {
			return day, errors.New("could have its day and month either way round; write YYYY-MM-DD")
		}
		day, found = reading, true
	}
	if !found {
		return day, errors.New("is not a date with a year of four digits; write YYYY-MM-DD, or never")
	}
	return day, checkYear(day)
}

func checkYear(t time.Time) error {
	if year := t.UTC().Year(); year < 1970 || year > 9999 {
		return errors.New("is not in the years 1970 to 9999")
	}
	return nil
}

func parseDate(cell string) (string, error) {
	day, err := parseDay(cell)
	return day.Format(time.DateOnly), err
}

// parseExpiry takes no duration, since applying the file again would then extend every license.
func parseExpiry(cell string) (time.Time, error) {
	if moment, err := time.Parse(time.RFC3339, strings.Replace(cell, " ", "T", 1)); err == nil {
		return moment.UTC(), checkYear(moment)
	}
	if strings.Contains(midnight.ReplaceAllString(cell, ""), ":") {
		return time.Time{}, errors.New("is not a time with its zone; write 2027-01-31T17:00:00Z, or only the date")
	}
	day, err := parseDay(cell)
	return day.Add(24*time.Hour - time.Second), err
}
