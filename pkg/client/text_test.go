package client_test

import (
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestWorkWhoseDedupeKeysAreNotUTF8IsToldApart(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.Admin("PUT", "/licenses/"+w.lic.ID+"/meters/renders", `{"daily_credits":5}`).Is(200)
		for i, key := range []string{"\xfc", "\xf6", "\xfc"} {
			receipt, err := w.client().Charge(t.Context(), client.Usage{Meter: "renders", Amount: 1, DedupeKey: key})
			expect.OK(t, err)
			expect.Equal(t, receipt.Duplicate, i == 2)
		}
	})
}

func TestUsersWhoseNamesAreNotUTF8EachGetASeatOfTheirOwn(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.Change(w.lic, `{"max_per_holder":1}`)
		for holder, want := range map[string]string{"M\xfcller": "M%FCller", "M\xf6ller": "M%F6ller", "Mü\ufffd": "Mü\ufffd"} {
			c := w.client()
			c.Holder = holder
			expect.Equal(t, w.acquire(c).Lease().Claims.Holder, want)
		}
	})
}
