package apitest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

// Transport is a function as an [http.RoundTripper].
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip implements [http.RoundTripper].
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Deliver hands a client's request straight to a handler, so that it works
// under synctest.
func Deliver(h http.Handler, r *http.Request) *http.Response {
	w := httptest.NewRecorder()
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	}
	h.ServeHTTP(w, r)
	return w.Result()
}

// PublicKey returns the PEM of a signing secret's key.
func PublicKey(t testing.TB, secret string) string {
	t.Helper()
	pem, err := signing.NewKeyring(secret).PublicKeys().Keys[0].PEM()
	expect.OK(t, err)
	return pem
}
