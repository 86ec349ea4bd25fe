package site

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/table"
)

const (
	licensesAtOnce = 8 // so that one silent vendor does not hold up the others
	warnEvery      = time.Hour
	longestPause   = 5 * time.Minute // between tries of a renewal that fails

	// quietAfter its end, a certificate is taken to be given up. A license cannot be
	// deleted at a site, and its alarm would otherwise hide those of the others for ever.
	quietAfter = 7 * 24 * time.Hour

	// mostSecondsLeft is also the metric's value when every certificate is given up.
	mostSecondsLeft = 366 * 24 * 60 * 60
)

// upkeep is how one installed license stands after [Sites.Maintain].
type upkeep struct {
	endsAt   int64 // its certificate, in seconds since the epoch; [math.MaxInt64] once it is given up
	due      table.Time
	troubled bool
}

// Maintain looks after the licenses that are installed here: it renews the certificates
// that are due, and warns of those that end. It returns how long there is nothing more
// to do, which is at most limit. A renewal that fails is a warning, and no error.
func (s *Sites) Maintain(ctx context.Context, limit time.Duration) (pause time.Duration, err error) {
	var mu sync.Mutex
	var each errgroup.Group
	each.SetLimit(licensesAtOnce)
	due, firstEnd, troubled, isSite := s.now().Add(limit), int64(math.MaxInt64), 0, false
	for installed, err := range table.Each[state](s.Table.Query(ctx, table.Range{Partition: statePartition})) {
		each.Go(func() error {
			if err != nil {
				return err
			}
			done, err := s.maintain(ctx, installed)
			if errors.Is(err, license.ErrNotFound) {
				return nil // An import has brought the list without the license.
			} else if err != nil {
				return fmt.Errorf("looking after the certificate of license %s: %w", installed.LicenseID, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if due, firstEnd, isSite = min(due, done.due), min(firstEnd, done.endsAt), true; done.troubled {
				troubled++
			}
			return nil
		})
	}
	err = each.Wait()
	if isSite {
		s.Metrics.Record(metrics.SiteSecondsLeft, "", float64(min(firstEnd-s.Now().Unix(), mostSecondsLeft)))
		s.Metrics.Record(metrics.SiteWarnings, "", float64(troubled))
	}
	return max(0, due.UTC().Sub(s.Now())), err
}

func (s *Sites) maintain(ctx context.Context, st state) (upkeep, error) {
	lic, err := table.Retry(ctx, func() (license.License, error) { return s.Licenses.Get(ctx, st.LicenseID) })
	if err == nil && lic.Installed == nil {
		err = license.ErrNotFound
	}
	if err == nil && lic.OverShare {
		err = s.Pools.EndOverShare(ctx, lic.ID)
	}
	if err != nil {
		return upkeep{}, err
	}
	if s.now() >= nextTry(lic.Installed.Certificate, st.TriedAt) {
		if lic, err = s.tryRenewal(ctx, lic, &st); err != nil {
			return upkeep{}, err
		}
	}
	now := s.now()
	if isGivenUp(lic, now) {
		return upkeep{endsAt: math.MaxInt64, due: nextTry(lic.Installed.Certificate, st.TriedAt)}, nil
	}
	text := warning(lic, st.Failure, now)
	end := table.At(lic.Installed.End())
	if justEnded := st.WarnedAt < end && end <= now; text != "" && (justEnded || now > st.WarnedAt.Add(warnEvery)) {
		s.Log.WarnContext(ctx, text, "license", lic.ID, "site", lic.Installed.Site)
		_, err = s.Table.Update(ctx, table.Update(stateKey(lic.ID), table.Set(attrWarnedAt, now)))
	}
	return upkeep{lic.Installed.EndsAt, nextTry(lic.Installed.Certificate, st.TriedAt), text != ""}, err
}

func isGivenUp(lic license.License, now table.Time) bool {
	return now.UTC().Sub(lic.Installed.End()) > quietAfter
}

// nextTry is once a quarter of a certificate has passed. That leaves three quarters
// for an outage, and the tries come often enough to use the end of them.
func nextTry(c certificate.Certificate, triedAt table.Time) table.Time {
	if c.Renewal == nil {
		return table.Never
	}
	pause := min(max(time.Duration(c.Renewal.LastsSeconds)*time.Second/20, time.Second), longestPause)
	if c.License.Suspended {
		return triedAt.Add(pause) // No one can work until it hears that this is over.
	}
	return max(table.At(c.Issued().Add(length(c)/4)), triedAt.Add(pause))
}

// tryRenewal returns the license as it is afterwards, and notes how it went.
func (s *Sites) tryRenewal(ctx context.Context, lic license.License, st *state) (license.License, error) {
	renewed, failure := s.renew(ctx, lic)
	st.TriedAt = s.now()
	changes := []table.Change{table.Set(attrTriedAt, st.TriedAt), table.Remove(attrFailure)}
	switch {
	case failure != nil && ctx.Err() != nil:
		return lic, ctx.Err()
	case failure != nil:
		if !isGivenUp(lic, st.TriedAt) {
			s.Metrics.Record(metrics.SiteRenewalFailures, "", 1)
		}
		st.Failure, changes[1] = failure.Error(), table.Set(attrFailure, failure.Error())
	default:
		if st.Failure != "" {
			s.Log.InfoContext(ctx, "the certificate is renewed again", "license", lic.ID, "until", renewed.Installed.End())
		}
		lic, st.Failure = renewed, ""
	}
	return lic, table.Save(ctx, s.Table, table.Update(stateKey(lic.ID), changes...))
}
