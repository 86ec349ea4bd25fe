package compat_test

import (
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/client"
)

func TestWhatTheReleaseChargedIsNotChargedAgain(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		application := s.client("team", "ada")
		charge := func(u client.Usage) client.Receipt {
			u.Meter = "renders"
			receipt, err := application.Charge(t.Context(), u)
			expect.OK(t, err)
			return receipt
		}
		left := client.Balance{Subscription: 93, Available: 93}

		expect.Equal(t, charge(client.Usage{Amount: 4, IdempotencyKey: "the-plain-charge"}),
			client.Receipt{Charged: 4, Balance: client.Balance{Daily: 6, Subscription: 100, Available: 106}})
		expect.Equal(t, charge(client.Usage{Amount: 13, DedupeKey: "scene-7", CostMicros: 250, IdempotencyKey: "the-charge-for-work"}),
			client.Receipt{Charged: 13, Balance: left})
		expect.Equal(t, charge(client.Usage{Amount: 13, DedupeKey: "scene-7"}), client.Receipt{Duplicate: true, Balance: left})
		s.admin("POST", "team", "/meters/renders/renewals", `{"reference":"in_1042"}`).Is(200)
		expect.Equal(t, charge(client.Usage{Amount: 3}).Available, 90)
		s.admin("POST", "team", "/meters/renders/renewals", `{"reference":"in_1043"}`).Is(201)

		type entry struct {
			Entry int
			Kind  string
		}
		ledger := apitest.Read[struct{ Entries []entry }](s.admin("GET", "team", "/meters/renders/ledger", "").Is(200))
		expect.Equal(t, ledger.Entries, []entry{
			{1, "plan"}, {2, "renewal"}, {3, "charge"}, {4, "charge"}, {5, "duplicate"},
			{6, "duplicate"}, {7, "charge"}, {8, "renewal"},
		})
	})
}
