package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/textfile"
)

// TLSFiles are the paths of a certificate chain and its private key, in PEM. They may be the same.
type TLSFiles struct{ Certificate, Key string }

// pemPair is the text of [TLSFiles].
type pemPair struct{ certificate, key string }

func (f TLSFiles) read() (pemPair, error) {
	certificate, err := textfile.Read(f.Certificate)
	if err != nil {
		return pemPair{}, fmt.Errorf("--tls-cert: %w", err)
	}
	key, err := textfile.Read(f.Key)
	if err != nil {
		return pemPair{}, fmt.Errorf("--tls-key: %w", err)
	}
	return pemPair{certificate, key}, nil
}

func (f TLSFiles) parse(text pemPair) (*tls.Certificate, error) {
	begun := strings.Count(text.certificate, "-----BEGIN CERTIFICATE-----")
	switch {
	case begun == 0:
		return nil, fmt.Errorf("--tls-cert: %s holds no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----", f.Certificate)
	case !strings.Contains(text.key, "PRIVATE KEY-----"):
		return nil, fmt.Errorf("--tls-key: %s holds no private key in PEM", f.Key)
	case strings.Contains(text.key, "ENCRYPTED PRIVATE KEY") || strings.Contains(text.key, "Proc-Type: 4,ENCRYPTED"):
		return nil, fmt.Errorf("--tls-key: %s needs a passphrase; `openssl pkey` writes a copy without one", f.Key)
	}
	pair, err := tls.X509KeyPair([]byte(text.certificate), []byte(text.key))
	if err == nil && len(pair.Certificate) < begun {
		// The library passes over a broken intermediate, without which clients would refuse the rest.
		err = errors.New("a certificate in the chain is cut short or damaged")
	}
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a whole certificate and its key: %w", f.Certificate, f.Key, err)
	}
	return &pair, nil
}
