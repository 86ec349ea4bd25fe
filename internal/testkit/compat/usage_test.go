package compat_test

import (
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

type figures struct {
	Peak                      int
	SeatHours                 float64 `json:"seat_hours"`
	FullHours                 float64 `json:"full_hours"`
	DeniedHolders             int     `json:"denied_holders"`
	Released, Lapsed, Revoked int
}

func (s *service) usageOn(date string) figures {
	s.t.Helper()
	return apitest.Read[figures](s.admin("GET", "team", "/usage?from="+date+"&to="+date, "").Is(200))
}

// The release had purged this day's leases, so only its summary can give the figures.
func TestTheReleasedSummaryIsReported(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		expect.Equal(t, s.usageOn("2030-03-04"), figures{Peak: 2, SeatHours: 1.25, FullHours: 0.5, DeniedHolders: 1, Released: 2})
	})
}

func TestTheReleasedRecordsAreSummarized(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		for _, name := range []string{"team/dee", "team/eve", "team/ada", "team/bob", "team/cy"} {
			s.release(name)
		}
		// Two seats were full for half an hour, and after the change of seats three were for another.
		want := figures{Peak: 3, SeatHours: 3.25, FullHours: 1, DeniedHolders: 2, Released: 4, Lapsed: 1, Revoked: 1}
		expect.Equal(t, s.usageOn("2030-06-12"), want)

		time.Sleep(15 * time.Hour)
		s.server.Reap()
		expect.Equal(t, s.usageOn("2030-06-12"), want)
	})
}
