// Package etag keeps one administrator from undoing the work of another. Whoever
// reads something gets its tag, and can make a write depend on that tag.
package etag

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/code"
)

// ErrChanged refuses a write whose [Condition] does not hold.
var ErrChanged = errors.New("changed since it was read")

const length = 16

// Of returns the tag of a value, in quotes as HTTP has it. It follows from the
// content, so that a change to something else refuses no one.
func Of[T any](value T) string {
	content, _ := json.Marshal(value) // Numbers and strings cannot fail.
	return `"` + code.Hash(length, string(content)) + `"`
}

// Condition is the headers If-Match and If-None-Match. The zero value always holds.
type Condition struct {
	IfMatch, IfNoneMatch string
}

// Check is [ErrChanged] unless the condition holds for what has that tag. The tag
// is empty for something that does not exist.
func (c Condition) Check(tag string) error {
	if c.IfMatch != "" && !names(c.IfMatch, tag) || names(c.IfNoneMatch, tag) {
		return ErrChanged
	}
	return nil
}

// names reports whether a header's list has the tag. A proxy that compresses marks
// a tag as weak, and a shell takes its quotes away, so neither counts.
func names(header, tag string) bool {
	return tag != "" && slices.ContainsFunc(strings.Split(header, ","), func(listed string) bool {
		listed = strings.TrimPrefix(strings.TrimSpace(listed), "W/")
		return listed == "*" || strings.Trim(listed, `"`) == strings.Trim(tag, `"`)
	})
}
