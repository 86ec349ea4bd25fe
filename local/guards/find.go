package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// guardInfo is one guard, and what the repository says about it.
type guardInfo struct {
	name          string
	uses          int    // in the code, as If("name", …) or guard.On("name")
	test, testDir string // the function whose comment says "Guard: name"
	documented    bool
	stagedOnly    bool // the docs mark it with a dagger: the simulation does not catch it
}

const manual = "docs/protocol.md"

// findGuards returns the guards by name, or else all that is amiss with them.
func findGuards(repository fs.FS) ([]guardInfo, error) {
	f := finder{files: token.NewFileSet(), guards: map[string]*guardInfo{}}
	err := fs.WalkDir(repository, "internal", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.Contains(name, "/testdata/") {
			return err
		}
		source, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		return f.scan(name, source)
	})
	page, docErr := fs.ReadFile(repository, manual)
	if err := errors.Join(err, docErr); err != nil {
		return nil, err
	}
	for _, row := range documentedGuard.FindAllStringSubmatch(string(page), -1) {
		g := f.guard(row[1])
		g.documented, g.stagedOnly = true, row[2] != ""
	}

	var guards []guardInfo
	for _, name := range slices.Sorted(maps.Keys(f.guards)) {
		g := *f.guards[name]
		switch guards = append(guards, g); {
		case g.uses != 1:
			f.fault("the guard %q is in the code %d times, and must be once", name, g.uses)
		case g.test == "":
			f.fault("the guard %q has no test: write one, with the comment `// Guard: %s`", name, name)
		case !g.documented:
			f.fault("the guard %q is not in %s", name, manual)
		}
	}
	return guards, errors.Join(f.faults...)
}

var (
	documentedGuard = regexp.MustCompile("\\| `([a-z]+(?:-[a-z]+)+)`( †)? \\|")
	testedGuard     = regexp.MustCompile(`(?m)^Guard: (\S+)$`)
)

type finder struct {
	files  *token.FileSet
	guards map[string]*guardInfo
	faults []error
}

func (f *finder) guard(name string) *guardInfo {
	if f.guards[name] == nil {
		f.guards[name] = &guardInfo{name: name}
	}
	return f.guards[name]
}

func (f *finder) fault(format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf(format, args...))
}

func (f *finder) scan(name string, source []byte) error {
	file, err := parser.ParseFile(f.files, name, source, parser.ParseComments)
	if err != nil {
		return err
	}
	isTest := strings.HasSuffix(name, "_test.go")
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			for _, match := range testedGuard.FindAllStringSubmatch(node.Doc.Text(), -1) {
				g := f.guard(match[1])
				g.test, g.testDir = node.Name.Name, path.Dir(name)
			}
			return !isTest && node.Name.Name != "If" // which passes its name on to guard.On
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && (method.Sel.Name == "If" || method.Sel.Name == "On") {
				f.noteUse(node)
			}
		}
		return true
	})
	return nil
}

func (f *finder) noteUse(call *ast.CallExpr) {
	literal, ok := call.Args[0].(*ast.BasicLit)
	if !ok || len(call.Args) > 2 {
		f.fault("%s: each condition needs a name of its own, written out", f.files.Position(call.Pos()))
		return
	}
	name, _ := strconv.Unquote(literal.Value) // it compiles, so it is a string
	f.guard(name).uses++
}
