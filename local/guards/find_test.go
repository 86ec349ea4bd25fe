package main

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestEveryGuardHasATestAndIsDocumented(t *testing.T) {
	_, err := findGuards(os.DirFS("../.."))
	expect.OK(t, err)
}

func TestAConditionWithoutANameOrATestIsFoundOut(t *testing.T) {
	_, err := findGuards(fstest.MapFS{
		"internal/a/a.go": {Data: []byte(`package a
func f() {
	op.If("no-test", c).If("no-docs", c).If("used-twice", c).If(computed, c).If("two-conditions", c, d)
	_ = guard.On("used-twice")
}`)},
		"internal/a/a_test.go": {Data: []byte("package a\n// Guard: no-docs\nfunc TestF() {}")},
		manual:                 {Data: []byte("| `no-test` | … |\n| `long-gone` † | … |")},
	})
	expect.Contains(t, fmt.Sprint(err), `"no-test" has no test`, `"no-docs" is not in`, `"used-twice" is in the code 2 times`,
		`"long-gone" is in the code 0 times`, "a.go:3:2: each condition needs a name")
}
