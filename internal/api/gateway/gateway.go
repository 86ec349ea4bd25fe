// Package gateway runs an [http.Handler] behind an API Gateway HTTP API, with
// payload format 2.0 and the $default stage.
package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

// Request is the event that a function receives.
type Request = events.APIGatewayV2HTTPRequest

// Response is what it returns.
type Response = events.APIGatewayV2HTTPResponse

// Adapt returns a Lambda handler that passes each event to h. The API answers
// only in UTF-8, and sets no cookies.
func Adapt(h http.Handler) func(context.Context, Request) (Response, error) {
	return func(ctx context.Context, event Request) (Response, error) {
		r, err := newRequest(ctx, event)
		if err != nil {
			return Response{}, err
		}
		w := &recorder{header: http.Header{}}
		h.ServeHTTP(w, r)
		headers := make(map[string]string, len(w.header))
		for name, values := range w.header {
			headers[name] = strings.Join(values, ", ")
		}
		return Response{StatusCode: cmp.Or(w.status, http.StatusOK), Headers: headers, Body: w.body.String()}, nil
	}
}

func newRequest(ctx context.Context, event Request) (*http.Request, error) {
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, err
		}
	}
	r := &http.Request{
		Method: event.RequestContext.HTTP.Method,
		// The path arrives decoded. Parsing it again would read a ? or % in it as syntax.
		URL:           &url.URL{Path: event.RawPath, RawQuery: event.RawQueryString},
		Host:          event.RequestContext.DomainName,
		Header:        make(http.Header, len(event.Headers)),
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}
	for name, value := range event.Headers {
		r.Header.Set(name, value)
	}
	return r.WithContext(context.WithValue(ctx, requestIDKey{}, event.RequestContext.RequestID)), nil
}

type requestIDKey struct{}

// RequestID returns the id under which the gateway logged the request, or ""
// if it did not come through one.
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}

type recorder struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (w *recorder) Header() http.Header         { return w.header }
func (w *recorder) Write(b []byte) (int, error) { return w.body.Write(b) }
func (w *recorder) WriteHeader(status int)      { w.status = cmp.Or(w.status, status) }
