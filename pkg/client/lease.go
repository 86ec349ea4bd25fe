package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/seatlease/seatlease/pkg/lease"
)

// Lease is the service's signed word that a seat is held, up to a deadline.
type Lease struct {
	ID     string
	Token  string // the JWT, for whoever wants to verify it again
	Claims lease.Claims

	secret   *string // a pointer, so that printing a Lease does not show it
	deadline instant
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

// Has reports whether the license included an entitlement when the lease was
// signed. Whether the seat is still held is for its context to say.
func (l Lease) Has(entitlement string) bool {
	return slices.Contains(l.Claims.Entitlements, entitlement)
}

// endsWithLicense reports whether it is the license's expiry that set the deadline.
func (l Lease) endsWithLicense() bool {
	// iat and the lifetime are each rounded down.
	return l.Claims.LicenseExpiresAt != 0 && l.Claims.LicenseExpiresAt-l.Claims.ExpiresAt <= 1
}

func (l Lease) path() string { return "/v1/leases/" + url.PathEscape(l.ID) }

// Checkout asks once for a lease, which the caller must renew and release.
// idempotencyKey must be random, such as from [rand.Text]; repeat it only to
// retry this checkout, which then cannot take a second seat.
func (c *Client) Checkout(ctx context.Context, idempotencyKey string) (Lease, error) {
	if err := c.ready(); err != nil {
		return Lease{}, err
	}
	return verifiedOnly(c.checkout(ctx, idempotencyKey, leaseRequest{}))
}

// Heartbeat asks once to renew a lease. After a passing failure, the old lease
// still holds until its deadline.
func (c *Client) Heartbeat(ctx context.Context, l Lease) (Lease, error) {
	if err := c.readyFor(l); err != nil {
		return Lease{}, err
	}
	return verifiedOnly(c.heartbeat(ctx, l, attemptLimit))
}

// Release asks once to give a lease back.
func (c *Client) Release(ctx context.Context, l Lease) error {
	if err := c.readyFor(l); err != nil {
		return err
	}
	return c.fetch(ctx, request{method: http.MethodDelete, path: l.path(), bearer: *l.secret}, nil)
}

func (c *Client) readyFor(l Lease) error {
	if l.secret == nil {
		return fmt.Errorf("%w: the lease is not from a checkout", ErrInvalidRequest)
	}
	return c.ready()
}

func verifiedOnly(l Lease, err error) (Lease, error) {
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

func (a *leaseAnswer) whole() bool { return a.ID != "" && (a.Token != "" || a.Position > 0) }

// checkout returns a lease beside [lease.ErrInvalidToken] too, so that a seat
// which was granted but cannot be trusted can be given back.
func (c *Client) checkout(ctx context.Context, idempotencyKey string, body leaseRequest) (Lease, error) {
	// This is checked here and not in setUp, so that calls which send neither still work.
	if err := cmp.Or(checkUTF8("Client.Holder", c.holder), checkUTF8("Client.Product", c.Product)); err != nil {
		return Lease{}, err
	}
	body.Holder, body.Product = c.holder, c.Product
	req := request{path: "/v1/leases", bearer: c.bearer, idempotencyKey: idempotencyKey}
	return c.askForLease(ctx, attemptLimit, req, body, Lease{})
}

func (c *Client) heartbeat(ctx context.Context, l Lease, limit time.Duration) (Lease, error) {
	return c.askForLease(ctx, limit, request{path: l.path() + "/heartbeat", bearer: *l.secret}, leaseRequest{}, l)
}

const nonceSeparator = "."

// askForLease renews the lease old, or takes a new one if that is zero.
func (c *Client) askForLease(ctx context.Context, limit time.Duration, req request, body leaseRequest, old Lease) (got Lease, err error) {
	req.method, body.Kids = http.MethodPost, c.keys.IDs()
	err = c.call(ctx, limit, func(ctx context.Context, base string) error {
		// Each attempt has its own nonce, so the token cannot be older than sent.
		// For a borrowed lease it also gets this machine's time signed.
		body.Nonce = fmt.Sprint(c.clock.wallNow().Unix(), nonceSeparator, rand.Text())
		req.body = body
		sent := c.clock.now()
		var answer leaseAnswer
		if err := c.send(ctx, base, req, &answer); err != nil {
			return err
		}
		got = Lease{ID: old.ID, secret: old.secret, Token: answer.Token, clock: &c.clock}
		if old.secret == nil {
			got.ID, got.secret = answer.ID, &answer.Secret
		}
		if answer.Token == "" {
			if !body.Wait && old.position == 0 {
				return fmt.Errorf("%w: the answer has none", lease.ErrInvalidToken)
			}
			got.position, got.pollAfter = answer.Position, answer.pollAfter
			got.deadline = sent + time.Duration(answer.ExpiresIn)*time.Second
			return nil
		}
		claims, err := c.verify(answer.Token, got.ID, body.Nonce)
		got.Claims, got.deadline = claims, sent+claims.Lifetime()
		return err
	})
	return got, err
}

// verify accepts only the vendor's word about this lease, given to this very request.
func (c *Client) verify(token, leaseID, nonce string) (lease.Claims, error) {
	read := c.keys.Verify
	if c.SkipVerify {
		read = readUnverified
	}
	claims, err := read(token)
	switch {
	case err != nil:
		return lease.Claims{}, err
	case claims.Nonce != nonce:
		return lease.Claims{}, fmt.Errorf("%w: it answers another request", lease.ErrInvalidToken)
	case claims.LeaseID != leaseID:
		return lease.Claims{}, fmt.Errorf("%w: it is for another lease", lease.ErrInvalidToken)
	}
	return claims, c.checkProduct(claims)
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
	return claims, nil
}
