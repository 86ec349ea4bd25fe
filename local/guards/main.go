// Command guards shows that the tests can fail. For each guard in the code it runs
// the guard's test, which must pass, and then runs it with the guard off, when it
// must fail. With -simulation it leaves the noticing to the simulation instead.
// Run it from the repository's root.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/guard"
)

func main() {
	log.SetFlags(0)
	simulation := flag.Bool("simulation", false, "leave it to the simulation to notice, except where the docs say that it cannot")
	only := flag.String("only", "", "switch off only the guards whose name contains this")
	flag.Parse()
	if err := run(*simulation, *only); err != nil {
		log.Fatal(err)
	}
}

func run(simulation bool, only string) error {
	guards, err := findGuards(os.DirFS("."))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "guards")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tests := runner{dir: dir, binaries: map[string]string{}}

	caught, missed := 0, 0
	for _, g := range guards {
		if !strings.Contains(g.name, only) || simulation && g.stagedOnly {
			continue
		}
		check := tests.checkStaged
		if simulation {
			check = tests.checkSimulation
		}
		if by, err := check(g); err != nil {
			missed++
			fmt.Printf("MISSED  %s: %v\n", g.name, err)
		} else {
			caught++
			fmt.Printf("caught  %s: %s\n", g.name, by)
		}
	}
	fmt.Printf("%d passed, %d failed\n", caught, missed)
	if missed > 0 || caught == 0 {
		return errors.New("not every guard was shown to be needed")
	}
	return nil
}

// runner builds each package's tests once, with guards that can be switched off.
type runner struct {
	dir      string
	binaries map[string]string // by the package's folder
}

func (r runner) checkStaged(g guardInfo) (failed string, err error) {
	args := []string{"-test.run", "^" + g.test + "$", "-test.v"}
	if out, err := r.test(g.testDir, "", args...); err != nil || !strings.Contains(out, "--- PASS: "+g.test+" ") {
		return "", fmt.Errorf("%s does not pass with the guard on:\n%s", g.test, out)
	}
	return r.expectFailure(g.testDir, g.name, args...)
}

// simulatedOperations is enough for the rarest race that the simulation is said to find.
const simulatedOperations = "3000000"

// checkSimulation relies on `make soak` having just passed with every guard on.
func (r runner) checkSimulation(g guardInfo) (failed string, err error) {
	return r.expectFailure("internal/testkit/sim", g.name, "-test.run", "^TestSimulation$", "-operations", simulatedOperations)
}

var failedSubtest = regexp.MustCompile(`--- FAIL: (\S+/\S+)`)

// expectFailure needs a test itself to fail: a build that breaks proves nothing.
func (r runner) expectFailure(pkg, off string, args ...string) (failed string, err error) {
	out, _ := r.test(pkg, off, args...)
	match := failedSubtest.FindStringSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("no test failed with the guard off:\n%s", out)
	}
	return match[1], nil
}

func (r runner) test(pkg, off string, args ...string) (output string, err error) {
	if r.binaries[pkg] == "" {
		binary := filepath.Join(r.dir, fmt.Sprint(len(r.binaries), ".test"))
		if out, err := exec.Command("go", "test", "-c", "-tags", "guards", "-o", binary, "./"+pkg).CombinedOutput(); err != nil {
			return string(out), err
		}
		r.binaries[pkg] = binary
	}
	cmd := exec.Command(r.binaries[pkg], args...)
	cmd.Dir, cmd.Env = pkg, append(os.Environ(), guard.Variable+"="+off)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
