// Command withmoto runs a command with moto standing in for AWS:
//
//	withmoto MOTO_SERVER COMMAND [ARG...]
//
// The command finds the address in SEATLEASE_TEST_DYNAMODB. It is that of a
// proxy which passes one request at a time, because moto is not thread-safe:
// racing transactions get past each other's conditions. moto takes seconds to
// start, so that is left until the first request.
package main

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

const startTimeout = time.Minute

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: withmoto MOTO_SERVER COMMAND [ARG...]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("withmoto: ", err)
	}
}

func run(motoServer string, command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	addr, err := freeAddress()
	if err != nil {
		return err
	}
	moto := exec.Command(motoServer, "--host", addr.IP.String(), "--port", strconv.Itoa(addr.Port))
	started := sync.OnceValue(func() error {
		if err := moto.Start(); err != nil {
			return err
		}
		return awaitListener(ctx, addr)
	})
	defer func() {
		if moto.Process != nil {
			_ = moto.Process.Kill()
		}
	}()
	proxy := httptest.NewServer(oneAtATime(&url.URL{Scheme: "http", Host: addr.String()}, started))
	defer proxy.Close()

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), tabletest.EndpointVariable+"="+proxy.URL, tabletest.MotoVariable+"=1")
	for name, value := range tabletest.StandInEnv(proxy.URL) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd.Run()
}

func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func awaitListener(ctx context.Context, addr net.Addr) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(100 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr.String())
		if err == nil {
			return conn.Close()
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(err, ctx.Err())
		}
	}
}

func oneAtATime(target *url.URL, started func() error) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(target)
	var turn sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := started(); err != nil {
			log.Print("withmoto: moto did not start: ", err)
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		turn.Lock()
		defer turn.Unlock()
		if r.Context().Err() != nil {
			return
		}
		// moto works on when a caller hangs up, so the turn must last until it is done.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})
}
