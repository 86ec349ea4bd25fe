package pool_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/table/dynamo"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

// race sends 200 clients for 10 seats. Each retries for as long as it is told busy.
func race(t *testing.T, servers ...*apitest.Server) {
	t.Helper()
	lic := servers[0].NewLicense(10, `"ttl_seconds":600`)
	var mu sync.Mutex
	var clients sync.WaitGroup
	statuses := map[int]int{}
	for i := range 200 {
		send := servers[i%len(servers)].Attempt(lic, fmt.Sprint("client ", i))
		clients.Go(func() {
			answer := send()
			for tries := 1; answer.Status == http.StatusServiceUnavailable && tries < 50; tries++ {
				time.Sleep(time.Second)
				answer = send()
			}
			mu.Lock()
			defer mu.Unlock()
			statuses[answer.Status]++
		})
	}
	clients.Wait()
	expect.Equal(t, statuses, map[int]int{201: 10, 409: 190})
	expect.Equal(t, servers[0].Show(lic).Checkouts, 10)
	servers[0].ExpectStored(lic, 10)
}

func TestTwoHundredClientsGetExactlyTenSeats(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) { race(t, s) })
}

func TestTheRaceIsExactThroughManyServersWithConflictsAndLostAnswers(t *testing.T) {
	cfg, name := tabletest.DynamoTable(t)
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(1, 2))
	var conflicts, applied, lost atomic.Int64
	network := cfg.HTTPClient
	cfg.HTTPClient = tabletest.HTTPFunc(func(r *http.Request) (*http.Response, error) {
		if tabletest.Operation(r) != "TransactWriteItems" {
			return network.Do(r)
		}
		mu.Lock()
		conflict := dice.IntN(3) == 0
		mu.Unlock()
		if conflict {
			conflicts.Add(1)
			return tabletest.Cancellation("None", "TransactionConflict"), nil
		}
		answer, err := network.Do(r)
		if err == nil && answer.StatusCode == http.StatusOK && applied.Add(1) > 1 {
			lost.Add(1)
			answer.Body.Close()
			return nil, io.ErrUnexpectedEOF
		}
		return answer, err
	})
	tabletest.Bubble(t, func(t *testing.T) {
		// Each has only a few of the clients, or it would seat them all in one transaction.
		servers := make([]*apitest.Server, 100)
		for i := range servers {
			servers[i] = apitest.New(t, dynamo.New(cfg, name))
		}
		race(t, servers...)
	})
	if conflicts.Load() == 0 || lost.Load() < 5 {
		t.Errorf("only %d conflicts and %d lost answers were injected", conflicts.Load(), lost.Load())
	}
}

func TestWhatEachOperationAsksOfDynamoDB(t *testing.T) {
	cfg, name := tabletest.DynamoTable(t)
	var mu sync.Mutex
	var sent []string
	network := cfg.HTTPClient
	cfg.HTTPClient = tabletest.HTTPFunc(func(r *http.Request) (*http.Response, error) {
		mu.Lock()
		sent = append(sent, tabletest.Operation(r))
		mu.Unlock()
		return network.Do(r)
	})
	tabletest.Bubble(t, func(t *testing.T) {
		s := apitest.New(t, dynamo.New(cfg, name))
		lic := s.NewLicense(2)
		ada := s.Seat(lic, "ada")
		time.Sleep(time.Second)
		costs := func(operation func(), rounds int, want ...string) []tabletest.Call {
			t.Helper()
			sent = nil
			s.Store.Calls()
			operation()
			calls := s.Store.Calls()
			expect.Equal(t, sent, want)
			expect.Equal(t, len(calls), rounds)
			return calls
		}
		costs(func() { s.Seat(lic, "bob") }, 2, "GetItem", "GetItem", "TransactWriteItems")

		heartbeat := costs(func() { s.Heartbeat(ada).Is(200) }, 2, "GetItem", "UpdateItem")
		renewed, err := s.Store.Get(t.Context(), heartbeat[1].Keys...)
		expect.OK(t, err)
		if renewed[0]["ipk"] != nil || renewed[0]["isk"] != nil {
			t.Error("a heartbeat writes an item that is in the index")
		}

		refusal := costs(func() { s.Checkout(lic, "cy").Fails(409, "no_seats") }, 3, "GetItem", "GetItem", "TransactGetItems", "UpdateItem")
		for _, call := range refusal {
			if slices.Contains(call.Keys, heartbeat[1].Keys[0]) {
				t.Error("a refusal read another lease")
			}
		}

		costs(func() { s.Release(ada).Is(204) }, 2, "GetItem", "TransactWriteItems")
		dee := s.Seat(lic, "dee")
		costs(func() { s.Revoke(lic, dee).Is(204) }, 3, "GetItem", "TransactWriteItems", "TransactWriteItems")
	})
}
