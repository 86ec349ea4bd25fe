//go:build linux

// Package c_test runs the test programs of the C library, each case against a service of its own.
package c_test

import (
	"context"
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

var programs = flag.String("programs", "", "the folder in which `make test` has built the programs")

func TestLibrary(t *testing.T) {
	if *programs == "" {
		t.Skip("this needs a C compiler: run `make test` in clients/c")
	}
	for _, name := range []string{"c_test", "cpp_test"} {
		program := filepath.Join(*programs, name)
		// Without an argument, a program lists its cases.
		cases, err := exec.Command(program).Output()
		expect.OK(t, err)
		if len(cases) == 0 {
			t.Fatalf("%s lists no cases", name)
		}
		for testCase := range strings.FieldsSeq(string(cases)) {
			t.Run(name+"/"+testCase, func(t *testing.T) {
				t.Parallel()
				run(t, program, testCase)
			})
		}
	}
}

func run(t *testing.T, path, testCase string) {
	service := apitest.New(t, tabletest.Bolt(t))
	server := httptest.NewServer(service.Handler)
	defer server.Close()
	license := service.NewLicense(2, `"entitlements":["export"]`, `"features":{"hpc":{"seats":8}}`,
		`"max_borrow_seconds":86400`, `"early_return":true`)
	service.Admin("PUT", "/licenses/"+license.ID+"/meters/renders", `{"daily_credits":10}`).Is(200)

	// The limit turns a deadlock into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	program := exec.CommandContext(ctx, path, testCase)
	program.WaitDelay = time.Second
	program.Env = append(os.Environ(), "TEST_URL="+server.URL, "TEST_KEY="+license.Key,
		"TEST_PUBLIC_KEYS="+apitest.PublicKey(t, apitest.SigningSecret), "TEST_BORROW_FILE="+filepath.Join(t.TempDir(), "loan"))
	if output, err := program.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if shown := service.Show(license); shown.Used != 0 || shown.Waiting != 0 {
		t.Errorf("the program left %d seats used and %d waiting", shown.Used, shown.Waiting)
	}
}
