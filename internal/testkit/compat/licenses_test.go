package compat_test

import (
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/compat"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestAReleasedReferenceFindsItsLicense(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		again := s.server.Do("POST", "/v1/admin/licenses", s.rootToken, `{"product":"editor","seats":2,"reference":"order-1042"}`)
		expect.Equal(t, apitest.Read[compat.License](again.Is(200)), s.Licenses["team"])
	})
}

func TestTheReleasedKeysOpenWhatTheyDid(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		const ada = `{"holder":"ada"}`
		s.server.Do("POST", "/v1/leases", s.Licenses["rekeyed"].OldKey, ada).Fails(401, "invalid_credentials")
		s.heartbeat("rekeyed/old").Fails(410, "lease_revoked")
		s.heartbeat("rekeyed/new").Is(200)
		s.checkout("deleted", ada).Fails(401, "invalid_credentials")
		s.checkout("suspended", ada).Fails(403, "license_suspended")

		s.admin("PATCH", "suspended", "", `{"status":"active"}`).Is(200)
		seat, err := s.client("suspended", "ada").Acquire(t.Context())
		expect.OK(t, err)
		s.expectUse("suspended", 1, 0)
		expect.OK(t, seat.Close())

		s.admin("POST", "rekeyed", "/key", "").Is(200)
		s.heartbeat("rekeyed/new").Fails(410, "lease_revoked")
		s.expectUse("rekeyed", 0, 0)
	})
}

func TestTheReleasedTokensKeepTheirRights(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		as := func(token, method, license, path string) apitest.Answer {
			return s.server.Do(method, "/v1/admin/licenses/"+s.Licenses[license].ID+path, s.Tokens[token], "")
		}
		ada := "/leases/" + s.Leases["team/ada"].ID
		as("revoked", "GET", "team", "").Fails(401, "invalid_credentials")
		as("viewer", "GET", "shared", "").Is(200)
		as("viewer", "DELETE", "team", ada).Fails(403, "forbidden")
		as("manager", "GET", "shared", "").Fails(403, "forbidden")
		as("manager", "GET", "team", "/key").Fails(403, "forbidden")
		as("admin", "GET", "team", "/key").Is(200)
		as("manager", "DELETE", "team", ada).Is(204)

		// A new change must sort before those that the release recorded.
		type change struct{ By, Holder string }
		changes := apitest.Read[struct{ Changes []change }](as("viewer", "GET", "team", "/changes").Is(200)).Changes
		expect.Equal(t, changes[0], change{By: "manager", Holder: "ada"})
	})
}
