package lease_test

import (
	"crypto/ecdsa"
	"fmt"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/lease"
)

const issued = 1_800_000_000

var vendorRing, siteRing = signing.NewKeyring("vendor"), signing.NewKeyring("site")

func vendorKeys(t testing.TB) lease.Keys {
	t.Helper()
	text, err := vendorRing.PublicKeys().Keys[0].PEM()
	expect.OK(t, err)
	keys, err := lease.ParseKeys(text)
	expect.OK(t, err)
	return keys
}

func certificateFor(site *signing.Keyring) certificate.Certificate {
	return certificate.Certificate{
		Site: "lab", Key: site.PublicKeys().Keys[0], IssuedAtMilli: 1000 * issued, EndsAt: issued + 1000,
		License: certificate.License{
			ID: "one", Product: "editor", Entitlements: []string{"export"}, ExpiresAt: issued + 5000, TTLSeconds: 60,
			Features: map[string]certificate.Feature{"default": {Seats: 1}, "hpc": {Seats: 12}, "trial": {Seats: 1, ExpiresAt: issued + 30}},
		},
	}
}

func claimsAtSite() lease.Claims {
	return lease.Claims{
		LeaseID: "one_lease", LicenseID: "one", Product: "editor", Site: "lab", Entitlements: []string{"export"},
		IssuedAt: issued, ExpiresAt: issued + 60, LicenseExpiresAt: issued + 5000, Features: map[string]int{"hpc": 12},
	}
}

// tokenFrom is what a site signs under a certificate from issuer.
func tokenFrom(t testing.TB, issuer, site *signing.Keyring, c certificate.Certificate, claims lease.Claims) string {
	t.Helper()
	signed, err := issuer.SignCertificate(c)
	expect.OK(t, err)
	token, err := site.SignAtSite(site.KeyIDs()[0], signed.TokenHeaders(site.KeyIDs()[0])[0], claims)
	expect.OK(t, err)
	return token
}

func certificateIn(t testing.TB, token string) string {
	t.Helper()
	parsed, _, err := jwt.NewParser().ParseUnverified(token, jwt.MapClaims{})
	expect.OK(t, err)
	return parsed.Header[certificate.HeaderField].(string)
}

func TestATokenFromASiteClaimsNoMoreThanItsCertificateGives(t *testing.T) {
	keys := vendorKeys(t)
	got, err := keys.Verify(tokenFrom(t, vendorRing, siteRing, certificateFor(siteRing), claimsAtSite()))
	expect.OK(t, err)
	expect.Equal(t, got.SiteExpiresAt, issued+1000)

	type terms = certificate.License
	for want, changes := range map[string][]func(*lease.Claims, *terms){
		"another site or license": {
			func(c *lease.Claims, _ *terms) { c.Site = "" },
			func(_ *lease.Claims, l *terms) { l.ID = "two" },
		},
		"another product":   {func(_ *lease.Claims, l *terms) { l.Product = "viewer" }},
		"suspended":         {func(_ *lease.Claims, l *terms) { l.Suspended = true }},
		"more entitlements": {func(c *lease.Claims, _ *terms) { c.Entitlements = []string{"export", "render"} }},
		"maintenance":       {func(_ *lease.Claims, l *terms) { l.MaintenanceUntil = "2026-01-01" }},
		"a loan":            {func(c *lease.Claims, _ *terms) { c.Borrowed = true }},
		"more time": {
			func(c *lease.Claims, _ *terms) { c.IssuedAt, c.ExpiresAt = issued+990, issued+1001 },
			func(c *lease.Claims, _ *terms) { c.IssuedAt, c.ExpiresAt = 1, 2 },
			func(c *lease.Claims, _ *terms) { c.LicenseExpiresAt = 0 },
		},
		"a longer lease": {
			func(c *lease.Claims, _ *terms) { c.IssuedAt-- },
			func(c *lease.Claims, l *terms) { c.Borrowed, l.MaxBorrowSeconds = true, 59 },
		},
		"more of the feature": {
			func(c *lease.Claims, _ *terms) { c.Features["hpc"] = 13 },
			func(c *lease.Claims, _ *terms) { c.Features["gui"] = 1 },
			func(c *lease.Claims, _ *terms) { c.Features["trial"] = 1 },
			func(c *lease.Claims, l *terms) { c.Features = nil; delete(l.Features, "default") },
		},
	} {
		for _, change := range changes {
			c, claims := certificateFor(siteRing), claimsAtSite()
			change(&claims, &c.License)
			_, err := keys.Verify(tokenFrom(t, vendorRing, siteRing, c, claims))
			expect.Error(t, err, lease.ErrInvalidToken)
			expect.Contains(t, fmt.Sprint(err), want)
		}
	}
}

func TestOnlyTheVendorCertifiesAndOnlyTheNamedSiteSigns(t *testing.T) {
	keys, second := vendorKeys(t), signing.NewKeyring("second site")
	withoutCertificate, err := siteRing.Sign(claimsAtSite(), nil)
	expect.OK(t, err)
	fromVendor, err := vendorRing.Sign(claimsAtSite(), nil)
	expect.OK(t, err)
	for want, token := range map[string]string{
		"not signed by a trusted key": tokenFrom(t, siteRing, second, certificateFor(second), claimsAtSite()), // a chain of two sites
		"for another site's key":      tokenFrom(t, vendorRing, second, certificateFor(siteRing), claimsAtSite()),
		"is not trusted":              withoutCertificate,
		"has no certificate":          fromVendor,
	} {
		_, err := keys.Verify(token)
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

// verifyAsReleased does what the first release's verifier does: it looks at alg, kid and the signature.
func verifyAsReleased(token string) error {
	_, err := jwt.NewParser(jwt.WithValidMethods([]string{"ES256"}), jwt.WithoutClaimsValidation()).Parse(token, func(t *jwt.Token) (any, error) {
		if key := vendorRing.PublicKeys().Keys[0]; t.Header["kid"] == key.ID {
			return key.ECDSA()
		}
		return (*ecdsa.PublicKey)(nil), jwt.ErrTokenUnverifiable
	})
	return err
}

func TestNothingElseThatTheVendorSignsPassesForALease(t *testing.T) {
	good, err := vendorRing.Sign(lease.Claims{}, nil)
	expect.OK(t, err)
	expect.OK(t, verifyAsReleased(good))

	token := tokenFrom(t, vendorRing, siteRing, certificateFor(siteRing), claimsAtSite())
	request, err := vendorRing.SignSiteRequest("machine")
	expect.OK(t, err)
	leaseHeader, _, _ := strings.Cut(good, ".")
	_, rest, _ := strings.Cut(certificateIn(t, token), ".")
	for _, signed := range []string{certificateIn(t, token), leaseHeader + "." + rest, request} {
		_, err := vendorKeys(t).Verify(signed)
		expect.Error(t, err, lease.ErrInvalidToken)
		if verifyAsReleased(signed) == nil {
			t.Errorf("the first release takes %s for a lease", signed)
		}
	}
	if verifyAsReleased(token) == nil {
		t.Error("the first release accepts a site's token, whose certificate it cannot check")
	}
}

// FuzzClaimsOfASite plays a site that signs whatever it likes.
func FuzzClaimsOfASite(f *testing.F) {
	f.Add(int64(issued), int64(issued+60), "hpc", 12, "export", false)
	f.Add(int64(-1<<63), int64(issued), "trial", 1, "export", true)
	f.Add(int64(issued), int64(-1<<63), "HPC", -1, "", false)
	keys := vendorKeys(f)
	f.Fuzz(func(t *testing.T, iat, exp int64, feature string, seats int, entitlement string, borrowed bool) {
		claims := claimsAtSite()
		claims.IssuedAt, claims.ExpiresAt, claims.Features, claims.Entitlements, claims.Borrowed = iat, exp, map[string]int{feature: seats}, []string{entitlement}, borrowed
		got, err := keys.Verify(tokenFrom(t, vendorRing, siteRing, certificateFor(siteRing), claims))
		most := map[string]int{"default": 1, "hpc": 12, "trial": 1}[feature]
		if err == nil && (got.Borrowed || got.Lifetime() < 0 || got.Lifetime().Seconds() > 60 || exp > issued+1000 || seats < 1 || seats > most || entitlement != "export") {
			t.Errorf("accepted %+v", got)
		}
	})
}

// FuzzCertificateOfASite plays a site that edits its certificate, and signs a token under the result.
func FuzzCertificateOfASite(f *testing.F) {
	genuine := certificateIn(f, tokenFrom(f, vendorRing, siteRing, certificateFor(siteRing), claimsAtSite()))
	f.Add(0, 0, "")
	f.Add(len(genuine)/2, 1, "A")
	f.Add(len(genuine), 0, ".e30")
	keys, keyID := vendorKeys(f), siteRing.KeyIDs()[0]
	signedPart := func(jws string) string { return jws[:strings.LastIndex(jws, ".")+1] }
	f.Fuzz(func(t *testing.T, at, cut int, inserted string) {
		at = min(max(at, 0), len(genuine))
		edited := genuine[:at] + inserted + genuine[at+min(max(cut, 0), len(genuine)-at):]
		forged := jwt.New(jwt.SigningMethodES256)
		forged.Header["kid"], forged.Header[certificate.HeaderField] = keyID, edited
		text, err := forged.SigningString()
		expect.OK(t, err)
		header, _, _ := strings.Cut(text, ".")
		token, err := siteRing.SignAtSite(keyID, header, claimsAtSite())
		expect.OK(t, err)
		if _, err := keys.Verify(token); err == nil && signedPart(edited) != signedPart(genuine) || err != nil && edited == genuine {
			t.Errorf("got %v for the certificate %s", err, edited)
		}
	})
}
