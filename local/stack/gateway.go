package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/local/stack/template"
)

// maxPayloadBytes is Lambda's limit on an event.
const maxPayloadBytes = 6 << 20

// gateway stands in for an HTTP API with payload format 2.0 and the $default
// stage. Its routes are in order of preference.
type gateway []route

type route struct {
	template.Route
	function *function
}

func newGateway(functions []*function) (g gateway) {
	for _, f := range functions {
		for _, r := range f.Routes {
			g = append(g, route{r, f})
		}
	}
	slices.SortFunc(g, func(a, b route) int { return a.Compare(b.Route) })
	return g
}

func (g gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	chosen := slices.IndexFunc(g, func(candidate route) bool { return candidate.Matches(r.Method, r.URL.Path) })
	if chosen < 0 {
		refuse(w, http.StatusNotFound)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayloadBytes))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge)
		return
	}
	if err := g[chosen].forward(w, r, body); err != nil {
		refuse(w, http.StatusInternalServerError)
	}
}

// forward writes nothing if it fails.
func (rt route) forward(w http.ResponseWriter, r *http.Request, body []byte) error {
	event, err := json.Marshal(newEvent(rt.Key(), r, body))
	if err != nil {
		return err
	}
	answer, err := rt.function.invoke(r.Context(), event)
	if err != nil {
		return err
	}
	var response events.APIGatewayV2HTTPResponse
	if err := json.Unmarshal(answer, &response); err != nil {
		return err
	}
	content := []byte(response.Body)
	if response.IsBase64Encoded {
		if content, err = base64.StdEncoding.DecodeString(response.Body); err != nil {
			return err
		}
	}
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	w.Header()["Set-Cookie"] = response.Cookies
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(content)
	return nil
}

func newEvent(routeKey string, r *http.Request, body []byte) events.APIGatewayV2HTTPRequest {
	sourceIP, _, _ := net.SplitHostPort(r.RemoteAddr)
	event := events.APIGatewayV2HTTPRequest{
		Version:        "2.0",
		RouteKey:       routeKey,
		RawPath:        r.URL.Path, // decoded, despite its name
		RawQueryString: r.URL.RawQuery,
		Headers:        map[string]string{"host": r.Host},
		Body:           string(body),
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			RouteKey:   routeKey,
			Stage:      "$default",
			RequestID:  code.Random(16),
			DomainName: r.Host,
			TimeEpoch:  time.Now().UnixMilli(),
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{
				Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: sourceIP, UserAgent: r.UserAgent(),
			},
		},
	}
	for name, values := range r.Header {
		if name == "Cookie" {
			event.Cookies = strings.Split(strings.Join(values, "; "), "; ")
		} else {
			event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
		}
	}
	if len(body) > 0 && (r.Header.Get("Content-Type") != "application/json" || !utf8.Valid(body)) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return event
}

// refuse answers as API Gateway does, which is not with one of the API's problems.
func refuse(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%q}`, http.StatusText(status))
}
