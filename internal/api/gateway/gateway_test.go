package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/seatlease/seatlease/internal/api/gateway"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestAnEventReachesTheHandlerAsItWasSent(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /things/{name}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, r.PathValue("name"), r.URL.Query().Get("q"), r.Header.Get("Idempotency-Key"), string(body), gateway.RequestID(r.Context()))
	})
	event := gateway.Request{
		RawPath: "/things/50%?", RawQueryString: "q=a%26b", Headers: map[string]string{"idempotency-key": "k"},
		Body: "aG9sZGVy", IsBase64Encoded: true,
	}
	event.RequestContext.HTTP.Method, event.RequestContext.RequestID = "POST", "r1"

	response, err := gateway.Adapt(mux)(t.Context(), event)
	expect.OK(t, err)
	expect.Equal(t, response, gateway.Response{StatusCode: 202, Headers: map[string]string{"Retry-After": "1"}, Body: "50%? a&b k holder r1\n"})
}
