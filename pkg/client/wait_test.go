package client_test

import (
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestWaitOutlastsTheLossOfTheSeatThatItWouldHaveShared(t *testing.T) {
	for name, c := range map[string]struct {
		outage time.Duration
		cause  error
	}{
		"someone took it":   {0, client.ErrNoSeats},
		"its grace ran out": {grace, client.ErrLapsed},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				licensing := w.client()
				first := w.acquire(licensing)
				w.spoil(unreachable)
				time.Sleep(ttl + 7*time.Second)
				w.Seat(w.lic, "bob")
				time.AfterFunc(c.outage, func() { w.spoil(nil) })

				began := time.Now()
				second, err := licensing.Wait(t.Context())
				expect.OK(t, err)
				defer second.Close()
				expect.Equal(t, time.Since(began) > ttl, true)
				lost(t, first, c.cause)
				_ = first.Close() // It fails if the release fell in the outage.
				expect.Equal(t, second.Status().State, client.Held)
			})
		})
	}
}

func TestWaitTakesANewSeatAfterALostOneIsClosed(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		licensing := w.client()
		first := w.acquire(licensing)
		w.spoil(unreachable)
		<-first.Context().Done()
		expect.Error(t, first.Close(), client.ErrUnavailable)
		w.Seat(w.lic, "bob")
		w.spoil(nil)

		second, err := licensing.Wait(t.Context())
		expect.OK(t, err)
		defer second.Close()
		expect.Equal(t, second.Status().State, client.Held)
	})
}
