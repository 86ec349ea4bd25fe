package license

import (
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/code"
)

// Lengths in characters of five bits.
const (
	idLength        = 14
	keySecretLength = 26
	saltLength      = 26
	keyHashLength   = 40
	keyGroupLength  = 5
)

// Key is a license key in its one clean spelling: the license's id, then 130
// secret bits. It is a struct so that a stray %v or log attribute cannot spell it.
type Key struct {
	text *string
}

// ParseKey reads a key however it was typed or pasted.
func ParseKey(typed string) (Key, error) {
	text := code.Clean(typed)
	if !code.Valid(idLength+keySecretLength, text) {
		return Key{}, ErrInvalidKey
	}
	return Key{&text}, nil
}

// ParseID reads a license id however it was typed or pasted.
func ParseID(typed string) (string, error) {
	id := code.Clean(typed)
	if !code.Valid(idLength, id) {
		return "", ErrNotFound
	}
	return id, nil
}

func deriveKey(seed []byte, l License) Key {
	return Key{new(l.ID + code.MAC(keySecretLength, seed, l.ID+l.KeySalt))}
}

// LicenseID returns the license that the key claims to open.
func (k Key) LicenseID() string { return (*k.text)[:idLength] }

// Reveal spells the key for people: capitals, in groups of five.
func (k Key) Reveal() string {
	var groups []string
	for group := range slices.Chunk([]byte(strings.ToUpper(*k.text)), keyGroupLength) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, "-")
}

// MAC returns a code that only a holder of the key can work out from text.
func (k Key) MAC(length int, text string) string { return code.MAC(length, []byte(*k.text), text) }

func (k Key) hash() string { return code.Hash(keyHashLength, *k.text) }

// Opens reports whether k is the current key of a license that still exists.
func (k Key) Opens(l License) bool {
	return !l.Deleted && subtle.ConstantTimeCompare([]byte(k.hash()), []byte(l.KeyHash)) == 1
}
