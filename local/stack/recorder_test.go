package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
	"github.com/seatlease/seatlease/local/stack/template"
)

// recorder is a proxy that notes the permissions which the functions' calls need.
type recorder struct {
	url string

	mu     sync.Mutex
	needed map[template.Permission]bool
}

func record(t *testing.T, endpoint string) *recorder {
	t.Helper()
	target, err := url.Parse(endpoint)
	expect.OK(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	rec := &recorder{needed: map[template.Permission]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the caller has hung up
		}
		rec.note(t, r, body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	rec.url = server.URL
	return rec
}

var credentialScope = regexp.MustCompile(`Credential=(\w+)/\d+/[\w-]+/([\w-]+)/`)

func (rec *recorder) note(t *testing.T, r *http.Request, body []byte) {
	var input awsInput
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil || json.Unmarshal(body, &input) != nil {
		t.Errorf("cannot tell which permission this call needs: %s", body)
		return
	}
	caller, service := scope[1], scope[2]
	if caller == operator {
		return
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	need := func(operation string, on awsInput) {
		rec.needed[template.Permission{Function: caller, Action: service + ":" + operation, Resource: on.resource(), Partition: on.Key.PK.S}] = true
	}
	if len(input.TransactItems) == 0 {
		need(tabletest.Operation(r), input)
	}
	// IAM has no action for a transaction: its Put needs PutItem, and so on.
	for _, item := range input.TransactItems {
		for kind, target := range item {
			need(kind+"Item", target)
		}
	}
}

func (rec *recorder) made() []template.Permission {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return slices.Collect(maps.Keys(rec.needed))
}

// awsInput is the part of a call, or of a transaction's item, that names resources.
type awsInput struct {
	TableName, IndexName, SecretID string
	Key                            struct{ PK struct{ S string } }
	TransactItems                  []map[string]awsInput
}

func (in awsInput) resource() string {
	switch {
	case in.IndexName != "":
		return tableARN(in.TableName) + "/index/" + in.IndexName
	case in.TableName != "":
		return tableARN(in.TableName)
	}
	return cmp.Or(in.SecretID, "a resource that the recorder cannot name")
}
