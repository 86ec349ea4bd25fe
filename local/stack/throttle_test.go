package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/local/stack/template"
)

// This also catches a throttle on a route that does not exist, which would fail a deployment.
func TestEveryRouteIsThrottledExceptThoseOfSeatHolders(t *testing.T) {
	source, err := config{root: root}.readTemplate()
	expect.OK(t, err)
	parsed, err := template.Parse(source)
	expect.OK(t, err)
	var gateway struct {
		RouteSettings map[string]any `yaml:"RouteSettings"`
	}
	expect.OK(t, parsed.Properties("Api", &gateway))
	functions, err := parsed.Functions()
	expect.OK(t, err)

	var routes []string
	for _, f := range functions {
		for _, route := range f.Routes {
			if f.Name() != "heartbeat" && f.Name() != "release" {
				routes = append(routes, route.Key())
			}
		}
	}
	slices.Sort(routes)
	expect.Equal(t, slices.Sorted(maps.Keys(gateway.RouteSettings)), routes)
}
