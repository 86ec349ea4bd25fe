// Package jitter draws random waits, so that callers who failed together do
// not return together.
package jitter

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"time"
)

// UpTo returns a value in [0, limit). It draws from crypto/rand because
// that is the one source which a test can seed.
func UpTo[N ~int | ~int64](limit N) N {
	if limit <= 0 {
		return 0
	}
	var b [8]byte
	rand.Read(b[:])
	return N(binary.BigEndian.Uint64(b[:]) % uint64(limit))
}

// Sleep waits for a duration in [0, limit), or until ctx ends.
func Sleep(ctx context.Context, limit time.Duration) error {
	select {
	case <-time.After(UpTo(limit)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
