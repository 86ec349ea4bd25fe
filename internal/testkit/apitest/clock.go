package apitest

import (
	"sync/atomic"
	"time"
)

// Clock is a server's clock, which a test can move while requests are running.
type Clock struct{ ahead atomic.Int64 }

// Set puts the clock so far ahead of the real one.
func (c *Clock) Set(ahead time.Duration) { c.ahead.Store(int64(ahead)) }

// Advance puts the clock further ahead.
func (c *Clock) Advance(by time.Duration) { c.ahead.Add(int64(by)) }

// Now returns the time that the clock shows.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }
