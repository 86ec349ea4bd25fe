package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestTheReportIsOfTheChosenFeature(t *testing.T) {
	s := newServer(t)
	s.Clock = -30 * time.Minute
	lic := engineeringLicense(s)
	s.Clock = 0
	b := browse(t, s.Handler)
	b.signIn(newToken(s, "viewer", lic).Token)
	b.press("Report")
	b.sees("Top holders", "ben@laptop")
	b.lacks("jenkins@build-01", "Overdraft")

	b.choose("Feature", "solver")
	b.sees("jenkins@build-01", "Use by group", "1.5, peak 3")
	expect.Contains(t, b.text(".figures"), "Overdraft\n0.5")
	expect.Contains(t, b.download("Download CSV", "usage-"+lic.ID+"-solver.csv"), "jenkins@build-01")
}

func TestTheReportShowsASitesUseWhenTheVendorHadNone(t *testing.T) {
	s := newServer(t)
	lic := s.NewLicense(6)
	b := browse(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/usage") {
			s.Handler.ServeHTTP(w, r)
			return
		}
		fmt.Fprintf(w, `{"peak":0,"denied_holders":0,"days":[{"date":"2030-03-04"},{"date":"2030-03-05"}],
			"sites":[{"name":%q,"peak":3,"seat_hours":12.5,"full_hours":2,
				"days":[{"date":"2030-03-05","seats":3,"peak":3,"seat_hours":12.5,"full_hours":2,"denied_holders":1}]}]}`, markup)
	}))
	b.signIn(newToken(s, "viewer", lic).Token)
	b.press("Report")
	b.sees("No use here in this period", "Use at the site")
	b.showsMarkupAsText(".card + .card h2")
	expect.Contains(t, b.text(".figures"), "3 seats", "12.5", "2 h")
	expect.Equal(t, eval[[]string](b, `[...document.querySelectorAll('.chart title')].map(e => e.textContent)`), []string{
		"Mar 4, 2030: peak 0 of 0, full for 0 h, 0 turned away", "Mar 5, 2030: peak 3 of 3, full for 2 h, 1 turned away",
	})
}
