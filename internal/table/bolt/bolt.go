// Package bolt implements [table.Table] in one bbolt file. It keeps DynamoDB's
// rules, so that code which works here does not first fail on AWS.
package bolt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/table/rules"
)

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("in use by another process")

// lockWait is not zero because to bbolt that means for ever.
const lockWait = 200 * time.Millisecond

// Table is an open bbolt file.
type Table struct {
	db      *bbolt.DB
	writes  chan *write
	closing chan struct{}
	closed  chan struct{}
}

// Open opens the file at path, or creates it.
func Open(path string) (*Table, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := db.Update(createBuckets); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing %s: %w", path, err), db.Close())
	}
	t := &Table{db: db, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	go t.runWriter()
	return t, nil
}

// Close finishes the commit under way and closes the file.
func (t *Table) Close() error {
	close(t.closing)
	<-t.closed
	return t.db.Close()
}

// Get implements [table.Table].
func (t *Table) Get(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	items := make([]table.Item, len(keys))
	err := t.view(ctx, func(b buckets) (err error) {
		for i, key := range keys {
			if items[i], err = b.get(key); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Snapshot implements [table.Table]. Here every Get is one.
func (t *Table) Snapshot(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	if err := rules.ValidateKeys(keys); err != nil {
		return nil, err
	}
	return t.Get(ctx, keys...)
}

// Update implements [table.Table].
func (t *Table) Update(ctx context.Context, op table.Op) (table.Item, error) {
	items, err := t.submit(ctx, []table.Op{op})
	if err != nil {
		return nil, err
	}
	return items[0], nil
}

// Write implements [table.Table].
func (t *Table) Write(ctx context.Context, ops ...table.Op) error {
	_, err := t.submit(ctx, ops)
	return err
}

func (t *Table) view(ctx context.Context, read func(buckets) error) error {
	if err := gaveUp(ctx); err != nil {
		return err
	}
	return t.db.View(func(tx *bbolt.Tx) error { return read(openBuckets(tx)) })
}

func gaveUp(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("%w: %w", table.ErrBusy, err)
	}
	return nil
}
