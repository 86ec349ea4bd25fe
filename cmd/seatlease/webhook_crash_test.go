//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/webhook"
)

func TestKillBetweenAChangeAndItsDeliveryLosesNoEvent(t *testing.T) {
	t.Parallel()
	const licenses = 20
	var restarted atomic.Bool
	delivered := make(chan string, 10*licenses)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event webhook.Event
		if !restarted.Load() || json.NewDecoder(r.Body).Decode(&event) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		delivered <- event.Data.ID
	}))
	defer receiver.Close()

	f, missing := newFolder(t), map[string]bool{}
	f.serve("", syscall.SIGKILL, func(c apitest.Client) {
		c.Admin("POST", "/webhooks", fmt.Sprintf(`{"url":%q}`, receiver.URL)).Is(201)
		for range licenses {
			missing[c.NewLicense(1).ID] = true
		}
	})
	restarted.Store(true)
	f.use(func(apitest.Client) {
		for giveUp := time.After(2 * time.Minute); len(missing) > 0; {
			select {
			case id := <-delivered:
				delete(missing, id)
			case <-giveUp:
				t.Errorf("no event came for %v", missing)
				return
			}
		}
	})
}
