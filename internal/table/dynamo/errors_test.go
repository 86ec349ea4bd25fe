package dynamo_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/table/dynamo"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func TestFailuresAreToldFromRefusals(t *testing.T) {
	failure := func(exception string) tabletest.HTTPFunc {
		return func(*http.Request) (*http.Response, error) { return tabletest.Failure(exception), nil }
	}
	cancellation := func(reasons ...string) tabletest.HTTPFunc {
		return func(*http.Request) (*http.Response, error) { return tabletest.Cancellation(reasons...), nil }
	}
	for name, c := range map[string]struct {
		answer tabletest.HTTPFunc
		want   error // nil: neither busy nor refused
		single bool
	}{
		"condition":                  {answer: cancellation("None", "ConditionalCheckFailed"), want: table.ErrStale},
		"conflict":                   {answer: cancellation("None", "TransactionConflict"), want: table.ErrBusy},
		"condition and conflict":     {answer: cancellation("ConditionalCheckFailed", "TransactionConflict"), want: table.ErrBusy},
		"throttled item":             {answer: cancellation("ThrottlingError", "None"), want: table.ErrBusy},
		"invalid item":               {answer: cancellation("ValidationError", "None")},
		"update meets a transaction": {answer: failure("TransactionConflictException"), want: table.ErrBusy, single: true},
		"update's condition":         {answer: failure("ConditionalCheckFailedException"), want: table.ErrStale, single: true},
		"still in progress":          {answer: failure("TransactionInProgressException"), want: table.ErrBusy},
		"throttled":                  {answer: failure("ThrottlingException"), want: table.ErrBusy},
		"over capacity":              {answer: failure("ProvisionedThroughputExceededException"), want: table.ErrBusy},
		"no table":                   {answer: failure("ResourceNotFoundException")},
		"no permission":              {answer: failure("AccessDeniedException")},
		"server error": {want: table.ErrBusy, answer: func(*http.Request) (*http.Response, error) {
			return tabletest.Reply(http.StatusInternalServerError, `{"__type":"InternalServerError"}`), nil
		}},
		"connection lost": {want: table.ErrBusy, answer: func(*http.Request) (*http.Response, error) {
			return nil, io.ErrUnexpectedEOF
		}},
		"name not resolved": {want: table.ErrBusy, answer: func(*http.Request) (*http.Response, error) {
			return nil, &net.DNSError{IsNotFound: true}
		}},
		"answer cut off": {want: table.ErrBusy, single: true, answer: func(*http.Request) (*http.Response, error) {
			reply := tabletest.Reply(http.StatusOK, "{}")
			reply.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
			return reply, nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := canned(c.answer)
				op := func(sort string) table.Op {
					return table.Update(table.Key{Partition: "p", Sort: sort}, table.Add("n", 1)).If("", table.Exists())
				}
				began := time.Now()
				var err error
				if c.single {
					_, err = store.Update(t.Context(), op("a"))
				} else {
					err = store.Write(t.Context(), op("a"), op("b"))
				}
				if err == nil {
					t.Fatal("succeeded")
				}
				for _, kind := range []error{table.ErrBusy, table.ErrStale} {
					if errors.Is(err, kind) != errors.Is(c.want, kind) {
						t.Errorf("got %v, want %v", err, c.want)
					}
				}
				if slept := time.Since(began); slept > 100*time.Millisecond {
					t.Errorf("the SDK backed off for %v of simulated time", slept)
				}
			})
		})
	}
}

func TestASnapshotThatMeetsATransactionIsBusy(t *testing.T) {
	store := canned(func(*http.Request) (*http.Response, error) { return tabletest.Cancellation("TransactionConflict"), nil })
	_, err := store.Snapshot(t.Context(), table.FormatKey)
	expect.Error(t, err, table.ErrBusy)
}

func TestCreateAcceptsAnExistingTable(t *testing.T) {
	cfg, name := tabletest.DynamoTable(t)
	store := dynamo.New(cfg, name)
	expect.OK(t, table.CheckFormat(t.Context(), store))
	expect.OK(t, store.Create(t.Context()))
	if items, err := store.Get(t.Context(), table.FormatKey); err != nil || items[0] == nil {
		t.Errorf("the table lost its item: %v", err)
	}
}

func TestAQueryGoesOnPastEmptyPages(t *testing.T) {
	const more = `,"LastEvaluatedKey":{"pk":{"S":"p"},"sk":{"S":"a"}}}`
	pages := []string{`{"Items":[]` + more, `{"Items":[]` + more, `{"Items":[{"pk":{"S":"p"},"sk":{"S":"b"}}]}`}
	store := canned(func(*http.Request) (*http.Response, error) {
		defer func() { pages = pages[1:] }()
		return tabletest.Reply(http.StatusOK, pages[0]), nil
	})
	keys, _, err := table.Take(table.Each[table.Key](store.Query(t.Context(), table.Range{Partition: "p"})), 9)
	expect.OK(t, err)
	expect.Equal(t, keys, []table.Key{{Partition: "p", Sort: "b"}})
}

func canned(answer tabletest.HTTPFunc) *dynamo.Table {
	return dynamo.New(aws.Config{
		Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: answer,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}, "table")
}
