// Package invalid describes input that is refused, in words for whoever sent it.
package invalid

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Error is a fault in one field of a request.
type Error struct {
	Field, Reason string
}

func (e *Error) Error() string { return e.Field + ": " + e.Reason }

// Field returns an [Error].
func Field(field, format string, args ...any) error {
	return &Error{field, fmt.Sprintf(format, args...)}
}

// Text checks a name that people will read: one line, in any script. It may
// be empty, but not blank.
func Text(field, text string) error {
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return Field(field, "must not contain control characters")
	case text != "" && strings.TrimSpace(text) == "":
		return Field(field, "must not be blank")
	}
	return nil
}

// ErrCursor refuses a cursor that did not come from the list it was sent to.
var ErrCursor = Field("cursor", "must be the next_cursor of the previous page")

// ErrRepeatedKey refuses a request that reuses the idempotency key of a different one.
var ErrRepeatedKey = errors.New("idempotency key was used for a different request")
