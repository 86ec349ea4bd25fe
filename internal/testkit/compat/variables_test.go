package compat_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/compat"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestTheReleasedVariablesAreKept(t *testing.T) { listVariables(t).ExpectKept(t, "variables.txt") }

// variableLiteral is a whole string, so that a help text does not stand in for a variable that is no longer read.
var variableLiteral = regexp.MustCompile(`^"(SEATLEASE_[A-Z0-9_]+)"$`)

func listVariables(t *testing.T) (l compat.Listing) {
	note := func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok {
			if match := variableLiteral.FindStringSubmatch(literal.Value); match != nil && !strings.HasPrefix(match[1], "SEATLEASE_TEST_") {
				l.Add(match[1], "is named in the code")
			}
		}
		return true
	}
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testkit", entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"), strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			ast.Inspect(file, note)
		}
		return err
	}
	for _, dir := range []string{"cmd", "functions", "internal", "pkg"} {
		expect.OK(t, filepath.WalkDir(filepath.Join(repository, dir), visit))
	}

	// The code puts these names together, so only the template has them whole.
	for _, name := range regexp.MustCompile(`(?m)^ +(SEATLEASE_\w+_ARN):`).FindAllSubmatch(readTemplate(t), -1) {
		l.Add(string(name[1]), "is set by the template")
	}
	return l
}
