package client_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestAChargeCountsOnceThroughLostAnswersAndPortals(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.Admin("PUT", "/licenses/"+w.lic.ID+"/meters/renders", `{"daily_credits":5}`).Is(200)
		c := w.client()
		w.spoil(func(r *http.Request) (*http.Response, error) {
			w.spoil(nil)
			apitest.Deliver(w.Handler, r).Body.Close()
			return answering(200, `{"ok":true}`)(r)
		})
		receipt, err := c.Charge(t.Context(), client.Usage{Meter: "renders", Amount: 3})
		expect.OK(t, err)
		left := client.Balance{Daily: 2, Available: 2}
		expect.Equal(t, receipt, client.Receipt{Charged: 3, Balance: left})

		_, err = c.Charge(t.Context(), client.Usage{Meter: "renders", Amount: 3})
		expect.Error(t, err, client.ErrNoCredits)
		refusal, _ := errors.AsType[*client.Error](err)
		expect.Equal(t, refusal.Balance, left)
		balance, err := c.Balance(t.Context(), "renders")
		expect.OK(t, err)
		expect.Equal(t, balance, left)

		w.spoil(answering(402, "Payment Required"))
		_, err = c.Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1})
		expect.Error(t, err, client.ErrUnavailable)
	})
}

func TestAChargeIsRetriedIfItsRetryAfterLeavesAnyTime(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.Admin("PUT", "/licenses/"+w.lic.ID+"/meters/renders", `{"daily_credits":5}`).Is(200)
		limited, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		for _, ctx := range []context.Context{limited, t.Context()} {
			w.spoilOnce(answering(503, "", "Retry-After", "9"))
			_, err := w.client().Charge(ctx, client.Usage{Meter: "renders", Amount: 1})
			expect.OK(t, err)
		}
	})
}
