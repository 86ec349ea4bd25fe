package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
)

// URL returns the address that the client has connected to, or else the first.
func (c Client) URL() string { return c.candidates()[0] }

// candidates returns the addresses that a request may go to. A client stays with the
// first that it connects to, so the pages of a list all come from one place, and
// only the first of them waits for an address that is down.
func (c Client) candidates() []string {
	if url := c.connectedTo.Load(); url != nil {
		return []string{*url}
	}
	return c.urls
}

// send goes on to the next address only if it got no connection, and so sent nothing.
// After any other failure the request may have taken effect.
func (c Client) send(ctx context.Context, method, path string, payload []byte) (answer, error) {
	var failures []error
	for _, url := range c.candidates() {
		var connected atomic.Bool
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
		got, err := c.sendTo(httptrace.WithClientTrace(ctx, trace), url, method, path, payload)
		if connected.Load() {
			c.connectedTo.Store(&url)
		}
		if err == nil {
			return got, nil
		}
		failures = append(failures, unreachable(url, err))
		if connected.Load() || ctx.Err() != nil {
			break
		}
	}
	return answer{}, fmt.Errorf("%w; check the address, and that the service is running", errors.Join(failures...))
}
