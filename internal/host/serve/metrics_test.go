package serve_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http/httputil"
	"net/url"
	"regexp"
	"testing"

	"github.com/seatlease/seatlease/internal/host/serve"
	"github.com/seatlease/seatlease/internal/host/settings"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestOnlyTheMetricsListenerNeedsNoTokenAndItServesNothingElse(t *testing.T) {
	t.Setenv(settings.AdminToken, apitest.AdminToken)
	t.Setenv(settings.LogLevel, "info")
	log, stderr := io.Pipe()
	opts := serve.Options{Listen: "127.0.0.1:0", MetricsListen: "127.0.0.1:0", Data: serve.Folder(t.TempDir()), Stderr: stderr}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		err := serve.Run(ctx, opts)
		stderr.CloseWithError(err)
		stopped <- err
	}()
	defer func() { stop(); expect.OK(t, <-stopped) }()
	line, err := bufio.NewReader(log).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, log) }()
	expect.OK(t, err)
	client := func(name string) apitest.Client {
		host := regexp.MustCompile(name + `=http://([0-9.:]+)`).FindStringSubmatch(line)[1]
		return apitest.Client{T: t, Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})}
	}
	public, private := client("url"), client("metrics")

	public.Seat(public.NewLicense(1), "ada")
	public.Do("GET", "/metrics", "", "").Fails(401, "invalid_credentials")
	expect.Contains(t, string(public.Do("GET", "/metrics", apitest.AdminToken, "").Is(200).Body), "seatlease_grants_total 1\n")
	expect.Contains(t, string(private.Do("GET", "/metrics", "", "").Is(200).Body), "seatlease_grants_total 1\n")
	private.Admin("GET", "/licenses", "").Is(404)
}

func TestATakenMetricsAddressNamesItsFlag(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.OK(t, err)
	defer taken.Close()
	err = serve.Run(t.Context(), serve.Options{Listen: "127.0.0.1:0", MetricsListen: taken.Addr().String(), Data: serve.Folder(t.TempDir()), Stderr: t.Output()})
	expect.Contains(t, err.Error(), "choose another address with --metrics-listen")
}
