package client_test

import (
	"path/filepath"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestACheckoutWithTextThatIsNotUTF8IsNotSent(t *testing.T) {
	for field, spoil := range map[string]func(*client.Client){
		"Client.Holder":  func(c *client.Client) { c.Holder = "M\xfcller" },
		"Client.Product": func(c *client.Client) { c.Product = "\xe9diteur" },
	} {
		t.Run(field, func(t *testing.T) {
			inWorld(t, 3, func(t *testing.T, w *world) {
				c := w.client()
				c.BorrowFile = filepath.Join(t.TempDir(), "loan.json")
				spoil(c)
				seat, acquireErr := c.Acquire(t.Context())
				expect.OK(t, seat.Close())
				_, checkoutErr := c.Checkout(t.Context(), "0123456789abcdef")
				_, borrowErr := c.Borrow(t.Context(), day)
				for _, err := range []error{acquireErr, checkoutErr, borrowErr} {
					expect.Error(t, err, client.ErrInvalidRequest)
					expect.Contains(t, err.Error(), field, "UTF-8")
				}
				expect.Equal(t, len(w.sent()), 0)
			})
		})
	}
}

func TestAChargeWithADedupeKeyThatIsNotUTF8IsNotSent(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.Admin("PUT", "/licenses/"+w.lic.ID+"/meters/renders", `{"daily_credits":5}`).Is(200)
		_, err := w.client().Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1, DedupeKey: "\xfc"})
		expect.Error(t, err, client.ErrInvalidRequest)
		expect.Contains(t, err.Error(), "Usage.DedupeKey", "UTF-8")
		expect.Equal(t, len(w.sent()), 0)
	})
}

func TestAHolderThatIsNotUTF8StopsNoCallThatLeavesItOut(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.Admin("PUT", "/licenses/"+w.lic.ID+"/meters/renders", `{"daily_credits":5}`).Is(200)
		c := w.borrowed()()
		c.Holder = "M\xfcller"
		expect.OK(t, w.acquire(c).Close())
		w.spoil(nil)
		expect.OK(t, c.Return(t.Context()))
		_, err := c.Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1})
		expect.OK(t, err)
	})
}

func TestUsersWhoseNamesAreNotUTF8EachGetASeatOfTheirOwn(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.Change(w.lic, `{"max_per_holder":1}`)
		for user, want := range map[string]string{"M\xfcller": "M%FCller@pc", "M\xf6ller": "M%F6ller@pc", "Mü\ufffd": "Mü\ufffd@pc"} {
			c := w.client()
			c.Holder = client.HolderName(user, "pc")
			expect.Equal(t, w.acquire(c).Lease().Claims.Holder, want)
		}
	})
}
