package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/seatlease/seatlease/internal/lib/atomicfile"
	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/machine"
	"github.com/seatlease/seatlease/pkg/lease"
)

// loanFile is a borrowed lease on disk. Of its fields only the token is trusted.
type loanFile struct {
	Format int `json:"seatlease_borrowed_format"`

	ID     string `json:"id,omitempty"`
	Secret string `json:"secret,omitempty"`
	Token  string `json:"token,omitempty"`
	Seen   int64  `json:"seen,omitempty"` // the latest time that this machine is known to have reached

	// These are set only until the service has answered, so that the checkout can be
	// repeated.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Seconds        int    `json:"seconds,omitempty"`
}

const loanFormat = 1

// setBackTolerance is how far the clock may be set back before a loan is refused. It
// spans the world's time zones, for a traveller who changes the clock instead of the
// zone. Time that the file records as used is not regained either way.
const setBackTolerance = 26 * time.Hour

// loan is a borrowed lease that has been checked.
type loan struct {
	file   loanFile
	claims lease.Claims
	left   time.Duration
}

func (c *Client) machine() string {
	id := c.MachineID
	if id == "" {
		id = machine.ID() // On macOS this starts a program, so it is called only if needed.
	}
	return code.Hash(32, "seatlease machine "+id)
}

func (c *Client) readLoanFile() (file loanFile, err error) {
	text, err := os.ReadFile(c.BorrowFile)
	if err != nil {
		return file, fmt.Errorf("%w: %w", ErrNotBorrowed, err)
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	switch {
	case len(text) == 0:
		return file, fmt.Errorf("%w: %s is empty: %w", ErrNotBorrowed, c.BorrowFile, os.ErrNotExist)
	case json.Unmarshal(text, &file) != nil || file.Format == 0:
		return file, fmt.Errorf("%w: %s is damaged, or is some other file", ErrNotBorrowed, c.BorrowFile)
	case file.Format > loanFormat:
		return file, fmt.Errorf("%w: %s is from a newer version of this program", ErrNotBorrowed, c.BorrowFile)
	}
	return file, nil
}

func (c *Client) writeLoanFile(file loanFile) error {
	text, err := json.MarshalIndent(file, "", "  ")
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(c.BorrowFile), 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(c.BorrowFile, append(text, '\n'))
}

// openLoan returns the borrowed lease if it is good here and now, and notes the time in its file.
func (c *Client) openLoan() (l loan, err error) {
	if err := c.canBorrow(); err != nil {
		return l, err
	}
	if l.file, err = c.readLoanFile(); err != nil {
		return l, err
	}
	if l.claims, err = c.verifyLoan(l.file.Token); err != nil {
		return l, fmt.Errorf("%w: %s: %w", ErrNotBorrowed, c.BorrowFile, err)
	}
	start, end := loanSpan(l.claims)
	seen, now := time.Unix(max(start.Unix(), l.file.Seen), 0), c.clock.wallNow()
	if now.Before(seen.Add(-setBackTolerance)) {
		return l, fmt.Errorf("%w: the clock has been set back from %s", ErrNotBorrowed, seen.UTC().Format(time.RFC3339))
	}
	if now.Before(seen) {
		now = seen
	}
	l.left, l.file.Seen = end.Sub(now), min(now.Unix(), end.Unix())
	if err := c.recordUse(l, 0); err != nil {
		return l, fmt.Errorf("%w: the time cannot be noted in its file: %w", ErrNotBorrowed, err)
	}
	if l.left <= 0 {
		return l, fmt.Errorf("%w: the one in %s expired at %s", ErrNotBorrowed, c.BorrowFile, end.UTC().Format(time.RFC3339))
	}
	return l, nil
}

// loanSpan returns when a loan starts and ends on this machine's clock, using the
// time in the signed nonce. A clock that is off by a constant amount therefore does
// not change the loan's length.
func loanSpan(claims lease.Claims) (start, end time.Time) {
	sentText, _, _ := strings.Cut(claims.Nonce, nonceSeparator)
	sent, _ := strconv.ParseInt(sentText, 10, 64)
	start = time.Unix(sent, 0)
	return start, start.Add(claims.Lifetime())
}

func (c *Client) verifyLoan(token string) (claims lease.Claims, err error) {
	keys, err := lease.ParseKeys(c.PublicKeys)
	if err != nil {
		return claims, err
	}
	if claims, err = keys.Verify(token); err != nil {
		return claims, err
	}
	switch {
	case !claims.Borrowed || claims.Machine != c.machine():
		err = fmt.Errorf("%w: it was not borrowed on this machine", lease.ErrInvalidToken)
	case c.Key != "" && !strings.HasPrefix(code.Clean(c.Key), claims.LicenseID):
		err = fmt.Errorf("%w: it is from another license", lease.ErrInvalidToken)
	}
	return claims, cmp.Or(err, c.checkProduct(claims))
}

// recordUse saves how long the loan has been in use. It reads the file again,
// because another process may have updated it or returned the loan.
func (c *Client) recordUse(l loan, used time.Duration) error {
	file, err := c.readLoanFile()
	if err != nil {
		return err
	}
	if file.Token != l.file.Token {
		return fmt.Errorf("%w: %s now holds another", ErrNotBorrowed, c.BorrowFile)
	}
	file.Seen = max(file.Seen, l.file.Seen+int64(min(used, max(l.left, 0)).Round(time.Second)/time.Second))
	return c.writeLoanFile(file)
}
