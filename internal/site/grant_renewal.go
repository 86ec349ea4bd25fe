package site

import (
	"context"
	"errors"
	"time"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// Why a vendor renews no certificate.
var (
	ErrUnknown    = errors.New("the request is from no known site")
	ErrNotRenewed = errors.New("the site has been ended, or is offline")
)

// requestLife bounds how long a recorded request can be replayed to keep seats lent.
const requestLife = time.Hour

// GrantRenewal answers a connected site's signed request with its next file, and stores
// the use that it reports.
func (s *Sites) GrantRenewal(ctx context.Context, signed string) (Renewed, error) {
	request, err := certificate.ReadRenewal(signed)
	id, idErr := license.ParseID(request.LicenseID)
	if err != nil || idErr != nil {
		return Renewed{}, ErrUnknown
	}
	lentBefore := s.Lending(ctx, id)
	lic, err := s.Pools.ChangeSites(ctx, id, func(l *license.License) error {
		now, site := s.now(), find(l.Sites, request.Name)
		if err := checkRenewal(site, signed, request, now); err != nil {
			return err
		}
		// A request that is repeated gets the same certificate, and costs no write.
		latest, lasts := site.Latest(), time.Duration(site.LastsSeconds)*time.Second
		if site.LastSeenAt != 0 && latest.Version == l.Version-1 && now < latest.At.Add(lasts/8) {
			return license.ErrNoChange
		}
		site.LastSeenAt = now
		recordCertificate(*l, site, now, nil)
		return nil
	})
	if errors.Is(err, license.ErrNotFound) || errors.Is(err, license.ErrVendorOnly) {
		return Renewed{}, ErrUnknown
	}
	if err != nil {
		return Renewed{}, err
	}
	s.recordLending(ctx, lentBefore, lic, request.Name)
	file, err := s.fileFor(lic, *find(lic.Sites, request.Name))
	if err != nil {
		return Renewed{}, err
	}
	return Renewed{File{file}, s.storeUsage(ctx, lic, request)}, nil
}

func checkRenewal(site *license.Site, signed string, request certificate.RenewalRequest, now table.Time) error {
	switch sent := time.Unix(request.SentAt, 0).UTC(); {
	case site == nil || certificate.VerifyRenewal(signed, keyOf(*site)) != nil || site.Machine != "" && site.Machine != request.Machine:
		return ErrUnknown
	case !site.IsRenewed():
		return ErrNotRenewed
	case now.UTC().Sub(sent).Abs() > requestLife:
		return invalid.Field("request", "the site's clock says %s, and the vendor's %s; set it right", sent.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return nil
}
