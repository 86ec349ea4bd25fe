package rulesfile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the root of the only document, or nil if there is none.
func (f *File) parseYAML(text string) (*yaml.Node, error) {
	roots, err := parseDocuments(text)
	switch {
	case err != nil:
		return nil, f.syntaxError(text, err)
	case len(roots) > 1:
		return nil, f.errorAt(placeOf(roots[1]), "this is a second document; put all rules in one, without --- between them")
	case len(roots) == 1:
		return roots[0], nil
	}
	return nil, nil
}

// parseDocuments returns the roots of the documents that are not empty.
func parseDocuments(text string) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			roots = append(roots, root)
		}
	}
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	quotedText    = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	leadingStar   = regexp.MustCompile(`(^|[\s\[{,])\*`)
	leadingTab    = regexp.MustCompile(`^ *\t`)
)

// syntaxError finds the first line by which the text fails in this way. The line that
// the library reports is often that of the enclosing block, or is missing.
func (f *File) syntaxError(text string, cause error) error {
	lines := slices.Collect(strings.Lines(text))
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == cause.Error()
	})
	return f.errorAt(place{line: index + 1}, "%s%s", libraryPrefix.ReplaceAllString(cause.Error(), ""), hintFor(lines[index], text))
}

func hintFor(line, text string) string {
	switch unquoted := quotedText.ReplaceAllString(line, ""); {
	case leadingStar.MatchString(unquoted):
		return `; put quotes around what starts with *, as in "*@build"`
	case leadingTab.MatchString(unquoted):
		return "; indent YAML with spaces, not tabs"
	case strings.Contains(text, "\u00a0"):
		return "; the file has a no-break space, which YAML does not take for a space"
	case strings.ContainsAny(unquoted, "?@"):
		return `; a pattern may need quotes, as in "build-??"`
	}
	return ""
}
