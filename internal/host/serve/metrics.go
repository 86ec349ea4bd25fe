package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
)

// serveMetrics answers GET /metrics, to anyone, until the server is closed.
func serveMetrics(ctx context.Context, address string, page http.Handler, log *slog.Logger) (server *http.Server, url string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --metrics-listen", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", page)
	server = newServer(mux, log)
	go func() {
		// Seats matter more than their measures, so the service goes on.
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the metrics listener failed", "error", err)
		}
	}()
	return server, "http://" + localAddress(listener.Addr().(*net.TCPAddr)) + "/metrics", nil
}
