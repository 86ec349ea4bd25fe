package check

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Latency is how long one kind of request took to be answered, whatever the answer.
type Latency struct {
	Operation string  `json:"operation"`
	Requests  int     `json:"requests"`
	MedianMS  float64 `json:"median_ms"`
	SlowestMS float64 `json:"slowest_ms"`
}

// stopwatch is a transport, so that it leaves out the client's own waits.
type stopwatch struct {
	mu    sync.Mutex
	times map[string][]time.Duration
}

func (s *stopwatch) RoundTrip(r *http.Request) (*http.Response, error) {
	began := time.Now()
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		s.record(operation(r), time.Since(began))
	}
	return resp, err
}

func operation(r *http.Request) string {
	switch {
	case r.Method == http.MethodDelete:
		return "release"
	case strings.HasSuffix(r.URL.Path, "/heartbeat"):
		return "heartbeat"
	}
	return "checkout"
}

func (s *stopwatch) record(operation string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.times == nil {
		s.times = map[string][]time.Duration{}
	}
	s.times[operation] = append(s.times[operation], took)
}

// latencies is never nil, which JSON would spell null.
func (s *stopwatch) latencies() []Latency {
	latencies := []Latency{}
	for _, operation := range slices.Sorted(maps.Keys(s.times)) {
		times := slices.Sorted(slices.Values(s.times[operation]))
		latencies = append(latencies, Latency{
			Operation: operation,
			Requests:  len(times),
			MedianMS:  milliseconds(times[len(times)/2]),
			SlowestMS: milliseconds(slices.Max(times)),
		})
	}
	return latencies
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
