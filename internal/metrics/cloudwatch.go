package metrics

import (
	"encoding/json"
	"io"
	"sync"
	"time"
)

const (
	namespace      = "Seatlease"
	stackDimension = "stack"
)

var units = [...]string{Count: "Count", Duration: "Seconds", Timestamp: "None", Level: "None"}

// CloudWatch gathers what one invocation of a function measures into one log
// line, because logs are paid for by the byte. An invocation answers one request,
// so each measure has one label.
type CloudWatch struct {
	Stack string // a dimension of every metric

	mu      sync.Mutex
	pending [len(Definitions)]*sample
}

type sample struct {
	label string
	value float64
}

// Record implements [Recorder].
func (c *CloudWatch) Record(m Measure, label string, value float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.pending[m]; earlier != nil && Definitions[m].Kind == Count {
		value += earlier.value
	}
	c.pending[m] = &sample{label, value}
}

// The embedded metric format:
// https://docs.aws.amazon.com/AmazonCloudWatch/latest/monitoring/CloudWatch_Embedded_Metric_Format_Specification.html
type (
	metadata struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	metric struct{ Name, Unit string }
)

// Flush writes what was recorded since the last time, if anything was.
func (c *CloudWatch) Flush(w io.Writer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	meta := metadata{Timestamp: time.Now().UnixMilli()}
	line := map[string]any{"_aws": &meta, stackDimension: c.Stack} // the format puts names and values at the root
	for m, s := range c.pending {
		if s == nil {
			continue
		}
		def, dimensions := Definitions[m], []string{stackDimension}
		if def.Label != "" {
			line[def.Label], dimensions = s.label, append(dimensions, def.Label)
		}
		line[def.Name] = s.value
		meta.CloudWatchMetrics = append(meta.CloudWatchMetrics,
			directive{namespace, [][]string{dimensions}, []metric{{def.Name, units[def.Kind]}}})
	}
	if len(meta.CloudWatchMetrics) == 0 {
		return nil
	}
	clear(c.pending[:])
	return json.NewEncoder(w).Encode(line)
}
