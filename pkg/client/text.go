package client

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// checkUTF8 refuses text that encoding/json would silently change. It writes
// U+FFFD for every invalid byte, so two different values would arrive as one.
func checkUTF8(field, text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%w: %s must be UTF-8", ErrInvalidRequest, field)
	}
	return nil
}

// escapeInvalidUTF8 writes each invalid byte as %XX, which keeps different names apart.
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
