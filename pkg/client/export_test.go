package client

import "time"

// SetWallClock gives c a wall clock that can disagree with the monotonic one.
func (c *Client) SetWallClock(wall func() time.Time) { c.clock.wall = wall }
