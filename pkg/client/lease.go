package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/seatlease/seatlease/pkg/lease"
)

// Lease is the service's signed statement that a seat is held until a deadline.
type Lease struct {
	ID     string
	Token  string // the JWT, for whoever wants to verify it again
	Claims lease.Claims

	secret   *string // It is a pointer so that printing a Lease does not show it.
	draw     draw    // what every token of this lease must grant
	from     origin  // the service that granted it
	deadline instant
	ttl      time.Duration // how long it was given for
	clock    *clock

	// A place in the queue is a lease without a token.
	position  int
	pollAfter time.Duration
}

// Remaining returns the time until the lease's deadline, or zero after it.
func (l Lease) Remaining() time.Duration {
	if l.clock == nil {
		return 0
	}
	return max(0, l.deadline-l.clock.now())
}

// Lapsed reports whether the deadline has passed.
func (l Lease) Lapsed() bool { return l.Remaining() == 0 }

// Has reports whether the license included an entitlement when the lease was signed.
// It does not check that the seat is still held; use [Seat.Context] for that.
func (l Lease) Has(entitlement string) bool {
	return slices.Contains(l.Claims.Entitlements, entitlement)
}

// expiryError returns the refusal that is certain after the deadline, if the expiry of the
// license or of a feature set that. Otherwise it returns nil.
func (l Lease) expiryError() error {
	// Allow a second of difference, because iat and the lifetime are each rounded down.
	endsAt := func(expiry int64) bool { return expiry != 0 && expiry-l.Claims.ExpiresAt <= 1 }
	switch {
	case endsAt(l.Claims.LicenseExpiresAt):
		return ErrExpired
	case endsAt(l.Claims.FeaturesExpireAt):
		return ErrFeatureNotLicensed
	}
	return nil
}

func (l Lease) path() string { return "/v1/leases/" + url.PathEscape(l.ID) }

func (l Lease) heartbeatRequest() request {
	return request{path: l.path() + "/heartbeat", bearer: *l.secret, grantedBy: l.from}
}

func (l Lease) releaseRequest() request {
	return request{method: http.MethodDelete, path: l.path(), bearer: *l.secret, grantedBy: l.from}
}

// route leads to the lease's own service first. Once that is likely to be of no more
// use, the other addresses are asked too, which shows whether they are other services.
func (l Lease) route(timeout time.Duration) route {
	return route{timeout: timeout, first: l.from, passesOn: siteStopped, stopsAtOverload: !l.Lapsed()}
}

// Checkout asks once for a lease, which the caller must renew and release.
// idempotencyKey must be random, such as from [rand.Text]; repeat it only to
// retry this checkout, which then cannot take a second seat.
func (c *Client) Checkout(ctx context.Context, idempotencyKey string) (Lease, error) {
	if err := c.ready(); err != nil {
		return Lease{}, err
	}
	l, err := c.checkoutAt(ctx, route{}, idempotencyKey, leaseRequest{})
	if errors.Is(err, errCertificateEnded) && l.secret != nil {
		c.discard(ctx, l)
	}
	return zeroOnError(l, err)
}

// Heartbeat asks once to renew a lease. After a transient failure, the old lease
// still holds until its deadline.
func (c *Client) Heartbeat(ctx context.Context, l Lease) (Lease, error) {
	if err := c.readyFor(l); err != nil {
		return Lease{}, err
	}
	return zeroOnError(c.heartbeat(ctx, l))
}

// Release asks once to give a lease back.
func (c *Client) Release(ctx context.Context, l Lease) error {
	if err := c.readyFor(l); err != nil {
		return err
	}
	_, err := c.fetch(ctx, route{first: l.from, stopsAtOverload: true}, l.releaseRequest(), nil)
	return err
}

func (c *Client) readyFor(l Lease) error {
	if l.secret == nil {
		return fmt.Errorf("%w: the lease is not from a checkout", ErrInvalidRequest)
	}
	return c.ready()
}

func zeroOnError(l Lease, err error) (Lease, error) {
	if err != nil {
		return Lease{}, err
	}
	return l, nil
}

type leaseRequest struct {
	Holder  string   `json:"holder,omitempty"`
	Product string   `json:"product,omitempty"`
	Nonce   string   `json:"nonce"`
	Kids    []string `json:"kids,omitempty"`

	BuildDate     string `json:"build_date,omitempty"`
	Features      draw   `json:"features,omitempty"`
	IdleSeconds   int    `json:"idle_seconds,omitempty"`
	Wait          bool   `json:"wait,omitempty"`
	BorrowSeconds int    `json:"borrow_seconds,omitempty"`
	Machine       string `json:"machine,omitempty"`
}

type leaseAnswer struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
	Token  string `json:"token"`

	Position  int `json:"position"`
	ExpiresIn int `json:"expires_in"`
	pollAfter time.Duration
}

func (a *leaseAnswer) valid() bool { return a.ID != "" && (a.Token != "" || a.Position > 0) }

// checkoutAt returns the lease even with [lease.ErrInvalidToken], so that the caller
// can release a seat that was granted with a token it cannot trust.
func (c *Client) checkoutAt(ctx context.Context, r route, idempotencyKey string, body leaseRequest) (Lease, error) {
	body.Holder, body.Product, body.Kids, body.Features = escapeInvalidUTF8(c.holder), c.Product, c.keys.IDs(), c.draw
	body.BuildDate = c.BuildDate
	req := request{path: "/v1/leases", bearer: c.bearer, idempotencyKey: idempotencyKey}
	r.timeout = attemptTimeout
	if !r.only && !body.Wait {
		r.passesOn = refusedOnlyHere
	}
	return c.requestLease(ctx, r, req, body, Lease{})
}

func (c *Client) heartbeat(ctx context.Context, l Lease) (Lease, error) {
	return c.requestLease(ctx, l.route(attemptTimeout), l.heartbeatRequest(), leaseRequest{Kids: c.keys.IDs()}, l)
}

const nonceSeparator = "."

// requestLease renews the lease old, or takes a new one if that is zero.
func (c *Client) requestLease(ctx context.Context, r route, req request, body leaseRequest, old Lease) (got Lease, err error) {
	req.method = http.MethodPost
	var untrusted []Lease
	err = c.call(ctx, r, func(ctx context.Context, base string) (origin, error) {
		// Each attempt has its own nonce, which proves that the token was signed after this
		// request was sent. The nonce starts with this machine's time, so that a borrowed
		// lease carries a signed record of when it began.
		body.Nonce = fmt.Sprint(c.clock.wallNow().Unix(), nonceSeparator, rand.Text())
		req.body = body
		sent := c.clock.now()
		var answer leaseAnswer
		from, err := c.send(ctx, base, req, &answer)
		if err != nil {
			return from, err
		}
		got = Lease{ID: old.ID, secret: old.secret, draw: old.draw, from: from, Token: answer.Token, clock: &c.clock}
		if old.secret == nil {
			got.ID, got.secret, got.draw = answer.ID, &answer.Secret, body.Features
		}
		if answer.Token == "" {
			if !body.Wait && old.position == 0 {
				return from, fmt.Errorf("%w: the answer has none", lease.ErrInvalidToken)
			}
			got.position, got.pollAfter = answer.Position, answer.pollAfter
			got.ttl = time.Duration(answer.ExpiresIn) * time.Second
			got.deadline = sent + got.ttl
			return from, nil
		}
		claims, err := c.verify(got, body.Nonce)
		got.Claims, got.ttl, got.deadline = claims, claims.Lifetime(), sent+claims.Lifetime()
		got.from.site = claims.Site != ""
		if err != nil && old.secret == nil {
			untrusted = append(untrusted, got)
		}
		return from, err
	})
	// The caller learns of one lease at most, so release any that another service granted.
	if err != nil && !shouldFailOver(err) && body.BorrowSeconds == 0 {
		got = Lease{}
	}
	for _, l := range untrusted {
		if got.secret == nil || !got.from.gave(l.from) && l.from.name != "" {
			c.discard(ctx, l)
		}
	}
	return got, err
}

// verify accepts a lease's token only if the vendor signed it for this lease, its
// features and this request.
func (c *Client) verify(l Lease, nonce string) (lease.Claims, error) {
	read := c.keys.Verify
	if c.SkipVerify {
		read = readUnverified
	}
	claims, err := read(l.Token)
	switch {
	case err != nil:
		return lease.Claims{}, err
	case claims.Nonce != nonce:
		return lease.Claims{}, fmt.Errorf("%w: it answers another request", lease.ErrInvalidToken)
	case claims.LeaseID != l.ID:
		return lease.Claims{}, fmt.Errorf("%w: it is for another lease", lease.ErrInvalidToken)
	case !l.draw.equals(claims.Features):
		return lease.Claims{}, fmt.Errorf("%w: it grants %v, and the request was for %v", lease.ErrInvalidToken, draw(claims.Features), l.draw)
	}
	return claims, cmp.Or(c.checkProduct(claims), c.checkCertificate(claims), c.checkMaintenance(claims))
}

func (c *Client) checkProduct(claims lease.Claims) error {
	if c.Product != "" && claims.Product != c.Product {
		return fmt.Errorf("%w: it is for the product %q", lease.ErrInvalidToken, claims.Product)
	}
	return nil
}

func readUnverified(token string) (claims lease.Claims, err error) {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return lease.Claims{}, lease.ErrInvalidToken
	}
	claims.SiteExpiresAt = unverifiedSiteExpiry(token)
	return claims, nil
}
