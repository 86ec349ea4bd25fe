package gateway_test

import (
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/seatlease/seatlease/internal/api/gateway"
	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func newEvent(method, path, query, bearer string, body []byte) gateway.Request {
	event := gateway.Request{
		RawPath: path, RawQueryString: query, Headers: map[string]string{"authorization": "Bearer " + bearer}, Body: string(body),
	}
	if !utf8.Valid(body) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	event.RequestContext.HTTP.Method = method
	return event
}

// addRequests writes LICENSE, KEY, LEASE, SECRET and ADMIN for what is new in each run.
func addRequests(f *testing.F) {
	for _, r := range []struct{ method, path, query, bearer, body string }{
		{"POST", "/v1/leases", "", "KEY", `{"holder":"ada","product":"editor","nonce":"n","kids":["k"]}`},
		{"POST", "/v1/leases", "", "KEY", "{\"holder\":\"\xff\"}"},
		{"POST", "/v1/leases/LEASE/heartbeat", "", "SECRET", `{"nonce":"n"}`},
		{"DELETE", "/v1/leases/50%?#", "", "SECRET", ""},
		{"GET", "/v1/pool", "limit=1&cursor=LEASE", "KEY", ""},
		{"GET", "/v1/admin/licenses", "cursor=LICENSE.0&limit=%ff", "ADMIN", ""},
		{"GET", "/v1/admin/licenses", "reference=a;b%", "ADMIN", ""},
		{"POST", "/v1/admin/licenses", "", "ADMIN", `{"product":"p","seats":1,"reference":"r","metadata":{"a":"b"}}`},
		{"PATCH", "/v1/admin/licenses/LICENSE", "", "ADMIN", `{"seats":2,"expires_at":"2999-01-01T00:00:00Z","entitlements":["e"]}`},
		{"POST", "/v1/admin/licenses/LICENSE/audit", "", "ADMIN", `{"repair":true}`},
		{"GET", "/v1//../readyz", "a=b", "", ""},
		{"OPTIONS", "", "", "", ""},
	} {
		f.Add(r.method, r.path, r.query, r.bearer, []byte(r.body))
	}
}

func FuzzAnEventReachesTheHandlerUnchanged(f *testing.F) {
	addRequests(f)
	f.Fuzz(func(t *testing.T, method, path, query, bearer string, body []byte) {
		var got []string
		_, err := gateway.Adapt(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			read, err := io.ReadAll(r.Body)
			expect.OK(t, err)
			expect.Equal(t, r.ContentLength, int64(len(body)))
			got = []string{r.Method, r.URL.Path, r.URL.RawQuery, r.Header.Get("Authorization"), string(read)}
		}))(t.Context(), newEvent(method, path, query, bearer, body))
		expect.OK(t, err)
		expect.Equal(t, got, []string{method, path, query, "Bearer " + bearer, string(body)})
	})
}

func FuzzNoEventMakesTheServiceFail(f *testing.F) {
	s := apitest.New(f, tabletest.Bolt(f), func(cfg *host.Config) { cfg.Log = slog.New(slog.DiscardHandler) })
	lic := s.NewLicense(3)
	lease := s.Seat(lic, "ada")
	fill := strings.NewReplacer("LICENSE", lic.ID, "KEY", lic.Key, "LEASE", lease.ID, "SECRET", lease.Secret, "ADMIN", apitest.AdminToken).Replace
	addRequests(f)
	f.Fuzz(func(t *testing.T, method, path, query, bearer string, body []byte) {
		if !utf8.ValidString(method + " " + path + " " + query + " " + bearer) {
			t.Skip("an event is JSON, so only its body can be other than UTF-8")
		}
		s.Store.Calls() // or they pile up
		response, err := gateway.Adapt(s.Handler)(t.Context(), newEvent(method, fill(path), fill(query), fill(bearer), body))
		expect.OK(t, err)
		// Lambda would mangle a body that is not UTF-8.
		if response.StatusCode >= http.StatusInternalServerError || !utf8.ValidString(response.Body) {
			t.Fatalf("got %d %q", response.StatusCode, response.Body)
		}
	})
}
