package serve

import (
	"crypto/tls"
	"log/slog"
	"net"
)

// tlsServer shows the administrator's certificate to everyone but the local commands,
// which ask for the local one by name.
type tlsServer struct {
	public *renewedCertificate
	local  localCertificate
}

func newTLSServer(files TLSFiles, log *slog.Logger) (*tlsServer, error) {
	public, err := loadCertificate(files, log)
	if err != nil {
		return nil, err
	}
	local, err := newLocalCertificate()
	return &tlsServer{public, local}, err
}

// wrap offers no HTTP/2, so that the limits on a connection are the same as without TLS.
func (s *tlsServer) wrap(listener net.Listener) net.Listener {
	return tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName == localName {
				return &s.local.Certificate, nil
			}
			return s.public.current.Load(), nil
		},
	})
}
