package license

import (
	"context"
	"errors"
	"fmt"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// Change edits a license's terms. The edit may be called more than once.
func (s *Store) Change(ctx context.Context, id string, edit func(*Terms)) (License, error) {
	return s.change(ctx, id, func(l *License) error {
		edit(&l.Terms)
		return l.settle()
	})
}

// ReplaceKey gives a license a new key. The leases that were taken with the old
// one lose their seats.
func (s *Store) ReplaceKey(ctx context.Context, id string) (License, error) {
	salt := code.Random(saltLength)
	return s.change(ctx, id, func(l *License) error {
		if l.KeySalt != salt { // or else an earlier attempt did it
			s.setKey(l, salt)
		}
		return nil
	})
}

// Delete marks a license as deleted and frees its reference. Sweeps end its
// leases and then remove it.
func (s *Store) Delete(ctx context.Context, id string) error {
	found := false
	_, err := s.change(ctx, id, func(l *License) error {
		found = true
		l.Deleted, l.Listing = true, ""
		return nil
	})
	if found && errors.Is(err, ErrNotFound) {
		return nil // by an earlier attempt, whose answer was lost
	}
	return err
}

// change raises the version on the license and its counter together, so that
// no grant that was decided on the old terms can land afterwards.
func (s *Store) change(ctx context.Context, id string, edit func(*License) error) (License, error) {
	return table.Retry(ctx, func() (License, error) {
		old, err := s.Get(ctx, id)
		if err != nil {
			return License{}, err
		}
		l := old
		l.Version++
		if err := edit(&l); err != nil {
			return License{}, err
		}
		counter := table.Update(CounterKey(id), table.Set(attrVersion, l.Version), MakeDue()).If(table.Exists())
		delicate := l.needsEmptyPool(old.Terms)
		if delicate != "" {
			counter = counter.If(Empty()...)
		}
		ops := []table.Op{table.Put(ItemKey(id), l).If(old.Unchanged()), counter}
		if l.Deleted && l.Reference != "" {
			ops = append(ops, table.Delete(referenceKey(l.Reference)))
		}
		err = s.table.Write(ctx, ops...)
		if refused, ok := errors.AsType[*table.RefusedError](err); ok && delicate != "" {
			if _, raced := refused.Failed[ItemKey(id)]; !raced {
				return License{}, fmt.Errorf("%w: %w", ErrInUse, invalid.Field(delicate,
					"this change needs a pool without leases, because the present ones are not counted that way; "+
						"wait until it is empty, or suspend the license and revoke them all; "+
						"borrowed ones stay until they expire, unless the license has early_return"))
			}
		}
		return l, err
	})
}

// Remove takes away a deleted license that has no leases left.
func (s *Store) Remove(ctx context.Context, l License) error {
	return s.table.Write(ctx, table.Delete(ItemKey(l.ID)), table.Delete(CounterKey(l.ID)), table.Delete(TicketsKey(l.ID)))
}
