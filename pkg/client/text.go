package client

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// escapeInvalidUTF8 writes each invalid byte as %XX. encoding/json would write
// U+FFFD for all of them, so that two different values would arrive as one.
func escapeInvalidUTF8(text string) string {
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", text[0])
		} else {
			escaped.WriteRune(r)
		}
		text = text[size:]
	}
	return escaped.String()
}
