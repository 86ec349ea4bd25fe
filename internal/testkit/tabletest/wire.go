package tabletest

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// HTTPFunc stands in for the AWS SDK's HTTP client, to see or change what
// crosses the wire.
type HTTPFunc func(*http.Request) (*http.Response, error)

// Do implements aws.HTTPClient.
func (f HTTPFunc) Do(r *http.Request) (*http.Response, error) { return f(r) }

// Operation returns the name of the AWS call that r makes, such as "GetItem".
func Operation(r *http.Request) string {
	_, name, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return name
}

// Reply returns an answer in DynamoDB's protocol.
func Reply(status int, body string) *http.Response {
	return &http.Response{
		StatusCode:    status,
		Header:        http.Header{"Content-Type": {"application/x-amz-json-1.0"}},
		Body:          io.NopCloser(bytes.NewBufferString(body)),
		ContentLength: int64(len(body)),
	}
}

// Failure returns DynamoDB's answer for an exception.
func Failure(exception string) *http.Response {
	return Reply(http.StatusBadRequest, `{"__type":"com.amazonaws.dynamodb.v20120810#`+exception+`","message":"injected"}`)
}

// Cancellation returns DynamoDB's answer for a transaction that was cancelled
// for these reasons, one per item. No stand-in produces a conflict by itself.
func Cancellation(reasons ...string) *http.Response {
	return Reply(http.StatusBadRequest, `{"__type":"com.amazonaws.dynamodb.v20120810#TransactionCanceledException",`+
		`"CancellationReasons":[{"Code":"`+strings.Join(reasons, `"},{"Code":"`)+`"}]}`)
}
