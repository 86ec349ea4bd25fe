package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatlease/seatlease/pkg/client"
)

const (
	// stragglerLife is how long a request that was given up on may still act:
	// API Gateway's limit.
	stragglerLife = 30 * time.Second

	askPause = 250 * time.Millisecond
)

var errTooSlow = errors.New("the service answers too slowly to show that a silent holder keeps its seat")

// crash starts with a short TTL, and takes a longer one if that ran out before
// anyone could be refused.
func (r *run) crash(ctx context.Context) (detail string, err error) {
	for _, ttl := range []time.Duration{3 * time.Second, 15 * time.Second, time.Minute} {
		if detail, err = r.crashWith(ctx, ttl); !errors.Is(err, errTooSlow) {
			break
		}
	}
	return detail, err
}

// crashWith lets the holder of a license's only seat fall silent, and has
// another ask for the seat until it gets it.
func (r *run) crashWith(ctx context.Context, ttl time.Duration) (string, error) {
	lic, err := r.newLicense(ctx, 1, ttl)
	if err != nil {
		return "", err
	}
	silent, heir := r.newHolder(lic, "silent"), r.newHolder(lic, "heir")
	sent := time.Now()
	abandoned, err := silent.checkout(ctx)
	if err != nil {
		return "", err
	}
	// The lease began between sent and answered, and the servers' clocks may
	// differ by the skew. So it is surely live until one bound, and over by the other.
	answered := time.Now()
	liveUntil, overBy := sent.Add(ttl), answered.Add(ttl+2*skew)
	if silent.unanswered {
		overBy = overBy.Add(stragglerLife) // a late duplicate renews the lease
	}
	terms := fmt.Sprintf("TTL %v + skew %v", ttl, skew)

	for refusals := 0; ; refusals++ {
		asked := time.Now()
		inherited, err := heir.checkout(ctx)
		silence := time.Since(answered).Round(100 * time.Millisecond)
		switch {
		case errors.Is(err, client.ErrNoSeats) && asked.After(overBy):
			return "", fmt.Errorf("a silent holder's seat was still refused after %v (%s)", silence, terms)
		case errors.Is(err, client.ErrNoSeats):
			time.Sleep(askPause)
		case err != nil:
			return "", err
		case time.Now().Before(liveUntil), !heir.unanswered && withinSkew(abandoned, inherited):
			return "", fmt.Errorf("a silent holder's seat was given away after only %v (%s)", silence, terms)
		case refusals == 0:
			return "", errTooSlow
		default:
			return fmt.Sprintf("a silent holder's seat was refused, and had after %v (%s)", silence, terms), nil
		}
	}
}

// withinSkew holds a server to its own clock, which is exact if the request
// that got the new lease is also the one that ended the old.
func withinSkew(old, next client.Lease) bool {
	return next.Claims.IssuedAt < old.Claims.ExpiresAt+int64(skew.Seconds())
}
