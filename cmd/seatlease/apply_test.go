package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func customers(rows int) string {
	var file strings.Builder
	file.WriteString("reference,name,product,seats,features,expires_at\n")
	for i := range rows {
		fmt.Fprintf(&file, "c%d,Customer %[1]d,cad,5,gui=5 solver=2,2999-01-31\n", i)
	}
	return file.String()
}

func TestApplyFinishesWhatWasInterrupted(t *testing.T) {
	v, file := newVendor(t), customers(100)
	v.atNextWrite(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) })
	first, stderr := v.seatlease(1, file, "license", "apply", "-")
	expect.Contains(t, stderr, "run it again to finish")

	second, _ := v.seatlease(0, file, "license", "apply", "-")
	expect.Equal(t, strings.Count(second, "\n"), 1+100)
	expect.Equal(t, strings.Count(first+second, ",created\n"), 100)
	for line := range strings.Lines(first) {
		expect.Contains(t, second, strings.Replace(line, ",created", ",unchanged", 1))
	}
}

func TestApplyLeavesARowThatSomeoneElseChangedAndDoesTheRest(t *testing.T) {
	v := newVendor(t)
	v.NewLicense(1, `"reference":"c1"`)
	v.NewLicense(1, `"reference":"c2"`)
	v.beforeNextWrite("PATCH", "/licenses/c1", `{"seats":7}`)
	stdout, stderr := v.seatlease(1, "reference,seats\nc1,2\nc2,1\n", "license", "apply", "-")
	expect.Contains(t, stderr, "row 2: the license changed meanwhile", "seats from 1 to 7", "1 of 2 rows")
	expect.Contains(t, stdout, "\nc2,")
	expect.Equal(t, v.license("c1").Seats, 7)

	v.beforeNextWrite("POST", "/licenses", `{"reference":"c3","product":"other","seats":1}`)
	stdout, stderr = v.seatlease(1, "reference,product,seats\nc3,cad,1\n", "license", "apply", "-")
	expect.Contains(t, stderr, "someone created it", `product from "other" to "cad"`)
	expect.Equal(t, stdout, "reference,name,product,id,key,result\n")
}

// BenchmarkApply loads new customers into an empty service. Ten times the rows should take
// no more than twelve times as long.
func BenchmarkApply(b *testing.B) {
	var small, large time.Duration
	load := func(rows int) time.Duration {
		v, file := newVendor(b), customers(rows)
		start := time.Now()
		v.seatlease(0, file, "license", "apply", "-")
		return time.Since(start)
	}
	for b.Loop() {
		small += load(1_000)
		large += load(10_000)
	}
	b.ReportMetric(small.Seconds()/float64(b.N), "s/1000-rows")
	b.ReportMetric(large.Seconds()/float64(b.N), "s/10000-rows")
	b.ReportMetric(float64(large)/float64(small), "ratio")
}
