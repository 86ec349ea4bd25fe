package main

import (
	"net"
	"slices"
	"testing"

	"github.com/seatlease/seatlease/internal/host/settings"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestAFunctionThatCannotStartFailsOnlyThatCall(t *testing.T) {
	cfg := testConfig(t)
	s := startStack(t, cfg)
	admin := s.functions[slices.IndexFunc(s.functions, func(f *function) bool { return f.Name() == "admin" })]
	setTable := func(name string) {
		admin.mu.Lock()
		defer admin.mu.Unlock()
		admin.Environment[settings.Table] = name
	}

	setTable("")
	expect.Equal(t, string(s.client(t).Do("GET", "/healthz", "", "").Is(500).Body), `{"message":"Internal Server Error"}`)
	setTable(cfg.table)
	s.client(t).Do("GET", "/healthz", "", "").Is(200)
}

func TestClosingEndsTheEmulators(t *testing.T) {
	cfg := testConfig(t)
	f := newFunction(cfg, startStack(t, cfg).functions[0].Function)
	_, err := f.invoke(t.Context(), []byte("{}"))
	f.close()
	expect.OK(t, err)
	if conn, err := net.Dial("tcp", f.idle[0].address); err == nil {
		conn.Close()
		t.Error("the emulator still listens")
	}
}
