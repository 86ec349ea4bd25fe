package usage

import (
	"cmp"
	"context"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

// lease is an ended or stored lease.
type lease struct {
	pool.Ended
	holder holderID
}

// began is when the lease was first stored, seated or not.
func (l lease) began() table.Time { return cmp.Or(l.QueuedAt, l.From) }

// records holds the leases and refusals that affect one day.
type records struct {
	leases   []lease
	refusals []refusal
}

// readRecords returns the records of a span, keyed by the midnight that starts each
// day. A day also gets the records from just before it, because the demand of a
// refusal can last past midnight.
func (s Store) readRecords(ctx context.Context, lic license.License, during span, indexLag time.Duration) (map[table.Time]records, error) {
	during.from -= refusalDemand
	history, err := s.Pools.History(ctx, lic, during.from, table.At(s.Now())+1, indexLag)
	if err != nil {
		return nil, err
	}
	refusals, err := s.refusals(ctx, lic.ID, during)
	if err != nil {
		return nil, err
	}
	days, ids := map[table.Time]records{}, map[string]holderID{}
	for _, ended := range history {
		if _, known := ids[ended.Holder]; !known {
			ids[ended.Holder] = identify(ended.Holder)
		}
		l := lease{ended, ids[ended.Holder]}
		for at := midnight(max(l.began(), during.from)); at <= l.Until+refusalDemand && at < during.until; at += day {
			days[at] = records{append(days[at].leases, l), nil}
		}
	}
	for _, r := range refusals {
		for at := midnight(r.at); at <= r.at+refusalDemand; at += day {
			days[at] = records{days[at].leases, append(days[at].refusals, r)}
		}
	}
	return days, nil
}

// byFeature sorts the records by feature. A lease is in those of each that it drew.
func (r records) byFeature() map[string]records {
	of := map[string]records{}
	for _, l := range r.leases {
		for _, name := range l.Features.Features() {
			of[name] = records{append(of[name].leases, l), nil}
		}
	}
	for _, refused := range r.refusals {
		of[refused.feature] = records{of[refused.feature].leases, append(of[refused.feature].refusals, refused)}
	}
	return of
}
