package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Pool is a license as the team that shares it sees it.
type Pool struct {
	Seats   int        `json:"seats"`
	Used    int        `json:"used"`
	Waiting int        `json:"waiting"`
	Leases  []Teammate `json:"leases"`  // oldest first
	Waiters []Waiter   `json:"waiters"` // the first 100, in order
}

// Waiter is a teammate in the queue.
type Waiter struct {
	Holder   string    `json:"holder"`
	QueuedAt time.Time `json:"queued_at"`
}

// Teammate is the holder of a lease. The name is the holder's own claim, so
// show it as text.
type Teammate struct {
	Holder     string    `json:"holder"`
	AcquiredAt time.Time `json:"acquired_at"`
}

type poolPage struct {
	Pool
	NextCursor string `json:"next_cursor"`
}

func (p *poolPage) valid() bool { return p.Leases != nil }

// Pool says who holds the seats, and who waits. It does not retry.
func (c *Client) Pool(ctx context.Context) (Pool, error) {
	if err := c.ready(); err != nil {
		return Pool{}, err
	}
	var pool Pool
	for cursor := ""; ; {
		var page poolPage
		req := request{method: http.MethodGet, path: "/v1/pool?limit=1000&cursor=" + url.QueryEscape(cursor), bearer: c.bearer}
		if err := c.fetch(ctx, req, &page); err != nil {
			return Pool{}, err
		}
		page.Leases, page.Waiters = append(pool.Leases, page.Leases...), append(pool.Waiters, page.Waiters...)
		if pool, cursor = page.Pool, page.NextCursor; cursor == "" {
			break
		}
	}
	slices.SortStableFunc(pool.Leases, func(a, b Teammate) int { return a.AcquiredAt.Compare(b.AcquiredAt) })
	return pool, nil
}
