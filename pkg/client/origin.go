package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
)

const (
	serviceHeader = "Seatlease-Service" // names the service that gave an answer
	sitesHeader   = "Seatlease-Sites"   // tells a site that this client can verify its tokens
)

// origin is the service that gave an answer. Its zero value stands for none.
type origin struct {
	url  string // where it was reached
	name string // empty if it is too old to have one, or its answer was lost
	site bool   // It has signed a token as a site.
}

func (o origin) known() bool { return o.url != "" }

// gave reports whether an answer is from this service. The copies of one service differ
// in having a name while it is being upgraded.
func (o origin) gave(answer origin) bool {
	switch {
	case answer.name == "":
		return o.url == answer.url || !o.site // A service without a name is never a site.
	case o.name == "":
		return o.url == answer.url
	}
	return o.name == answer.name
}

// originOf returns the service that err is from, if it is a service's own answer.
func originOf(err error) origin {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.from
	}
	return origin{}
}

// otherServiceError stands for an answer from a service that knows nothing of the lease
// in question. It says nothing about that lease, and so is [ErrUnavailable].
type otherServiceError struct{ asked, wanted string }

func (e otherServiceError) Error() string {
	return fmt.Sprintf("%v: %s is not the service that was asked for the lease, which was at %s", ErrUnavailable, e.asked, e.wanted)
}

func (otherServiceError) Unwrap() error { return ErrUnavailable }

func isOtherService(err error) bool {
	_, ok := errors.AsType[otherServiceError](err)
	return ok
}

// identify asks which service is at an address, with a request that changes nothing.
func (c *Client) identify(ctx context.Context, base string) (origin, error) {
	from, err := c.send(ctx, base, request{method: http.MethodGet, path: "/v1/pool?limit=1", bearer: c.bearer}, new(poolPage))
	if from.known() {
		return from, nil // A refusal names the service too.
	}
	return from, cmp.Or(err, ErrUnavailable)
}
