// Package backup copies a whole table to a file and back, whatever the kinds of
// its items and whichever the store.
//
// An export is no snapshot. Import therefore has the packages that own the items
// mend what must agree, and until that is done the table is marked as unusable.
package backup

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/seatlease/seatlease/internal/lib/jitter"
	"github.com/seatlease/seatlease/internal/table"
)

// Source gives a table page by page: [Pages] does, and so does a running service.
type Source func(ctx context.Context, cursor string) (ExportPage, error)

// Pages reads a table directly.
func Pages(t table.Scanner) Source {
	return func(ctx context.Context, cursor string) (page ExportPage, err error) {
		err = retryLong(ctx, func() (err error) {
			if cursor == "" {
				if err := CheckUsable(ctx, t); err != nil {
					return err
				}
			}
			page, err = ReadPage(ctx, t, cursor, LargestPage)
			return err
		})
		return page, err
	}
}

// Progress hears how many things a step has dealt with so far.
type Progress func(step string, done int)

// Export writes all of a source to w, and returns how many items that was.
func Export(ctx context.Context, source Source, w io.Writer, progress Progress) (int, error) {
	page, err := source(ctx, "")
	if err != nil {
		return 0, err
	}
	file, format := newWriter(w, page.Format), page.Format
	for {
		if page.Format != format {
			return 0, errors.New("the store moved to a newer format during the export; run it again")
		}
		if err := file.add(page.Items); err != nil {
			return 0, err
		}
		if page.NextCursor == "" {
			return file.items, file.finish()
		}
		progress("items exported", file.items)
		if page, err = source(ctx, page.NextCursor); err != nil {
			return 0, err
		}
	}
}

// Copying a table is what makes DynamoDB throttle, and no request is waiting.
const (
	retryFor   = time.Minute
	retryPause = 2 * time.Second
)

// retryLong repeats an attempt for much longer than [table.Do] would.
func retryLong(ctx context.Context, attempt func() error) error {
	for until := time.Now().Add(retryFor); ; {
		err := table.Do(ctx, attempt)
		if !errors.Is(err, table.ErrBusy) || time.Now().After(until) || jitter.Sleep(ctx, retryPause) != nil {
			return err
		}
	}
}
