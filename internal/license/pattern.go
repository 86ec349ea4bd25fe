package license

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// pattern matches holders' names. It is folded as they are, and has the wildcards
// below where it was written with * and ?. Neither path.Match nor a regular
// expression would do: the first gives a meaning to \ and /, which names contain,
// and the second is slow for a list of thousands of names.
type pattern []rune

const (
	anyText      rune = -1
	anyCharacter rune = -2
)

func newPattern(text string) (p pattern) {
	// The wildcards are found before folding, which can turn other characters into * or ?.
	for rest := strings.TrimSpace(text); rest != ""; {
		at := strings.IndexAny(rest, "*?")
		if at < 0 {
			return append(p, characters(fold(rest))...)
		}
		wildcard := anyText
		if rest[at] == '?' {
			wildcard = anyCharacter
		}
		p, rest = append(append(p, characters(fold(rest[:at]))...), wildcard), rest[at+1:]
	}
	return p
}

// characters joins accents to their letters, so that ? matches é.
func characters(folded string) []rune { return []rune(norm.NFC.String(folded)) }

// matches goes back only to the latest *, so it takes at most the product of the two lengths.
func (p pattern) matches(name []rune) bool {
	inPattern, inName := 0, 0
	afterStar, starCovers := -1, 0
	for inName < len(name) {
		switch more := inPattern < len(p); {
		case more && p[inPattern] == anyText:
			inPattern++
			afterStar, starCovers = inPattern, inName
		case more && (p[inPattern] == anyCharacter || p[inPattern] == name[inName]):
			inPattern, inName = inPattern+1, inName+1
		case afterStar >= 0:
			starCovers++
			inPattern, inName = afterStar, starCovers
		default:
			return false
		}
	}
	for inPattern < len(p) && p[inPattern] == anyText {
		inPattern++
	}
	return inPattern == len(p)
}
