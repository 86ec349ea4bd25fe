package check

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/pkg/client"
)

const (
	raceSeats   = 5
	raceHolders = 50
	raceTTL     = time.Hour // No winner's lease may lapse while others are still trying.
)

func (c *checker) race(ctx context.Context) (string, error) {
	lic, err := c.newLicense(ctx, raceSeats, raceTTL)
	if err != nil {
		return "", err
	}
	var mu sync.Mutex
	holders, ctx := errgroup.WithContext(ctx)
	for i := range raceHolders {
		h := c.newHolder(lic, fmt.Sprint("racer ", i))
		holders.Go(func() error {
			lease, err := h.checkout(ctx)
			if errors.Is(err, client.ErrNoSeats) {
				return nil
			}
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				c.winners = append(c.winners, grant{h, lease})
			}
			return err
		})
	}
	if err := holders.Wait(); err != nil {
		return "", err
	}
	outcome := fmt.Sprintf("%d of %d clients got one of %d seats", len(c.winners), raceHolders, raceSeats)
	switch {
	case len(c.winners) > raceSeats:
		return "", fmt.Errorf("too many: %s", outcome)
	case len(c.winners) < raceSeats:
		return "", fmt.Errorf("too few: %s", outcome)
	}
	return outcome, nil
}

func (c *checker) renewAndRelease(ctx context.Context) (string, error) {
	for _, winner := range c.winners {
		heartbeat := func() error {
			_, err := winner.client.Heartbeat(ctx, winner.lease)
			return err
		}
		if err := withRetries(ctx, heartbeat); err != nil {
			return "", fmt.Errorf("heartbeat: %w", err)
		}
		if err := withRetries(ctx, func() error { return winner.client.Release(ctx, winner.lease) }); err != nil {
			return "", fmt.Errorf("release: %w", err)
		}
		switch err := withRetries(ctx, heartbeat); {
		case err == nil:
			return "", errors.New("a lease was renewed after its release")
		case !errors.Is(err, client.ErrLeaseLost):
			return "", fmt.Errorf("heartbeat after release: %w", err)
		}
	}
	return "each lease was renewed, released, and then refused", nil
}
