package client_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/host/settings"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
	"github.com/seatlease/seatlease/pkg/lease"
)

func TestOldAndNewApplicationsThroughAWholeRotation(t *testing.T) {
	const old, next = apitest.SigningSecret, "the-next-signing-secret-0123456789abcdef"
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		w := &world{t: t, Server: s, lic: s.NewLicense(9)}
		pinning := func(secrets ...string) *client.Seat {
			c := w.client()
			c.PublicKeys = ""
			for _, secret := range secrets {
				c.PublicKeys += apitest.PublicKey(t, secret)
			}
			return w.acquire(c)
		}
		signedWith := func(seat *client.Seat, secret string) {
			t.Helper()
			keys, err := lease.ParseKeys(apitest.PublicKey(t, secret))
			expect.OK(t, err)
			_, err = keys.Verify(seat.Lease().Token)
			expect.OK(t, err)
			expect.Equal(t, seat.Status().State, client.Held)
		}
		restartWith := func(secrets string) (shownKey apitest.Answer) {
			keyring, err := settings.Keyring(secrets)
			expect.OK(t, err)
			restarted := apitest.New(t, s.Store.Table, func(cfg *host.Config) { cfg.Keyring = keyring })
			w.spoil(func(r *http.Request) (*http.Response, error) { return apitest.Deliver(restarted.Handler, r), nil })
			time.Sleep(ttl + grace)
			return restarted.Admin("GET", "/licenses/"+w.lic.ID+"/key", "")
		}

		shipped, withSpare := pinning(old), pinning(old, next)
		signedWith(withSpare, old)

		expect.Contains(t, string(restartWith(old+"\r\n"+next+"\r\n").Body), w.lic.Key)
		latest := pinning(next)
		signedWith(shipped, old)
		signedWith(withSpare, next)
		signedWith(latest, next)

		expect.Contains(t, string(restartWith("retired:"+old+", "+next).Body), w.lic.Key)
		lost(t, shipped, lease.ErrInvalidToken)
		signedWith(withSpare, next)

		restartWith(next).Is(500)
		signedWith(pinning(next), next) // the license key works on, though it cannot be shown
		signedWith(latest, next)
	})
}
