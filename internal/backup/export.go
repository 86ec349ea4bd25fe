// Package backup copies a whole table to a file and back, whatever the kinds of
// its items and whichever the store.
//
// An export is no snapshot. Import therefore has the packages that own the items
// mend what must agree, and until that is done the table is marked as unusable.
package backup

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/lib/jitter"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/usage"
)

// ExportPage is a part of a table.
type ExportPage struct {
	Format     int               `json:"format" doc:"The version of the stored data."`
	Items      []json.RawMessage `json:"items" nullable:"false" doc:"In DynamoDB's JSON."`
	NextCursor string            `json:"next_cursor,omitempty"`
}

const (
	// LargestPage is the most items that are read at a time.
	LargestPage = 1000

	// pageBytes ends a page early. With the item that passes it, and quoted once
	// more by Lambda, a page stays below the 6 MB that a function may return.
	pageBytes = 1 << 20
)

// ReadPage returns up to limit items from a cursor, which is "" for the first page.
func ReadPage(ctx context.Context, t table.Scanner, cursor string, limit int) (ExportPage, error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return ExportPage{}, err
	}
	page, size := ExportPage{Format: table.Format, Items: []json.RawMessage{}}, 0
	for item, err := range t.Scan(ctx, after, limit) {
		if err != nil {
			return ExportPage{}, err
		}
		if isHousekeeping(item.Key()) {
			continue
		}
		text, err := attributevalue.MarshalMapJSON(item)
		if err != nil {
			return ExportPage{}, err
		}
		page.Items, size = append(page.Items, text), size+len(text)
		if len(page.Items) == limit || size >= pageBytes {
			page.NextCursor = formatCursor(item.Key())
			break
		}
	}
	return page, nil
}

// isHousekeeping names what a service writes before it has sold anything. It is
// not exported, and a table that holds nothing else is empty.
func isHousekeeping(key table.Key) bool { return key == table.FormatKey || usage.IsRound(key) }

func formatCursor(last table.Key) string {
	return base64.RawURLEncoding.EncodeToString([]byte(last.Partition + "\x00" + last.Sort))
}

func parseCursor(cursor string) (table.Key, error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	partition, sort, _ := strings.Cut(string(text), "\x00")
	key := table.Key{Partition: partition, Sort: sort}
	if cursor != "" && (err != nil || !storable(key)) {
		return table.Key{}, invalid.ErrCursor
	}
	return key, nil
}

// Source gives a table page by page: [Pages] does, and so does a running service.
type Source func(ctx context.Context, cursor string) (ExportPage, error)

// Pages reads a table directly.
func Pages(t table.Scanner) Source {
	return func(ctx context.Context, cursor string) (page ExportPage, err error) {
		err = patiently(ctx, func() (err error) {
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
	file := newWriter(w, page.Format)
	for {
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
	patience = time.Minute
	pause    = 2 * time.Second
)

// patiently repeats an attempt for much longer than [table.Do] would.
func patiently(ctx context.Context, attempt func() error) error {
	for until := time.Now().Add(patience); ; {
		err := table.Do(ctx, attempt)
		if !errors.Is(err, table.ErrBusy) || time.Now().After(until) || jitter.Sleep(ctx, pause) != nil {
			return err
		}
	}
}
