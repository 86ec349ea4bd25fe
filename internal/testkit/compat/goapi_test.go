package compat_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/compat"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

const repository = "../../.."

func TestTheReleasedGoNamesAreKept(t *testing.T) { listGoNames(t).ExpectKept(t, "go.txt") }

// listGoNames reads the compiler's own account of each package in pkg.
func listGoNames(t *testing.T) (l compat.Listing) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./pkg/...")
	list.Dir, list.Stderr = repository, t.Output()
	out, err := list.Output()
	expect.OK(t, err)
	for line := range strings.Lines(string(out)) {
		path, compiled, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(compiled) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		expect.OK(t, err)
		l.Add(pkg.Name(), "package %s", path)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				listObject(&l, pkg.Name()+"."+name, pkg.Scope().Lookup(name))
			}
		}
	}
	return l
}

func listObject(l *compat.Listing, name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.Add(name, "const %s = %s", typeText(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.Add(name, "var %s", typeText(object.Type()))
	case *types.Func:
		l.Add(name, "%s", typeText(object.Type()))
	case *types.TypeName:
		listType(l, name, object.Type())
	}
}

func listType(l *compat.Listing, name string, typ types.Type) {
	if types.Comparable(typ) {
		l.Add(name, "is comparable")
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		l.Add(name, "type struct")
		for i := range underlying.NumFields() {
			listField(l, name, underlying.Field(i), reflect.StructTag(underlying.Tag(i)))
		}
	case *types.Interface:
		l.Add(name, "type interface")
		// Whoever implements the interface must have each method, so a new one is a break.
		for method := range underlying.Methods() {
			l.Add(name, "requires the method %s", method.Name())
		}
	default:
		l.Add(name, "type %s", typeText(underlying))
	}
	for receiver, methods := range map[string]*types.MethodSet{
		"value":   types.NewMethodSet(typ),
		"pointer": types.NewMethodSet(types.NewPointer(typ)),
	} {
		for method := range methods.Methods() {
			if method.Obj().Exported() {
				l.Add(name+"."+method.Obj().Name(), "method of the %s, %s", receiver, typeText(method.Type()))
			}
		}
	}
}

func listField(l *compat.Listing, owner string, field *types.Var, tag reflect.StructTag) {
	if !field.Exported() {
		return
	}
	name := owner + "." + field.Name()
	l.Add(name, "field %s", typeText(field.Type()))
	if field.Embedded() {
		l.Add(name, "is embedded")
	}
	if key, _, _ := strings.Cut(tag.Get("json"), ","); key != "" {
		l.Add(name, "is %q in JSON", key)
	}
}

func typeText(typ types.Type) string {
	return types.TypeString(withoutNames(typ), (*types.Package).Name)
}

// withoutNames drops the names of a function's parameters and results, which no caller depends on.
func withoutNames(typ types.Type) types.Type {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return typ
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var unnamed []*types.Var
		for v := range tuple.Variables() {
			unnamed = append(unnamed, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
		}
		return types.NewTuple(unnamed...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
