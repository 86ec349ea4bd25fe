package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	readFilesEvery = time.Second
	remindEvery    = 24 * time.Hour
	longestNotice  = 14 * 24 * time.Hour
)

// renewedCertificate follows the files of a certificate. Only current is shared with handshakes.
type renewedCertificate struct {
	files   TLSFiles
	log     *slog.Logger
	current atomic.Pointer[tls.Certificate]

	inUse, lastRead pemPair
	failure         string // that has been logged
	remindAt        time.Time
}

func loadCertificate(files TLSFiles, log *slog.Logger) (*renewedCertificate, error) {
	text, err := files.read()
	if err != nil {
		return nil, err
	}
	pair, err := files.parse(text)
	if err != nil {
		return nil, err
	}
	c := &renewedCertificate{files: files, log: log, inUse: text, lastRead: text}
	c.current.Store(pair)
	return c, nil
}

// watch reads the files whole, because their times miss a swapped link or a copy that keeps them.
func (c *renewedCertificate) watch(ctx context.Context) {
	for tick := time.Tick(readFilesEvery); ; {
		c.warnOfDates()
		select {
		case <-tick:
			c.reload()
		case <-ctx.Done():
			return
		}
	}
}

func (c *renewedCertificate) reload() {
	text, err := c.files.read()
	if text != c.lastRead {
		c.lastRead = text
		return // A renewal writes two files, so wait until they have stopped changing.
	}
	if err == nil && text != c.inUse {
		err = c.use(text)
	}
	if err == nil {
		c.failure = ""
	} else if err.Error() != c.failure {
		c.failure = err.Error()
		c.log.Warn("the TLS files cannot be used, so the previous certificate stays", "error", err)
	}
}

func (c *renewedCertificate) use(text pemPair) error {
	pair, err := c.files.parse(text)
	if err != nil {
		return err
	}
	if err := checkDates(pair.Leaf); err != nil && checkDates(c.current.Load().Leaf) == nil {
		return err
	}
	c.current.Store(pair)
	c.inUse, c.remindAt = text, time.Time{}
	c.log.Info("using a new TLS certificate", "until", pair.Leaf.NotAfter)
	return nil
}

func checkDates(leaf *x509.Certificate) error {
	switch now := time.Now(); {
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("the TLS certificate is not valid until %s", leaf.NotBefore.Format(time.RFC3339))
	case now.After(leaf.NotAfter):
		return fmt.Errorf("the TLS certificate ended at %s", leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}

func (c *renewedCertificate) warnOfDates() {
	if time.Now().Before(c.remindAt) {
		return
	}
	leaf := c.current.Load().Leaf
	// A short certificate is usually renewed with a third of it left, which needs no warning.
	notice := min(longestNotice, leaf.NotAfter.Sub(leaf.NotBefore)/4)
	switch err := checkDates(leaf); {
	case err != nil:
		c.log.Warn(err.Error()+", so clients refuse it", "file", c.files.Certificate)
	case time.Until(leaf.NotAfter) < notice:
		c.log.Warn("the TLS certificate ends soon; renew it", "file", c.files.Certificate, "until", leaf.NotAfter)
	default:
		return
	}
	c.remindAt = time.Now().Add(remindEvery)
}
