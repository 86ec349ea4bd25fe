// Command guards shows that the tests can fail. It removes each guard of the
// protocol in turn, through the compiler's overlay and never in the work tree,
// and expects the guard's test to notice, or with -simulation the simulation.
// Run it from the repository's root.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	log.SetFlags(0)
	simulation := flag.Bool("simulation", false, "leave it to the simulation to notice")
	only := flag.String("only", "", "remove only the guards whose name contains this")
	flag.Parse()
	missed := 0
	for _, g := range guards {
		if !strings.Contains(g.name, *only) {
			continue
		}
		if by, err := g.check(*simulation); err != nil {
			missed++
			fmt.Printf("MISSED  %s: %v\n", g.name, err)
		} else {
			fmt.Printf("caught  %s: %s\n", g.name, by)
		}
	}
	if missed > 0 {
		log.Fatalf("%d of %d guards can be removed unnoticed", missed, len(guards))
	}
}

// check returns the name of the test that failed.
func (g guard) check(simulation bool) (string, error) {
	dir, err := os.MkdirTemp("", "guards")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := g.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	tests := []string{"./internal/" + path.Dir(g.removal[0].file), "-run", "^" + g.test + "$"}
	if simulation {
		tests = []string{"./internal/testkit/sim", "-run", "^TestSimulation$", "-operations", "3000000"}
	}
	out, _ := exec.Command("go", append([]string{"test", "-overlay", overlay, "-vet=off", "-failfast"}, tests...)...).CombinedOutput()
	// A test itself must fail: a build that breaks proves nothing.
	failed := failedSubtest.FindSubmatch(out)
	if failed == nil {
		return "", fmt.Errorf("no test failed:\n%s", out)
	}
	return string(failed[1]), nil
}

var failedSubtest = regexp.MustCompile(`--- FAIL: (\S+/\S+)`)

func (g guard) writeOverlay(dir string) (string, error) {
	replace := map[string]string{}
	for _, e := range g.removal {
		original, edited := filepath.Join("internal", e.file), filepath.Join(dir, path.Base(e.file))
		if _, copied := replace[original]; !copied {
			replace[original] = original
		}
		source, err := os.ReadFile(replace[original])
		if err != nil {
			return "", err
		}
		if strings.Count(string(source), e.old) != 1 {
			return "", fmt.Errorf("%s does not hold %q exactly once", original, e.old)
		}
		if err := os.WriteFile(edited, []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600); err != nil {
			return "", err
		}
		replace[original] = edited
	}
	file := filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	return file, errors.Join(err, os.WriteFile(file, overlay, 0o600))
}
