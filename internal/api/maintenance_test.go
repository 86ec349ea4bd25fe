package api_test

import (
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func TestABuildAfterMaintenanceTakesNoSeat(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		lic := s.NewLicense(6, `"maintenance_until":"2026-06-30"`, `"max_borrow_seconds":3600`)
		site := apitest.NewSite(t, "plant", tabletest.Bolt(t), s)
		s.Lend(lic, "plant", site.Client, `"features":{"default":3}`, apitest.Connected(3600))

		for _, server := range []*apitest.Server{s, site} {
			for _, more := range []string{`"wait":false`, `"wait":true`, `"borrow_seconds":600`} {
				problem := server.Checkout(lic, "ada", `"build_date":"2026-07-01"`, more).Fails(403, "maintenance_expired")
				expect.Contains(t, problem.Detail, "2026-07-01", "2026-06-30")
			}
			server.ExpectStored(lic, 0)
			server.Seat(lic, "ada", `"build_date":"2026-06-30"`)
			server.Seat(lic, "an application that sends no date")
			server.Checkout(lic, "ada", `"build_date":"30/06/2026"`).Fails(422, "invalid_request")
		}
		expect.Equal(t, s.Change(lic, `{"maintenance_until":null}`).MaintenanceUntil, "")
		s.Seat(lic, "ada", `"build_date":"2026-07-01"`)
		s.Admin("PATCH", "/licenses/"+lic.ID, `{"maintenance_until":"2026-02-30"}`).Fails(422, "invalid_request")
	})
}
