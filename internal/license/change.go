package license

import (
	"context"
	"errors"
	"maps"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/table"
)

// PoolOps returns what must be written to a license's pool in the transaction
// that creates or changes the license, or the reason why it cannot change so.
// before is the zero value for a new license.
type PoolOps func(ctx context.Context, before, after License) ([]table.Op, error)

// Change edits a license's terms. The edit may be called more than once.
func (s *Store) Change(ctx context.Context, id string, edit func(*Terms) error, pool PoolOps) error {
	return s.change(ctx, id, pool, func(l *License) ([]table.Op, error) {
		if err := edit(&l.Terms); err != nil {
			return nil, err
		}
		return nil, l.normalize()
	})
}

// ReplaceKey gives a license a new key. The leases that were taken with the old
// one lose their seats.
func (s *Store) ReplaceKey(ctx context.Context, id string, pool PoolOps) error {
	return s.change(ctx, id, pool, func(l *License) ([]table.Op, error) {
		s.setKey(l, code.Random(saltLength))
		return nil, nil
	})
}

// RaiseFormat prepares a license for a lease that needs a later format than its terms do.
func (s *Store) RaiseFormat(ctx context.Context, id string, format int, pool PoolOps) error {
	err := s.change(ctx, id, pool, func(l *License) ([]table.Op, error) {
		if l.Format >= format {
			return nil, errAlreadyRaised
		}
		l.Format = format
		return nil, nil
	})
	if errors.Is(err, errAlreadyRaised) {
		return nil
	}
	return err
}

var errAlreadyRaised = errors.New("another request has raised the format")

// Delete marks a license as deleted and frees its reference. Sweeps end its
// leases and then remove it.
func (s *Store) Delete(ctx context.Context, id string, pool PoolOps) error {
	return s.change(ctx, id, pool, func(l *License) (ops []table.Op, _ error) {
		if l.Reference != "" {
			ops = append(ops, table.Delete(referenceKey(l.Reference)))
		}
		if l.GroupsHash != "" {
			ops = append(ops, table.Delete(groupsKey(id)))
		}
		l.Deleted, l.Listing, l.GroupsHash = true, "", ""
		return ops, nil
	})
}

// change applies an edit to the latest version of a license. The edit returns what
// else must be written with it.
func (s *Store) change(ctx context.Context, id string, pool PoolOps, edit func(*License) ([]table.Op, error)) error {
	return table.DoOnce(ctx, s.table, func(receipt table.Op) error {
		before, err := s.Get(ctx, id)
		if err != nil {
			return err
		}
		if err := before.Writable(); err != nil {
			return err
		}
		after := before
		after.Version++
		after.Features = maps.Clone(before.Features)
		ops, err := edit(&after)
		if err != nil {
			return err
		}
		_, err = s.write(ctx, before, after, pool, append([]table.Op{receipt}, ops...))
		return err
	})
}

// write is the one transaction that stores a license.
func (s *Store) write(ctx context.Context, before, after License, pool PoolOps, ops []table.Op) (License, error) {
	// The format never goes down, since leases and history may still need it.
	if format := max(formatOf(after), after.Format); format > max(before.Format, table.FirstFormat) {
		after.Format, ops = format, append(ops, table.RaiseFormat(format))
	}
	put := table.Put(ItemKey(after.ID), after)
	if before.ID != "" {
		put = put.If("change-from-latest", before.Unchanged()) // or one of two changes is lost
	}
	poolOps, err := pool(ctx, before, after)
	if err != nil {
		return License{}, err
	}
	return after, s.table.Write(ctx, append(append(ops, put), poolOps...)...)
}
