package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

const prefix = "/tools/licenses"

// behindProxy serves the service under prefix, which it strips. Its own root is an
// empty page, and any other request outside of the prefix fails the test.
func behindProxy(t *testing.T, service http.Handler) http.Handler {
	t.Helper()
	backend := httptest.NewServer(service)
	t.Cleanup(backend.Close)
	target, err := url.Parse(backend.URL)
	expect.OK(t, err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(target)))
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && r.URL.Path != "/favicon.ico" {
			t.Errorf("the request for %s has lost the prefix", r.URL)
		}
	})
	return mux
}

func TestRedirectsKeepAProxysPrefix(t *testing.T) {
	proxy := httptest.NewServer(behindProxy(t, newServer(t).Handler))
	defer proxy.Close()
	for _, path := range []string{"", "/", "/console", "/console/"} {
		resp, err := proxy.Client().Get(proxy.URL + prefix + path)
		expect.OK(t, err)
		expect.OK(t, resp.Body.Close())
		expect.Equal(t, resp.StatusCode, http.StatusOK)
		expect.Equal(t, resp.Request.URL.Path, prefix+"/console/")
	}
}

func TestTheConsoleWorksUnderAProxysPrefix(t *testing.T) {
	s := newServer(t)
	lic := s.NewLicense(2, `"name":"Northwind"`)
	s.Seat(lic, "ada@laptop")
	b := browse(t, behindProxy(t, s.Handler))
	b.do(chromedp.Navigate(b.server.URL + prefix + "/"))
	expect.Equal(t, eval[string](b, `location.pathname`), prefix+"/console/")

	b.signIn(apitest.AdminToken)
	b.press("Northwind")
	b.sees("ada@laptop")
	b.press("Report")
	b.sees("Download CSV")
	b.press("Terms")
	b.sees("TTL (seconds)")
	b.press("Sign out")
	b.sees("Sign in")
	expect.Equal(t, eval[string](b, `location.pathname`), prefix+"/console/")
}
