package client_test

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
	"github.com/seatlease/seatlease/pkg/client"
)

func toHTTPS(r *http.Request) (*http.Response, error) {
	return answering(308, "", "Location", "https://"+r.URL.Host+r.URL.RequestURI())(r)
}

func TestARedirectToHTTPSIsNamedAndNotRetried(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spoil(toHTTPS)
		_, acquireErr := w.client().Acquire(t.Context())
		_, chargeErr := w.client().Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1})
		for _, err := range []error{acquireErr, chargeErr} {
			expect.Error(t, err, client.ErrUnavailable)
			expect.Contains(t, err.Error(), "redirects to https://primary;")
		}
		expect.Equal(t, len(w.sent()), 2)
	})
}

func TestARedirectToASignInPageIsNamedAndRetried(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spoil(answering(302, "", "Location", "https://portal/sign-in?session=private"))
		_, err := w.client().Acquire(t.Context())
		expect.Error(t, err, client.ErrUnavailable)
		expect.Contains(t, err.Error(), "redirects to https://portal/sign-in;")
		expect.Equal(t, len(w.sent()) > 2, true)
	})
}

func TestAHeldSeatOutlastsARedirect(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		seat := w.acquire(w.client())
		w.spoil(toHTTPS)
		time.Sleep(ttl + time.Second)
		w.spoil(nil)
		time.Sleep(grace)
		expect.Equal(t, seat.Status().State, client.Held)
	})
}

func TestShortLivedClientsShareConnections(t *testing.T) {
	service := apitest.New(t, tabletest.Bolt(t))
	lic := service.NewLicense(0)
	service.Admin("PUT", "/licenses/"+lic.ID+"/meters/renders", `{"daily_credits":100}`).Is(200)
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(service.Handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()

	for range 100 {
		c := &client.Client{URLs: []string{server.URL}, Key: lic.Key, SkipVerify: true}
		_, err := c.Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1})
		expect.OK(t, err)
	}
	// On a busy machine net/http now and then gives up a connection that it could reuse.
	if n := connections.Load(); n > 20 {
		t.Errorf("100 clients opened %d connections", n)
	}
}

func TestPlainHTTPToAServerWithTLSSaysToUseHTTPS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := (&client.Client{URLs: []string{"http://" + server.Listener.Addr().String()}, Key: "key", SkipVerify: true}).Pool(t.Context())
	expect.Error(t, err, client.ErrUnavailable)
	expect.Contains(t, err.Error(), "start its address with https://")
}
