// Package gate bounds how many requests one caller has under way in a process, so that
// it cannot take the processor or the memory from the others.
package gate

import (
	"context"
	"fmt"
	"sync"
)

// Gate lets so many of each caller's requests run, and so many more wait for their turn.
type Gate struct {
	What             string // is counted, such as "reports of one license"
	Running, Waiting int

	mu      sync.Mutex
	callers map[string]*caller
}

type caller struct {
	running  chan struct{}
	underWay int
}

// FullError refuses a request for which a gate has no room, or had none in time.
type FullError struct {
	What             string
	Running, Waiting int
}

func (e *FullError) Error() string {
	if e.Waiting == 0 {
		return fmt.Sprintf("%d %s run at once", e.Running, e.What)
	}
	return fmt.Sprintf("%d %s run at once, and %d more can wait", e.Running, e.What, e.Waiting)
}

// Enter waits for a request's turn. Unless it fails, the request must call leave when it is done.
func (g *Gate) Enter(ctx context.Context, name string) (leave func(), err error) {
	if c := g.join(name); c != nil {
		select {
		case c.running <- struct{}{}:
			return func() { <-c.running; g.part(name, c) }, nil
		case <-ctx.Done():
			g.part(name, c)
		}
	}
	return nil, &FullError{g.What, g.Running, g.Waiting}
}

// join returns nil if the caller has too many under way.
func (g *Gate) join(name string) *caller {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.callers == nil {
		g.callers = map[string]*caller{}
	}
	c := g.callers[name]
	if c == nil {
		c = &caller{running: make(chan struct{}, g.Running)}
		g.callers[name] = c
	}
	if c.underWay == g.Running+g.Waiting {
		return nil
	}
	c.underWay++
	return c
}

func (g *Gate) part(name string, c *caller) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.underWay--; c.underWay == 0 {
		delete(g.callers, name)
	}
}
