package console_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("needs -screenshots")
	}
	s := newServer(t)
	lic := busyLicense(s, 30)
	fillPool(s, lic)
	s.Admin("PUT", "/licenses/"+lic.ID+"/meters/renders", `{"daily_credits":50,"period_credits":2000}`).Is(200)
	s.Clock = -30 * time.Minute
	engineeringLicense(s)
	s.Clock = 0
	b := browse(t, s.Handler)
	shoot := func(page, landmark string) {
		b.sees(landmark)
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1100}, {"dark", "dark", 1100}, {"phone", "light", 360}} {
			b.do(chromedp.EmulateViewport(look.width, 700))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			expect.OK(t, err)
			png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			expect.OK(t, err)
			expect.OK(t, os.WriteFile(filepath.Join(*screenshots, page+"-"+look.name+".png"), png, 0o644))
		}
	}

	shoot("sign-in", "Token")
	b.signIn(apitest.AdminToken)
	shoot("licenses", "Northwind Studio")
	b.press("Northwind Studio")
	shoot("seats", "Holders")
	for tab, landmark := range map[string]string{"Report": "Top holders", "Meters": "Available", "Terms": "Skew", "Changes": "Newest first"} {
		b.press(tab)
		shoot(tab, landmark)
	}

	b.press("← Licenses")
	b.press("Contoso Engineering")
	shoot("features-seats", "Seats by feature")
	b.press("Terms")
	b.press("Add a feature")
	shoot("features-terms", "New feature")
	b.press("Report")
	b.choose("Feature", "solver")
	shoot("features-report", "How many seats")
	b.press("Rules")
	shoot("rules", "Edit the rules")
	b.press("Edit the rules")
	shoot("rules-form", "Group 2")
}
