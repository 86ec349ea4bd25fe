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
		w := &recorder{header: http.Header{}}
		h.ServeHTTP(w, newRequest(ctx, event))
		headers := make(map[string]string, len(w.header))
		for name, values := range w.header {
			headers[name] = strings.Join(values, ", ")
		}
		return Response{StatusCode: cmp.Or(w.status, http.StatusOK), Headers: headers, Body: w.body.String()}, nil
	}
}

func newRequest(ctx context.Context, event Request) *http.Request {
	body, length := bodyOf(event)
	r := &http.Request{
		Method: event.RequestContext.HTTP.Method,
		// The path arrives decoded. Parsing it again would read a ? or % in it as syntax.
		URL:           &url.URL{Path: event.RawPath, RawQuery: event.RawQueryString},
		Host:          event.RequestContext.DomainName,
		Header:        make(http.Header, len(event.Headers)),
		Body:          io.NopCloser(body),
		ContentLength: length,
	}
	for name, value := range event.Headers {
		r.Header.Set(name, value)
	}
	return r.WithContext(context.WithValue(ctx, requestIDKey{}, event.RequestContext.RequestID))
}

// bodyOf returns an event's body and its length. A body that cannot be decoded fails
// when it is read, as a broken one does in net/http, so the handler answers both alike.
func bodyOf(event Request) (io.Reader, int64) {
	if !event.IsBase64Encoded {
		return strings.NewReader(event.Body), int64(len(event.Body))
	}
	body, err := base64.StdEncoding.DecodeString(event.Body)
	if err != nil {
		return brokenBody{err}, -1
	}
	return bytes.NewReader(body), int64(len(body))
}

type brokenBody struct{ err error }

func (b brokenBody) Read([]byte) (int, error) { return 0, b.err }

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
