package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/admin"
	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/lib/jitter"
	"github.com/seatlease/seatlease/pkg/client"
)

const (
	patience   = 2 * time.Minute
	retryPause = 2 * time.Second // at most, and on top of any Retry-After
)

// passing reports whether err leaves open what the service would say: busy, a
// gateway's 429 or 5xx, or no answer.
func passing(err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status >= http.StatusInternalServerError
	}
	return errors.Is(err, client.ErrUnavailable) || errors.Is(err, admin.ErrUnreachable) || errors.Is(err, admin.ErrForeign)
}

// patiently repeats a call while its failure is a passing one.
func patiently(ctx context.Context, call func() error) error {
	for began := time.Now(); ; {
		err := call()
		if !passing(err) {
			return err
		}
		if time.Since(began) > patience {
			return fmt.Errorf("still failing after %v: %w", patience, err)
		}
		if jitter.Sleep(ctx, retryPause) != nil {
			return err
		}
	}
}
