package console_test

import (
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
