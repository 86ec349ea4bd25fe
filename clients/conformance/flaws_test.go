//go:build unix

package conformance

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

// flaws breaks the Go client in the ways in which a port might be wrong. Each names the
// scenario that must catch it, and what that says.
var flaws = map[string]struct {
	scenario, complaint string
	change              func(*client.Client)
}{
	"verifies no signature": {"tokens are judged as the vectors say", "a stranger's key: got ok", func(c *client.Client) {
		c.PublicKeys, c.SkipVerify = "", true
	}},
	"takes any product": {"tokens are judged as the vectors say", "another product: got ok", func(c *client.Client) { c.Product = "" }},
	"sends no build date": {"each refusal has its own error", "want error [kind=maintenance_expired]", func(c *client.Client) {
		c.BuildDate = ""
	}},
	"has no grace period": {"a stopped process wakes to find its seat taken", "did not end with no_seats", func(c *client.Client) { c.Grace = -time.Second }},
	"draws a new idempotency key for each try": {"lost answers take no second seat", "one acquire took 3 seats", intercept(func(r *http.Request) (*http.Response, error) {
		r.Header.Set("Idempotency-Key", rand.Text())
		return http.DefaultTransport.RoundTrip(r)
	})},
	"never releases": {"closing releases and the process exits", "the seat is still used", intercept(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			return &http.Response{StatusCode: http.StatusNoContent, Header: http.Header{"Seatlease-Service": {"vendor"}}, Body: http.NoBody}, nil
		}
		return http.DefaultTransport.RoundTrip(r)
	})},
	"ignores Retry-After": {"Retry-After is obeyed", "it came back in", rewriteAnswers(func(answer *http.Response) {
		answer.Header.Del("Retry-After")
	})},
	"acts on the status alone": {"a proxy's 403 is a passing failure", "license_suspended", rewriteAnswers(func(answer *http.Response) {
		if answer.StatusCode == http.StatusForbidden {
			answer.Body = io.NopCloser(strings.NewReader(`{"status":403,"code":"license_suspended","request_id":"r"}`))
		}
	})},
	"believes any service": {"a seat moves from a silent site only after its deadline", "while its lease still ran", rewriteAnswers(func(answer *http.Response) {
		answer.Header.Set("Seatlease-Service", "the same")
	})},
	"trusts any authority": {"an unknown authority is not trusted", "want error [kind=unavailable]", func(c *client.Client) {
		c.HTTPClient = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	}},
}

func intercept(transport apitest.Transport) func(*client.Client) {
	return func(c *client.Client) { c.HTTPClient = &http.Client{Transport: transport} }
}

func rewriteAnswers(rewrite func(*http.Response)) func(*client.Client) {
	return intercept(func(r *http.Request) (*http.Response, error) {
		answer, err := http.DefaultTransport.RoundTrip(r)
		if err == nil {
			rewrite(answer)
		}
		return answer, err
	})
}

func TestTheSuiteFailsABrokenClient(t *testing.T) {
	runTogether(t, slices.Sorted(maps.Keys(flaws)), func(t *testing.T, name string) {
		scenario := regexp.QuoteMeta(strings.ReplaceAll(flaws[name].scenario, " ", "_"))
		suite := exec.Command(os.Args[0], "-test.run", "^TestConformance$/^"+scenario+"$")
		suite.Env = append(os.Environ(), goDriverVariable+"="+name)
		output, _ := suite.CombinedOutput() // The output says whether it failed.
		expect.Contains(t, string(output), "--- FAIL: TestConformance/", flaws[name].complaint)
	})
}
