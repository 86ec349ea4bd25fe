package pool_test

import (
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

// restart takes the service away for an hour, and returns how many leases it then extends.
func restart(t *testing.T, s *apitest.Server, timeUnknown bool) int {
	t.Helper()
	stoppedAt := time.Now()
	if timeUnknown {
		stoppedAt = time.Time{}
	}
	time.Sleep(time.Hour)
	extended, err := s.Service.Pools.ExtendAfterOutage(t.Context(), stoppedAt)
	expect.OK(t, err)
	// Only the sweep is run here, since writing a day's summary would take time from the leases.
	_, err = s.Service.Pools.Reap(t.Context())
	expect.OK(t, err)
	return extended
}

func TestHoldersAndWaitersGetOneTTLAfterAnOutage(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		for _, timeUnknown := range []bool{false, true} {
			lic := s.NewLicense(2)
			job := s.Seat(lic, "job")
			s.Seat(lic, "gone")
			first, second := s.Queue(lic, "first"), s.Queue(lic, "second")
			restart(t, s, timeUnknown)

			time.Sleep(ttl + skew)
			s.Checkout(lic, "newcomer").Fails(409, "no_seats")
			expect.Equal(t, standing(s, job, second, first), "S 2 1")
			time.Sleep(time.Millisecond)
			expect.Equal(t, standing(s, job, second, first), "S 1 S")

			// Whoever has renewed gets as much after the next outage.
			restart(t, s, timeUnknown)
			time.Sleep(ttl + skew)
			expect.Equal(t, standing(s, job, second, first), "S 1 S")
		}
	})
}

func TestAnOutageBringsBackNoLeaseThatHadEnded(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		lic, rekeyed := s.NewLicense(2, lends), s.NewLicense(1)
		s.Seat(lic, "lapsed")
		s.Seat(lic, "borrower", loan)
		time.Sleep(lapse)
		s.Seat(rekeyed, "stranger")
		s.ReplaceKey(rekeyed)
		expect.Equal(t, restart(t, s, false), 0)
		fill(s, lic, 2)
	})
}

func TestRestartsDoNotKeepADeadLeaseForEver(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		lic := s.NewLicense(1)
		s.Seat(lic, "dead")
		for range 3 {
			expect.Equal(t, restart(t, s, false), 1)
			time.Sleep(ttl / 3)
			s.Checkout(lic, "newcomer").Fails(409, "no_seats")
		}
		expect.Equal(t, restart(t, s, false), 0)

		s.Seat(lic, "dead too")
		expect.Equal(t, restart(t, s, true), 1)
		expect.Equal(t, restart(t, s, true), 0)
		s.Seat(lic, "newcomer")
	})
}
