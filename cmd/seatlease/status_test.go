//go:build unix

package main

import (
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func TestALargePoolSaysWhenItsFiguresMayIncludeLapsedSeats(t *testing.T) {
	var minutes atomic.Int64
	s := apitest.New(t, tabletest.Bolt(t), func(cfg *host.Config) {
		cfg.Now = func() time.Time { return time.Now().Add(time.Duration(minutes.Load()) * time.Minute) }
	})
	service := httptest.NewServer(s.Handler)
	defer service.Close()
	lic := s.NewLicense(5000, `"ttl_seconds":3600`)
	s.Seat(lic, "cluster", `"features":{"default":1500}`)
	for range 2 { // The checkout has changed the license's format, and a change calls for two sweeps.
		minutes.Add(1)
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
	minutes.Add(120)
	expect.Equal(t, []bool{hasNote("status"), hasNote("license", "show", lic.ID)}, []bool{true, true})
}
