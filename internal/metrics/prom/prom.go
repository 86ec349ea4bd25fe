// Package prom shows the measures of package metrics to Prometheus.
package prom

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/seatlease/seatlease/internal/metrics"
)

// buckets run from a heartbeat on a local disk to a request's time limit.
var buckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// Recorder keeps the measures of one process, and serves them with Go's own.
type Recorder struct {
	http.Handler
	record [len(metrics.Definitions)]recordFunc
}

type recordFunc func(label string, value float64)

// New returns a recorder with every measure at zero.
func New() *Recorder {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r := &Recorder{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
	for m, def := range metrics.Definitions {
		r.record[m] = register(promauto.With(registry), def)
	}
	return r
}

// Record implements [metrics.Recorder].
func (r *Recorder) Record(m metrics.Measure, label string, value float64) { r.record[m](label, value) }

func register(factory promauto.Factory, def metrics.Definition) recordFunc {
	name, labels := "seatlease_"+def.Name, []string{def.Label}
	switch {
	case def.Kind == metrics.Timestamp:
		gauge := factory.NewGauge(prometheus.GaugeOpts{Name: name + "_timestamp_seconds", Help: def.Help})
		return func(_ string, value float64) { gauge.Set(value) }
	case def.Kind == metrics.Level:
		gauges := factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: def.Help}, nil)
		return func(_ string, value float64) { gauges.WithLabelValues().Set(value) }
	case def.Kind == metrics.Duration:
		histograms := factory.NewHistogramVec(prometheus.HistogramOpts{Name: name + "_seconds", Help: def.Help, Buckets: buckets}, labels)
		return func(label string, value float64) { histograms.WithLabelValues(label).Observe(value) }
	case def.Label != "":
		counters := factory.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: def.Help}, labels)
		return func(label string, value float64) { counters.WithLabelValues(label).Add(value) }
	default:
		counter := factory.NewCounter(prometheus.CounterOpts{Name: name + "_total", Help: def.Help})
		return func(_ string, value float64) { counter.Add(value) }
	}
}
