package settings

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/seatlease/seatlease/internal/signing"
)

// A made-up secret may start with any of these marks, but has no space.
var comment = regexp.MustCompile(`^(#|//|;).*\s`)

// FindComment reports the first line of the signing secrets that is a comment.
// source names them. The error leaves the line's text out, since it may be a secret.
func FindComment(source, secrets string) error {
	if n := findLine(secrets, comment.MatchString); n > 0 {
		return fmt.Errorf("line %d of %s is a comment, but every line there is taken for a signing secret", n, source)
	}
	return nil
}

// FindSentence reports the first line that may be a note, though it may as well be
// a passphrase. One that stands alone must be the secret.
func FindSentence(source, secrets string) error {
	isSentence := func(line string) bool {
		return len(strings.Fields(line)) > 3 && !strings.Contains(line, ",") && !comment.MatchString(line) && !strings.HasPrefix(line, signing.Retired)
	}
	if n := findLine(secrets, isSentence); n > 0 && strings.Contains(secrets, "\n") {
		return fmt.Errorf("line %d of %s reads like a sentence, and is used as a signing secret; if it is a note, remove it", n, source)
	}
	return nil
}

// findLine returns the number of the first line that matches, or 0.
func findLine(text string, matches func(string) bool) int {
	for i, line := range strings.Split(text, "\n") {
		if matches(strings.TrimSpace(line)) {
			return i + 1
		}
	}
	return 0
}
