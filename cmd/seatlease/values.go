package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// parseText refuses what JSON would silently turn into replacement characters.
func parseText(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("must be UTF-8")
	}
	return text, nil
}

// parseNonBlank refuses blank text, so that a script with an unset variable fails
// instead of getting the default.
func parseNonBlank(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("must not be empty")
	}
	return parseText(text)
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 0 {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return count, nil
}

var (
	bareSeconds = regexp.MustCompile(`^[0-9.]+$`)
	leadingDays = regexp.MustCompile(`^([0-9]{1,6})d(.*)$`)
)

// parseDuration reads Go's durations, days and bare seconds.
func parseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if bareSeconds.MatchString(text) {
		text += "s"
	} else if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // six digits at most
		text = fmt.Sprintf("%dh%s", days*24, parts[2])
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("must be a duration such as 90s, 3m, 2h or 1d, or a number of seconds")
	}
	return duration, nil
}

func parseSeconds(text string) (int, error) {
	duration, err := parseDuration(text)
	if duration%time.Second != 0 {
		return 0, errors.New("must be a whole number of seconds")
	}
	return int(duration / time.Second), err
}

var (
	yearFirst = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	yearLast  = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}$`)
)

// parseEnd reads when something ends. A date includes the whole of that day in UTC.
func parseEnd(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	switch {
	case yearLast.MatchString(text):
		return time.Time{}, errors.New("day and month could be either way round; write YYYY-MM-DD, such as 2027-01-31")
	case yearFirst.MatchString(text):
		day, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return time.Time{}, errors.New("there is no such day; the order is YYYY-MM-DD")
		}
		return day.Add(24*time.Hour - time.Second), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}, errors.New("must be a date such as 2027-01-31, or a time with its zone such as 2027-01-31T17:00:00Z")
	}
	return moment.UTC(), nil
}

func parseChoice[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		var names []string
		for _, choice := range choices {
			if text == string(choice) {
				return choice, nil
			}
			names = append(names, string(choice))
		}
		return "", errors.New("must be " + strings.Join(names, " or "))
	}
}
