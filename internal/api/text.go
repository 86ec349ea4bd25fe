package api

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/seatlease/seatlease/internal/lib/invalid"
)

// checkBodyText refuses what encoding/json would silently decode as U+FFFD.
// Two different references or holders would otherwise become the same one.
func checkBodyText(body []byte) error {
	if !utf8.Valid(body) {
		return errors.New("must be UTF-8")
	}
	if at := indexLoneSurrogate(body); at >= 0 {
		return fmt.Errorf(`has a lone surrogate at byte %d: an escape from \ud800 to \udfff is valid only as half of a pair`, at+1)
	}
	return nil
}

const unicodeEscapeLength = len(`\u0000`)

// indexLoneSurrogate returns the index of the first escaped surrogate that is not
// part of a pair, or -1. JSON has backslashes only in strings, so it need not
// parse the body, and one without escapes costs a single search.
func indexLoneSurrogate(body []byte) int {
	for at := 0; at < len(body); {
		distance := bytes.IndexByte(body[at:], '\\')
		if distance < 0 {
			break
		}
		at += distance
		switch first := unicodeEscape(body[at:]); {
		case !utf16.IsSurrogate(first):
			at += 2 // Skip the escaped character too, since it may be a backslash.
		case utf16.DecodeRune(first, unicodeEscape(body[at+unicodeEscapeLength:])) == unicode.ReplacementChar:
			return at
		default:
			at += 2 * unicodeEscapeLength
		}
	}
	return -1
}

// unicodeEscape returns the value of the \uXXXX that text starts with, or 0 if there is none.
func unicodeEscape(text []byte) rune {
	if len(text) < unicodeEscapeLength || !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	value, _ := strconv.ParseUint(string(text[2:unicodeEscapeLength]), 16, 16)
	return rune(value)
}

// checkURL refuses a path or query that would not reach the store as it was sent.
// net/url drops a malformed parameter, and with it a filter, and DynamoDB's
// protocol turns invalid UTF-8 into U+FFFD, which may match another item.
func checkURL(u *url.URL) error {
	if notUTF8(u.Path) {
		return invalid.Field("path", "must be UTF-8")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return invalid.Field("query", "is not URL-encoded")
	}
	for name, values := range query {
		if notUTF8(name) {
			return invalid.Field("query", "must be UTF-8")
		}
		if slices.ContainsFunc(values, notUTF8) {
			return invalid.Field(name, "must be UTF-8")
		}
	}
	return nil
}

func notUTF8(text string) bool { return !utf8.ValidString(text) }
