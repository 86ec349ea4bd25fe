package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatlease/seatlease/internal/signing"
)

var (
	commentMark     = regexp.MustCompile(`^(#|//|;)`)
	trailingComment = regexp.MustCompile(`\s(#|//)`)
)

// IsComment reports whether a secret is surely a comment. A made-up secret may
// start like one, but has no space.
func IsComment(secret string) bool {
	return commentMark.MatchString(secret) && len(strings.Fields(secret)) > 1
}

// FindComment reports the first comment among the signing secrets, which source
// names. The error leaves its text out, since that may be a secret after all.
func FindComment(source, secrets string) error {
	if line := findSecret(secrets, IsComment); line > 0 {
		return fmt.Errorf("line %d of %s has a comment, but all that is there is taken for signing secrets", line, source)
	}
	return nil
}

// FindNote reports the first secret that may be a note, though it may as well be
// a passphrase. One that stands alone must be the secret, but may end in a note.
func FindNote(source, secrets string) error {
	several := strings.ContainsAny(secrets, ",\n")
	mayBeNote := func(secret string) bool {
		if IsComment(secret) || strings.HasPrefix(secret, signing.Retired) {
			return false
		}
		return trailingComment.MatchString(secret) || several && (commentMark.MatchString(secret) || len(strings.Fields(secret)) > 3)
	}
	if line := findSecret(secrets, mayBeNote); line > 0 {
		return fmt.Errorf("line %d of %s has what may be a note, and all of it is used for signing; if it is one, remove it", line, source)
	}
	return nil
}

// findSecret returns the line of the first secret that matches, or 0.
func findSecret(secrets string, matches func(string) bool) int {
	return 1 + slices.IndexFunc(strings.Split(secrets, "\n"), func(line string) bool {
		return slices.ContainsFunc(strings.Split(line, ","), func(secret string) bool { return matches(strings.TrimSpace(secret)) })
	})
}
