// Package code writes ids, keys and secrets in Crockford's base 32, which
// survives being read aloud, retyped and pasted from a word processor.
package code

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"unicode"
)

const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// Random returns a random code. Each character carries five bits.
func Random(length int) string {
	b := make([]byte, length)
	rand.Read(b)
	return encoding.EncodeToString(b)[:length]
}

// Hash returns the start of text's SHA-256: at most 51 characters.
func Hash(length int, text string) string {
	sum := sha256.Sum256([]byte(text))
	return encoding.EncodeToString(sum[:])[:length]
}

// MAC returns the start of text's HMAC-SHA-256: at most 51 characters.
func MAC(length int, key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return encoding.EncodeToString(mac.Sum(nil))[:length]
}

// Valid reports whether text is a code of that length, as this package writes it.
func Valid(length int, text string) bool {
	return len(text) == length && strings.Trim(text, alphabet) == ""
}

// Clean undoes what people do to a code: letter case, spaces, dashes and
// invisible characters of any kind, and O, I or L in place of a digit.
func Clean(typed string) string {
	return strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf):
			return -1
		case r == 'o':
			return '0'
		case r == 'i', r == 'l':
			return '1'
		}
		return r
	}, typed)
}
