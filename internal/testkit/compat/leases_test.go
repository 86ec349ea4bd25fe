package compat_test

import (
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/lease"
)

type grant struct {
	ID, Secret, Token string
	Position          int
}

func TestARetryOfAReleasedCheckoutFindsItsLease(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		for name, status := range map[string]int{
			"team/ada": 201, "team/bob": 201, "team/dee": 202, "shared/ada-2": 201, "shared/bob-2": 202, "loans/bob": 201,
		} {
			got := apitest.Read[grant](s.retry(name).Is(status))
			expect.Equal(t, got.ID+" "+got.Secret, s.Leases[name].ID+" "+s.Leases[name].Secret)
		}
		viaClient, err := s.client("team", "cy").Checkout(t.Context(), s.Leases["team/cy"].IdempotencyKey)
		expect.OK(t, err)
		expect.Equal(t, viaClient.ID, s.Leases["team/cy"].ID)

		s.server.Do("POST", "/v1/leases", s.Licenses["team"].Key, `{"holder":"ada"}`,
			"Idempotency-Key", s.Leases["team/ada"].IdempotencyKey).Fails(422, "idempotency_mismatch")
		s.expectUse("team", 3, 2)
	})
}

func TestAReleasedLeaseIsRenewedUnderTheReleasedKey(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		time.Sleep(10 * time.Minute)
		keys, err := lease.ParseKeys(s.PublicKeys)
		expect.OK(t, err)
		claims, err := keys.Verify(apitest.Read[grant](s.heartbeat("team/ada").Is(200)).Token)
		expect.OK(t, err)
		expect.Equal(t, claims, lease.Claims{
			LeaseID: s.Leases["team/ada"].ID, LicenseID: s.Licenses["team"].ID, Product: "editor", Holder: "ada",
			Entitlements: []string{"export", "render"}, IssuedAt: time.Now().Unix(), ExpiresAt: time.Now().Add(time.Hour).Unix(),
			LicenseExpiresAt: time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
		})
	})
}

func TestTheReleasedEndsStayEnded(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		for name, code := range map[string]string{"team/released": "lease_lost", "team/lapsed": "lease_lost", "team/revoked": "lease_revoked"} {
			s.heartbeat(name).Fails(410, code)
			s.retry(name).Fails(410, code)
		}
	})
}

func TestTheReleasedWaitersAreSeatedInOrder(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		newcomer := apitest.Read[grant](s.checkout("team", `{"holder":"newcomer","wait":true}`).Is(202))
		expect.Equal(t, newcomer.Position, 3)

		s.release("team/ada")
		expect.Equal(t, apitest.Read[grant](s.heartbeat("team/eve").Is(202)).Position, 1)
		s.heartbeat("team/dee").Is(200)
		s.release("team/bob")
		s.heartbeat("team/eve").Is(200)
		s.expectUse("team", 3, 1)
	})
}

func TestAReleasedSharedSeatIsFreedWithItsLastLease(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		// The holder's stored name is a hash, which another spelling must still arrive at.
		third := apitest.Read[grant](s.checkout("shared", `{"holder":" ADA "}`).Is(201))
		s.server.Do("DELETE", "/v1/leases/"+third.ID, third.Secret, "").Is(204)

		s.release("shared/ada-1")
		s.heartbeat("shared/bob-1").Is(202)
		s.release("shared/ada-2")
		s.heartbeat("shared/bob-1").Is(200)
		s.heartbeat("shared/bob-2").Is(200)
		s.expectUse("shared", 1, 0)
	})
}

func TestTheReleasedLeasesCountTowardTheirHoldersCap(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		// The release was given this name with its accent as one character.
		const zoe = `{"holder":"ZOE\u0308"}`
		s.checkout("capped", zoe).Fails(409, "holder_limit")
		s.release("capped/zoe-1")
		s.checkout("capped", zoe).Is(201)
		s.expectUse("capped", 2, 0)
	})
}

func TestTheReaperFindsTheReleasedLeases(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		time.Sleep(2 * time.Hour)
		s.server.Reap()
		for _, license := range []string{"team", "shared", "capped", "rekeyed"} {
			// An audit counts what is stored, lapsed or not.
			audit := apitest.Read[struct{ Leases int }](s.admin("POST", license, "/audit", "").Is(200))
			expect.Equal(t, audit.Leases, 0)
			s.expectUse(license, 0, 0)
		}
		s.expectUse("loans", 4, 0)
	})
}
