package manual

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	mention     = regexp.MustCompile(`\bdocs/[\w/-]+\.md`)

	repository = os.DirFS("../..")
)

// textFiles reads the files with one of some extensions, outside of what tools and builds leave behind.
func textFiles(t *testing.T, root fs.FS, extensions ...string) map[string]string {
	files := map[string]string{}
	expect.OK(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"build", "dist", "node_modules", "testdata"}, entry.Name())):
			return fs.SkipDir
		case slices.Contains(extensions, path.Ext(name)):
			text, err := fs.ReadFile(root, name)
			files[name] = string(text)
			return err
		}
		return nil
	}))
	return files
}

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(page string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

// brokenLinks leaves out links to other sites, since the tests use no network.
func brokenLinks(t *testing.T, root fs.FS) (broken []string) {
	pages := textFiles(t, root, ".md")
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		for _, found := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(pages[name], ""), -1) {
			if strings.Contains(found[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(found[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(root, target); err != nil || anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				broken = append(broken, fmt.Sprintf("%s links to %s", name, found[1]))
			}
		}
	}
	return broken
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, broken := range brokenLinks(t, repository) {
		t.Errorf("%s, which does not exist", broken)
	}
}

func TestAMissingPageOrHeadingIsFound(t *testing.T) {
	root := fstest.MapFS{
		"a.md":     {Data: []byte("# One\n[1](#one) [2](sub/b.md#with-sam-local) [3](sub/c.md) [4](sub/b.md#comment)")},
		"sub/b.md": {Data: []byte("## With `sam local`?\n```sh\n# comment\n```\n[5](../a.md) [6](#one)")},
	}
	expect.Equal(t, brokenLinks(t, root), []string{"a.md links to sub/c.md", "a.md links to sub/b.md#comment", "sub/b.md links to #one"})
}

func TestMessagesAndCommentsNamePagesThatExist(t *testing.T) {
	for name, text := range textFiles(t, repository, ".go", ".yaml", ".example", ".service", ".py") {
		for _, page := range mention.FindAllString(text, -1) {
			if _, err := fs.Stat(repository, page); err != nil {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
	}
}

func TestTheREADMEMapsEveryPage(t *testing.T) {
	pages := textFiles(t, repository, ".md")
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !strings.Contains(pages["README.md"], "]("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
	}
}
