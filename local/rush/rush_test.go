package rush_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/seatlease/seatlease/local/rush"
	"github.com/seatlease/seatlease/pkg/client"

	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/host/serve"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

var crowd = flag.Int("clients", 200, "how many clients start within a second; a tenth as many hold seats already")

const network = 20 * time.Millisecond // each way

// The times are printed and not checked. What is checked is that everyone gets a seat and keeps it.
func TestRush(t *testing.T) {
	for _, c := range []struct {
		name   string
		deploy func(context.Context, *sync.WaitGroup, host.Config) http.Handler
	}{{"two copies of serve", twoCopies}, {"Lambda", lambda}} {
		t.Run(c.name, func(t *testing.T) {
			tabletest.Bubble(t, func(t *testing.T) {
				store := rush.NewTable()
				ctx, stop := context.WithCancel(t.Context())
				var reapers sync.WaitGroup
				defer reapers.Wait()
				defer stop()
				service := c.deploy(ctx, &reapers, host.Config{
					Table: store, Keyring: signing.NewKeyring(apitest.SigningSecret), AdminToken: apitest.AdminToken, Log: slog.New(slog.DiscardHandler),
				})
				result := run(t, service)
				fmt.Printf("simulated, %d clients through %s: %s; %+v\n", *crowd, c.name, result, store.Troubles())
			})
		})
	}
}

func twoCopies(ctx context.Context, reapers *sync.WaitGroup, cfg host.Config) http.Handler {
	var copies []http.Handler
	for range 2 {
		service := host.New(cfg)
		copies = append(copies, service.Handler(api.All))
		reapers.Go(func() { serve.Reap(ctx, service) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { copies[rand.N(len(copies))].ServeHTTP(w, r) })
}

// lambda gives each request an instance of its own, with no cold start, behind the template's throttle on checkouts.
func lambda(ctx context.Context, reapers *sync.WaitGroup, cfg host.Config) http.Handler {
	reapers.Go(func() {
		for tick := time.Tick(time.Minute); ; {
			select {
			case <-tick:
				_, _ = host.New(cfg).Reap(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	const checkoutsPerSecond = 100
	throttle, idle := rate.NewLimiter(checkoutsPerSecond, checkoutsPerSecond), make(chan http.Handler, 1000)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/leases" && !throttle.Allow() {
			http.Error(w, `{"message":"Too Many Requests"}`, http.StatusTooManyRequests)
			return
		}
		var instance http.Handler
		select {
		case instance = <-idle:
		default:
			instance = host.New(cfg).Handler(api.All)
		}
		instance.ServeHTTP(w, r)
		select {
		case idle <- instance:
		default:
		}
	})
}

func run(t *testing.T, service http.Handler) (result string) {
	holders, admin := *crowd/10, apitest.Client{T: t, Handler: service}
	lic := admin.NewLicense(holders+*crowd, `"ttl_seconds":180`)
	var lapsed, troubled atomic.Int64
	var tearingDown atomic.Bool
	transport := apitest.Transport(func(r *http.Request) (*http.Response, error) {
		if tearingDown.Load() {
			return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
		}
		time.Sleep(network)
		defer time.Sleep(network)
		return apitest.Deliver(service, r), nil
	})
	publicKeys := apitest.PublicKey(t, apitest.SigningSecret)

	// start has clients start within a time, and returns when each had its seat.
	start := func(clients int, within time.Duration) []time.Duration {
		began, seatedAfter := time.Now(), make([]time.Duration, clients)
		var all sync.WaitGroup
		for i := range clients {
			all.Go(func() {
				time.Sleep(rand.N(within))
				ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
				defer cancel()
				seat, err := (&client.Client{
					URLs: []string{"http://service"}, Key: lic.Key, PublicKeys: publicKeys, Product: "editor",
					Holder: fmt.Sprintf("engineer%05d@workstation", i), HTTPClient: &http.Client{Transport: transport},
					OnChange: func(s client.Status) {
						if s.State == client.Lapsed {
							lapsed.Add(1)
						}
						if s.State == client.Troubled {
							troubled.Add(1)
						}
					},
				}).Acquire(ctx)
				if seatedAfter[i] = time.Since(began); err != nil {
					t.Error(err)
					return
				}
				t.Cleanup(func() { _ = seat.Close() })
			})
		}
		all.Wait()
		return slices.Sorted(slices.Values(seatedAfter))
	}
	start(holders, time.Minute)
	times := start(*crowd, time.Second)
	time.Sleep(time.Duration(lic.TTLSeconds) * time.Second)

	expect.Equal(t, lapsed.Load(), 0)
	expect.Equal(t, admin.Show(lic).Used, holders+*crowd)
	tearingDown.Store(true)
	seconds := func(percent int) float64 { return times[(len(times)-1)*percent/100].Seconds() }
	return fmt.Sprintf("half seated in %.0f s, 99%% in %.0f s, all in %.0f s; %d leases lapsed, %d heartbeats were repeated",
		seconds(50), seconds(99), seconds(100), lapsed.Load(), troubled.Load())
}
