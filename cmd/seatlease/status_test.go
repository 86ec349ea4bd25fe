//go:build unix

package main

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func TestALargePoolSaysWhenItsFiguresMayIncludeLapsedSeats(t *testing.T) {
	s := apitest.New(t, tabletest.Bolt(t))
	service := httptest.NewServer(s.Handler)
	defer service.Close()
	lic := s.NewLicense(5000, `"ttl_seconds":3600`)
	s.Seat(lic, "cluster", `"features":{"default":1500}`)
	for range 2 { // The checkout has changed the license's format, and a change calls for two sweeps.
		s.Clock.Advance(time.Minute)
		s.Reap()
	}
	hasNote := func(args ...string) bool {
		cmd := isolatedCommand(t, args...)
		cmd.Env = append(cmd.Env, "SEATLEASE_URL="+service.URL, "SEATLEASE_ADMIN_TOKEN="+apitest.AdminToken, "SEATLEASE_KEY="+lic.Key)
		printed, err := cmd.Output()
		expect.OK(t, err)
		return strings.Contains(string(printed), "include lapsed seats")
	}
	expect.Equal(t, []bool{hasNote("status"), hasNote("license", "show", lic.ID)}, []bool{false, false})
	s.Clock.Set(2 * time.Hour)
	expect.Equal(t, []bool{hasNote("status"), hasNote("license", "show", lic.ID)}, []bool{true, true})
}
