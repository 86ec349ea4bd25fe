package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/seatlease/seatlease/local/stack/template"
)

// stack is the template's functions behind a gateway.
type stack struct {
	url       string
	template  *template.Template
	functions []*function
	server    *http.Server
}

// start serves the routes. Schedules wait for [stack.runSchedules].
func start(ctx context.Context, cfg config) (*stack, error) {
	source, err := cfg.readTemplate()
	if err != nil {
		return nil, err
	}
	s := &stack{}
	if s.template, err = template.Parse(source); err != nil {
		return nil, err
	}
	s.template.Values["Site"] = strconv.FormatBool(cfg.site)
	declared, err := provision(ctx, cfg, s.template)
	if err != nil {
		return nil, err
	}
	for _, f := range declared {
		if _, err := os.Stat(cfg.bootstrap(f)); err != nil {
			return nil, fmt.Errorf("%s is not built from functions/%s: %w", f.ID, f.Name(), err)
		}
		s.functions = append(s.functions, newFunction(cfg, f))
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: cfg.port})
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with -port", err)
	}
	s.url, s.server = "http://"+listener.Addr().String(), &http.Server{Handler: newGateway(s.functions)}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// close returns when every process has ended.
func (s *stack) close() {
	_ = s.server.Close()
	for _, f := range s.functions {
		f.close()
	}
}
