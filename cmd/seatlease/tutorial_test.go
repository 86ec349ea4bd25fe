//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

var anyBlock = regexp.MustCompile("(?s)```(sh|go|text)\n(.*?)```")

// reader plays the tutorial's reader, who waits for the output that it shows before typing on.
const reader = `
exec 3>&2 >~/output 2>&1
trap 'kill $(jobs -p) || true; wait; cat ~/output >&3' EXIT
sees() {
  for _ in $(seq 600); do grep -qF -- "$1" ~/output && return; sleep 0.1; done
  echo "never saw: $1"; exit 1
}
`

func TestTheTutorialWorks(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	expect.OK(t, err)
	checkout, err := filepath.Abs("../..")
	expect.OK(t, err)
	caches, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE", "GOROOT").Output()
	expect.OK(t, err)

	// The test's own service and command stand in for those of the first step.
	v := newVendor(t)
	_, steps, _ := strings.Cut(strings.ReplaceAll(string(page), "http://127.0.0.1:8080", v.url), "\n## 2. ")
	var script strings.Builder
	script.WriteString(reader + `export CHECKOUT=$0 GOCACHE=$1 GOMODCACHE=$2 PATH=$3/bin:$PATH` + "\n")
	for _, block := range anyBlock.FindAllStringSubmatch(steps, -1) {
		switch kind, text := block[1], block[2]; kind {
		case "sh":
			script.WriteString(text)
		case "go":
			fmt.Fprintf(&script, "cat > main.go <<'END'\n%sEND\n", text)
		case "text":
			fmt.Fprintf(&script, "while read -r line; do sees \"$line\"; done <<'END'\n%sEND\n", text)
		}
	}
	arguments := append([]string{"-ec", script.String(), checkout}, strings.Split(string(caches), "\n")...)
	_, output := v.command(0, "", "bash", arguments...)
	expect.Contains(t, output, "cy is editing", "slt_")
}
