package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// Borrow takes a lease that needs no heartbeat for d, which the license must
// allow, and saves it in [Client.BorrowFile]. The seat stays counted until then,
// even after [Client.Return], unless the license allows early return.
//
// Borrow refuses to replace a lease that has not expired. After a transient
// failure, call it again: it finishes that loan, whatever d is now, and takes no
// second seat.
func (c *Client) Borrow(ctx context.Context, d time.Duration) (Lease, error) {
	if err := errors.Join(c.ready(), c.canBorrow()); err != nil {
		return Lease{}, err
	}
	seconds := int(d / time.Second)
	if seconds <= 0 {
		return Lease{}, fmt.Errorf("%w: a seat cannot be borrowed for %v", ErrInvalidRequest, d)
	}
	file, err := c.readLoanFile()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Lease{}, err // Do not overwrite what may be an unrelated file.
	}
	// Do not verify the token: even a lease that this Client cannot use holds a seat,
	// and only this file has the secret that returns it.
	if claims, err := readUnverified(file.Token); err == nil {
		if _, end := loanSpan(claims); end.Unix() > max(c.clock.wallNow().Unix(), file.Seen) {
			return Lease{}, fmt.Errorf("%w: %s holds a lease until %s; return that first", ErrInvalidRequest, c.BorrowFile, end.UTC().Format(time.RFC3339))
		}
	}
	// Save the request before sending it. That proves that the file can be written, and
	// lets a retry recover a lost answer instead of stranding a seat for days.
	if file.IdempotencyKey == "" {
		file = loanFile{Format: loanFormat, Seconds: seconds, IdempotencyKey: rand.Text()}
	}
	if err := c.writeLoanFile(file); err != nil {
		return Lease{}, err
	}
	l, err := c.checkout(ctx, file.IdempotencyKey, leaseRequest{BorrowSeconds: file.Seconds, Machine: c.machine()})
	if errors.Is(err, ErrUnavailable) {
		return Lease{}, err
	}
	if err != nil {
		if l.secret != nil {
			_ = c.Release(ctx, l) // A seat was granted, but its token failed verification.
		}
		return Lease{}, errors.Join(err, os.Remove(c.BorrowFile))
	}
	return l, c.writeLoanFile(loanFile{Format: loanFormat, ID: l.ID, Secret: *l.secret, Token: l.Token, Seen: c.clock.wallNow().Unix()})
}

// Return gives the borrowed lease back and deletes its file, which ends a seat
// that uses it within a minute. It needs the network.
func (c *Client) Return(ctx context.Context) error {
	if err := errors.Join(c.ready(), c.canBorrow()); err != nil {
		return err
	}
	file, err := c.readLoanFile()
	if err != nil {
		return err
	}
	if file.ID == "" {
		return fmt.Errorf("%w: the borrowing in %s was never finished; borrow again to finish it", ErrNotBorrowed, c.BorrowFile)
	}
	if err := c.Release(ctx, Lease{ID: file.ID, secret: &file.Secret}); err != nil {
		return err
	}
	return os.Remove(c.BorrowFile)
}

func (c *Client) canBorrow() error {
	if c.BorrowFile == "" || c.PublicKeys == "" {
		return errors.New("seatlease: borrowing needs Client.BorrowFile and Client.PublicKeys")
	}
	return nil
}

// withLoanError adds to err why the borrow file, if there is one, could not be used.
func (c *Client) withLoanError(err, loanErr error) error {
	switch {
	case c.BorrowFile != "" && (c.Key == "" || len(c.URLs) == 0):
		return loanErr // there was no other way to a seat
	case c.BorrowFile == "", errors.Is(loanErr, fs.ErrNotExist):
		return err
	}
	return fmt.Errorf("%w; and %w", err, loanErr)
}

// recordUseInterval is how often a loan's use is saved, and so the most that goes
// unrecorded if the program is killed.
const recordUseInterval = time.Minute

// runOffline holds a borrowed seat until its expiry. There is no grace, since
// there is nothing to retry.
func (s *session) runOffline(l loan) {
	c := s.client
	opened := c.clock.now()
	s.lease = Lease{ID: l.file.ID, Token: l.file.Token, Claims: l.claims, secret: &l.file.Secret, deadline: opened + l.left, clock: &c.clock}
	s.publish(Status{State: Held, Lease: s.lease})
	for recorded := opened; s.ctx.Err() == nil; {
		_ = sleep(s.ctx, min(clockCheckInterval, s.lease.Remaining()))
		now := c.clock.now()
		if s.lease.Lapsed() {
			s.cancel(fmt.Errorf("%w: it has expired", ErrNotBorrowed))
		}
		if now-recorded >= recordUseInterval || s.ctx.Err() != nil {
			// End the seat if the loan was returned. A failure to write, such as a full disk, is
			// no reason to stop someone's work.
			if err := c.recordUse(l, now-opened); errors.Is(err, ErrNotBorrowed) {
				s.cancel(err)
			}
			recorded = now
		}
	}
}
