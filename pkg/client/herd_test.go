package client_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestTwentyOneAcquiresMakeOneRequestAndShareTheSeat(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spoil(func(r *http.Request) (*http.Response, error) {
			time.Sleep(50 * time.Millisecond)
			return w.deliver(r)
		})
		atOnce := func(c *client.Client, want error) []*client.Seat {
			seats := make([]*client.Seat, 21)
			var callers sync.WaitGroup
			for i := range seats {
				callers.Go(func() {
					var err error
					if seats[i], err = c.Acquire(t.Context()); !errors.Is(err, want) {
						t.Errorf("got %v, want %v", err, want)
					}
				})
			}
			callers.Wait()
			expect.Equal(t, len(w.sent()), 1)
			return seats
		}
		seats := atOnce(w.client(), nil)
		atOnce(w.client(), client.ErrNoSeats)

		for _, seat := range seats[1:] {
			expect.OK(t, seat.Close())
		}
		expect.Equal(t, seats[0].Status().State, client.Held)
		w.ExpectStored(w.lic, 1)
		expect.OK(t, seats[0].Close())
		w.ExpectStored(w.lic, 0)
	})
}

func TestAcquiringInALoopMakesOneRequestASecond(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		c, began := w.client(), time.Now()
		for range 5 {
			_, err := c.Acquire(t.Context())
			expect.Error(t, err, client.ErrNoSeats)
		}
		expect.Equal(t, time.Since(began), 4*time.Second)
	})
}

func TestRetryAfterAndCoolDownHoldBackEveryCall(t *testing.T) {
	const date = "Mon, 02 Jan 2006 15:04:"
	for want, headers := range map[time.Duration][]string{
		5 * time.Second:  nil,
		40 * time.Second: {"Retry-After", "40"},
		20 * time.Second: {"Retry-After", date + "25 GMT", "Date", date + "05 GMT"},
		5 * time.Minute:  {"Retry-After", "86400"},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			c := w.client()
			w.spoil(answering(429, "", headers...))
			_, err := c.Pool(t.Context())
			expect.Error(t, err, client.ErrUnavailable)
			w.spoil(nil)
			time.AfterFunc(time.Second, c.NetworkIsBack)
			w.acquire(c)
			sent := w.sent()
			expect.Equal(t, sent[1].Sub(sent[0]), want)
		})
	}
}

func TestBackOffGrowsAndTheNetworkBeingBackCutsItShortOnce(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		w.spoil(unreachable)
		ctx, cancel := context.WithCancel(t.Context())
		var waiting sync.WaitGroup
		defer waiting.Wait()
		defer cancel()
		waiting.Go(func() { _, _ = c.Wait(ctx) })
		time.Sleep(time.Hour)
		if tries := len(w.sent()); tries < 170 || tries > 290 {
			t.Errorf("%d tries in an hour, want one in about 16 s", tries)
		}
		for range 1000 {
			c.NetworkIsBack()
			time.Sleep(10 * time.Millisecond)
		}
		if tries := len(w.sent()); tries < 9 || tries > 11 {
			t.Errorf("%d tries in 10 s of nudging, want one a second", tries)
		}
	})
}

func TestAFailingAddressIsRestedAndTriedAgainWhenAllFail(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		c.URLs = []string{"http://a", " http://b/ "}
		tries := func(down ...string) (hosts string) {
			w.spoil(func(r *http.Request) (*http.Response, error) {
				if hosts += r.URL.Host; slices.Contains(down, r.URL.Host) {
					return blackHole(r)
				}
				return w.deliver(r)
			})
			_, err := c.Pool(t.Context())
			expect.Equal(t, err != nil, len(down) == 2)
			return hosts
		}
		expect.Equal(t, tries(), "a")
		expect.Equal(t, tries("a"), "ab")
		expect.Equal(t, tries(), "b")
		time.Sleep(time.Minute)
		expect.Equal(t, tries("a", "b"), "ab")
		expect.Equal(t, tries("a"), "ab")
	})
}

func TestAThousandClientsAreServedAndSpreadOut(t *testing.T) {
	const clients = 1000
	inWorld(t, clients, func(t *testing.T, w *world) {
		// As the template's gateway does.
		throttle := rate.NewLimiter(100, 100)
		gateway := func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/v1/leases" && !throttle.Allow() {
				return answering(429, `{"message":"Too Many Requests"}`)(r)
			}
			return w.deliver(r)
		}
		w.spoil(gateway)
		seats := make([]*client.Seat, clients)
		var herd sync.WaitGroup
		for i := range seats {
			c := w.client()
			c.Grace = 2 * time.Minute
			herd.Go(func() {
				var err error
				if seats[i], err = c.Acquire(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		herd.Wait()
		defer func() {
			for _, seat := range seats {
				herd.Go(func() { _ = seat.Close() })
			}
			herd.Wait()
		}()
		expectCalm := func() {
			t.Helper()
			w.sent()
			time.Sleep(ttl)
			perSecond, sent := map[int64]int{}, w.sent()
			for _, at := range sent {
				perSecond[at.Unix()]++
			}
			mean, peak := float64(len(sent))/ttl.Seconds(), slices.Max(slices.Collect(maps.Values(perSecond)))
			t.Logf("heartbeats a second: mean %.0f, peak %d", mean, peak)
			if float64(peak) > 3*mean {
				t.Error("the heartbeats are bunched")
			}
			for _, seat := range seats {
				expect.Equal(t, seat.Status().State, client.Held)
			}
			expect.Equal(t, w.Show(w.lic).Used, clients)
		}
		expectCalm()

		w.spoil(unreachable)
		time.Sleep(ttl + 10*time.Second)
		w.spoil(gateway)
		time.Sleep(90 * time.Second)
		expectCalm()
	})
}

func TestOneLongRetryAfterDoesNotCostTheSeat(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		seat := w.acquire(c)
		w.sent()
		w.spoilOnce(answering(503, "", "Retry-After", "300"))
		time.Sleep(ttl / 2)

		// Another call waits as long as the seat does, and no longer.
		_, err := c.Pool(t.Context())
		expect.OK(t, err)
		sent := w.sent()
		expect.Equal(t, sent[2].Sub(sent[1]), 0)

		time.Sleep(3 * ttl)
		expect.Equal(t, seat.Status().State, client.Held)
	})
}

func TestASeatsRecoveryDoesNotEndAnotherCallsPause(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c, began := w.client(), time.Now()
		w.acquire(c)
		w.spoilOnce(answering(429, "", "Retry-After", "300"))
		_, err := c.Pool(t.Context())
		expect.Error(t, err, client.ErrUnavailable)
		w.spoilOnce(answering(503, "", "Retry-After", "1"))
		time.Sleep(ttl)
		_, err = c.Pool(t.Context())
		expect.OK(t, err)
		expect.Equal(t, time.Since(began), 5*time.Minute)
	})
}

func TestAnotherCallsRetryAfterDoesNotKeepALostLeaseFromBeingReplaced(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		seat := w.acquire(c)
		w.spoil(answering(503, "", "Retry-After", "300"))
		_, err := c.Pool(t.Context())
		expect.Error(t, err, client.ErrUnavailable)
		w.spoil(nil)
		w.slept.Add(int64(2 * ttl))
		time.Sleep(2 * grace)
		expect.Equal(t, seat.Status().State, client.Held)
		expect.Equal(t, w.Show(w.lic).Checkouts, 2)
	})
}

func TestTheNetworkBeingBackDoesNotCutASeatsRetryAfter(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		w.acquire(c)
		w.sent()
		w.spoilOnce(func(r *http.Request) (*http.Response, error) {
			time.AfterFunc(time.Second, c.NetworkIsBack)
			return answering(503, "", "Retry-After", "20")(r)
		})
		time.Sleep(ttl)
		sent := w.sent()
		expect.Equal(t, sent[1].Sub(sent[0]), 20*time.Second)
	})
}

func TestAThrottleDoesNotOutlastTheGracePeriod(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.Change(w.lic, `{"ttl_seconds":3,"skew_seconds":1}`)
		c := w.client()
		c.Grace = 2 * time.Second
		seat := w.acquire(c)
		w.spoilOnce(answering(429, ""))
		time.Sleep(time.Minute)
		expect.Equal(t, seat.Status().State, client.Held)
	})
}

func TestALostLeasesLifetimeStillCutsTheBackOff(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.Change(w.lic, `{"ttl_seconds":6,"skew_seconds":1}`)
		c := w.client()
		c.Grace = time.Hour
		w.acquire(c)
		w.spoil(func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/v1/leases" {
				return unreachable(r)
			}
			return w.deliver(r)
		})
		w.slept.Add(int64(time.Minute))
		time.Sleep(4 * time.Minute)
		if tries := len(w.sent()); tries < 60 {
			t.Errorf("%d tries in 4 minutes, want one at least every 4 s", tries)
		}
	})
}

// Clients that were throttled together would otherwise all come back together.
func TestTheBackOffIsAddedToAThrottlesPause(t *testing.T) {
	for name, call := range map[string]func(*client.Client) error{
		"acquire": func(c *client.Client) error { _, err := c.Acquire(context.Background()); return err },
		"charge": func(c *client.Client) error {
			_, err := c.Charge(context.Background(), client.Usage{Meter: "renders", Amount: 1})
			return err
		},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spoil(answering(429, ""))
			expect.Error(t, call(w.client()), client.ErrUnavailable)
			sent := w.sent()
			if pause := sent[1].Sub(sent[0]); pause < 6*time.Second || pause > 8*time.Second {
				t.Errorf("%s came back after %v, want 6 to 8 s", name, pause)
			}
		})
	}
}

func TestASilentAddressAndOneFailureDoNotKeepASeatFromBeingReleased(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		c := w.client()
		c.URLs = []string{"http://a", "http://b"}
		seat, failed := w.acquire(c), false
		w.spoil(func(r *http.Request) (*http.Response, error) {
			if r.URL.Host == "a" {
				return blackHole(r)
			}
			return w.deliver(r)
		})
		expect.OK(t, seat.Close())

		seat = w.acquire(c)
		w.spoil(func(r *http.Request) (*http.Response, error) {
			if r.URL.Host == "a" || !failed {
				failed = true
				return answering(502, "")(r)
			}
			return w.deliver(r)
		})
		expect.OK(t, seat.Close())
		w.ExpectStored(w.lic, 0)
	})
}
