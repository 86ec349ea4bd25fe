package supervise

import (
	"bytes"
	"io"
	"time"
)

// Messages is a writer for this process's own messages that never blocks or fails.
// The stream belongs to the command, and may be full or closed.
type Messages struct {
	queue chan func()
	to    io.Writer
}

// NewMessages returns Messages that are written to w in the background.
func NewMessages(w io.Writer) *Messages {
	m := &Messages{queue: make(chan func(), 256), to: w}
	surviveBrokenPipes()
	go func() {
		blockWriteSignals()
		for next := range m.queue {
			next()
		}
	}()
	return m
}

// Write queues a message, or drops it if too many are waiting.
func (m *Messages) Write(message []byte) (int, error) {
	message = bytes.Clone(message)
	m.enqueue(func() { _, _ = m.to.Write(message) })
	return len(message), nil
}

// Flush waits for the queued messages to be written, but no longer than a second.
func (m *Messages) Flush() {
	written := make(chan struct{})
	m.enqueue(func() { close(written) })
	select {
	case <-written:
	case <-time.After(time.Second):
	}
}

func (m *Messages) enqueue(f func()) {
	select {
	case m.queue <- f:
	default:
	}
}
