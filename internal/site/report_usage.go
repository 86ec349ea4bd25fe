package site

import (
	"context"
	"errors"
	"time"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/usage"
)

// This file is all that a renewal does for the usage report, at both ends. Each step has
// a time limit and only logs a failure, because a site stops without its certificate.

const (
	longestUsageRead = 10 * time.Second

	// usageWriteTimeout leaves room for both of the vendor's writes within the shortest
	// time that a site waits for its answer.
	usageWriteTimeout = 750 * time.Millisecond
)

// usageToSend returns what the site is to report with its next request.
func (s *Sites) usageToSend(ctx context.Context, lic license.License) usage.Outbox {
	lasts := time.Duration(lic.Installed.Renewal.LastsSeconds) * time.Second
	limited, cancel := context.WithTimeout(ctx, min(lasts/16, longestUsageRead))
	defer cancel()
	box, err := s.Usage.Outbox(limited, lic)
	if err != nil && ctx.Err() == nil {
		s.Log.WarnContext(ctx, "usage could not be read for the vendor", "license", lic.ID, "error", err)
	}
	return box
}

func (s *Sites) noteUsageDelivered(ctx context.Context, licenseID string, sent usage.Outbox) {
	ctx, cancel := context.WithTimeout(ctx, usageWriteTimeout)
	defer cancel()
	if err := s.Usage.Delivered(ctx, licenseID, sent); err != nil {
		s.Log.WarnContext(ctx, "usage will be sent to the vendor again", "license", licenseID, "error", err)
	}
}

// storeUsage reports whether the vendor now has the use that a verified request brought.
func (s *Sites) storeUsage(ctx context.Context, lic license.License, request certificate.RenewalRequest) bool {
	if len(request.Usage) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, usageWriteTimeout)
	defer cancel()
	dropped, err := s.Usage.Receive(ctx, lic, request.Name, request.Usage)
	switch {
	case errors.Is(err, table.ErrStale): // A newer request has overtaken this one.
	case err != nil:
		s.Log.WarnContext(ctx, "a site's usage was not stored", "license", lic.ID, "site", request.Name, "error", err)
	case dropped > 0:
		s.Log.WarnContext(ctx, "some of a site's usage was left out", "license", lic.ID, "site", request.Name, "dropped", dropped)
	}
	return err == nil
}

// Lending returns what a license has lent, for the record of a change that is about to
// be made. It is nil if the license cannot be read.
func (s *Sites) Lending(ctx context.Context, licenseID string) *access.Lending {
	lic, err := table.Retry(ctx, func() (license.License, error) { return s.Licenses.Get(ctx, licenseID) })
	if err != nil {
		return nil
	}
	return access.LendingOf(lic.Sites)
}

// recordLending keeps what a renewal made the license forget: that a site had lapsed, or
// a certificate that has run out. A routine renewal forgets nothing, and is not recorded.
func (s *Sites) recordLending(ctx context.Context, before *access.Lending, lic license.License, name string) {
	if before == nil || before.SamePast(*access.LendingOf(lic.Sites), s.now()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), usageWriteTimeout)
	defer cancel()
	s.record(ctx, access.Token{ID: "site", Name: "the site"}, access.Change{License: lic.ID, Action: "renewSite", Subject: name, LentBefore: before})
}

// recordNewShare is for the site's own report, which takes past seats from the record of changes.
func (s *Sites) recordNewShare(ctx context.Context, lic license.License) {
	change := access.Change{License: lic.ID, Action: "renewSite", Subject: lic.Installed.Site}
	change.SetSeats(lic.Terms)
	s.record(ctx, access.Token{ID: "vendor", Name: "the vendor"}, change)
}

func (s *Sites) record(ctx context.Context, by access.Token, change access.Change) {
	if err := s.Access.Record(ctx, by, change); err != nil {
		s.Log.WarnContext(ctx, "a change was not recorded", "action", change.Action, "license", change.License, "error", err)
	}
}
