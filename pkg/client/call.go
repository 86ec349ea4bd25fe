package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/seatlease/seatlease/pkg/lease"
)

const (
	attemptTimeout  = 10 * time.Second
	failoverTimeout = 3 * time.Second // replaces attemptTimeout while there is another address to try
	maxAnswerBytes  = 4 << 20
)

// request is one call of a route.
type request struct {
	method, path   string
	bearer         string
	idempotencyKey string
	body           any

	// sendings, if set, counts the times that the request may have reached the service.
	sendings *atomic.Int32
}

// answer is the body of a success.
type answer interface {
	// valid reports whether the answer has the fields that the service always sends. A
	// captive portal's JSON does not.
	valid() bool
}

// call waits out any pause, and then tries one address after another until the
// service answers.
func (c *Client) call(ctx context.Context, timeout time.Duration, attempt func(ctx context.Context, base string) error) (err error) {
	wait, addresses := c.scheduler.schedule(c.clock.now())
	if err := sleep(ctx, wait); err != nil {
		return err
	}
	for i, addr := range addresses {
		thisTimeout := timeout
		if i < len(addresses)-1 {
			thisTimeout = min(timeout, failoverTimeout)
		}
		attemptCtx, cancel := context.WithTimeoutCause(ctx, thisTimeout, fmt.Errorf("no answer within %v", thisTimeout.Round(time.Millisecond)))
		err = attempt(attemptCtx, addr.url)
		cancel()
		c.scheduler.recordAttempt(c.clock.now(), addr, err)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
		}
		// Every address leads to the same table, so trying another would only add to an
		// overload.
		if !shouldFailOver(err) || overloaded(err) {
			break
		}
	}
	c.scheduler.pauseAfter(c.clock.now(), err)
	return err
}

// fetch calls a route whose request is the same in each attempt.
func (c *Client) fetch(ctx context.Context, req request, want answer) error {
	return c.call(ctx, attemptTimeout, func(ctx context.Context, base string) error { return c.send(ctx, base, req, want) })
}

// shouldFailOver reports whether another address might give a better answer.
func shouldFailOver(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, lease.ErrInvalidToken)
}

// send makes one request, and reads its answer into want. If that is nil, it
// expects no content.
func (c *Client) send(ctx context.Context, base string, req request, want answer) error {
	r, err := req.build(ctx, base)
	if err != nil {
		return err
	}
	resp, err := c.do(r, req.sendings)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
		resp.Body.Close()
	}
	if err != nil {
		c.http.CloseIdleConnections() // The idle ones use the same network, and are probably dead too.
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if want == nil && resp.StatusCode == http.StatusNoContent ||
		want != nil && resp.StatusCode < http.StatusMultipleChoices && json.Unmarshal(body, want) == nil && want.valid() {
		if waiting, ok := want.(*leaseAnswer); ok {
			waiting.pollAfter = parseRetryAfter(resp.Header)
		}
		return nil
	}
	if target, ok := redirectTarget(r, resp); ok {
		return c.redirectError(base, req.path, target, resp)
	}
	return responseError(resp, body, r.URL.Host)
}

// do sends r, and counts its sendings if there is a counter.
func (c *Client) do(r *http.Request, sendings *atomic.Int32) (*http.Response, error) {
	if sendings == nil {
		return c.http.Do(r)
	}
	// When a connection dies, net/http may send the request again by itself. It asks
	// for the body anew each time.
	getBody := r.GetBody
	r.GetBody = func() (io.ReadCloser, error) {
		sendings.Add(1)
		return getBody()
	}
	resp, err := c.http.Do(r)
	if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" {
		sendings.Add(1)
	}
	return resp, err
}

func (req request) build(ctx context.Context, base string) (*http.Request, error) {
	var payload []byte
	if req.body != nil {
		var err error
		if payload, err = json.Marshal(req.body); err != nil {
			return nil, err
		}
	}
	r, err := http.NewRequestWithContext(ctx, req.method, base+req.path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+req.bearer)
	r.Header.Set("Content-Type", "application/json")
	if req.idempotencyKey != "" {
		r.Header.Set("Idempotency-Key", req.idempotencyKey)
	}
	return r, nil
}

// responseError trusts the error code only if the body has every field of a
// Seatlease problem, because other servers say "not_found" too.
func responseError(resp *http.Response, body []byte, host string) *Error {
	refused := &Error{StatusCode: resp.StatusCode, RetryAfter: parseRetryAfter(resp.Header)}
	var problem struct {
		Status    int    `json:"status"`
		Code      string `json:"code"`
		Detail    string `json:"detail"`
		RequestID string `json:"request_id"`
		Feature   string `json:"feature"`
		Group     string `json:"group"`
		Reason    string `json:"reason"`
		Balance
	}
	if json.Unmarshal(body, &problem) == nil && problem.Status == resp.StatusCode && problem.Code != "" && problem.RequestID != "" {
		refused.Code, refused.Detail, refused.RequestID, refused.Balance = problem.Code, problem.Detail, problem.RequestID, problem.Balance
		refused.Feature, refused.Group, refused.Reason = problem.Feature, problem.Group, problem.Reason
	} else {
		refused.Detail = fmt.Sprintf("HTTP %d from %s is not the service's answer; a proxy, gateway or sign-in page may be in the way", resp.StatusCode, host)
	}
	return refused
}

// parseRetryAfter compares a date with the response's Date header, because this
// machine's clock may be wrong.
func parseRetryAfter(header http.Header) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		if date, err := http.ParseTime(header.Get("Date")); err == nil {
			wait = until.Sub(date)
		}
	}
	return min(max(wait, 0), maxRetryAfter)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	}
}
