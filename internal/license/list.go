package license

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// listing is the index partition of all licenses.
const listing = "licenses"

// List returns a page of license ids, oldest first, and the cursor of the next
// page if there is one. It reads the index, so it may lag by a moment.
func (s *Store) List(ctx context.Context, cursor string, limit int) (ids []string, next string, err error) {
	all, err := listingFrom(cursor)
	if err != nil {
		return nil, "", err
	}
	all.PageSize = limit + 1
	entries, more, err := table.Take(table.Each[table.IndexEntry](s.table.QueryIndex(ctx, all)), limit)
	for _, entry := range entries {
		ids = append(ids, IDOf(entry.Key))
	}
	if more {
		next = formatCursor(entries[limit-1])
	}
	return ids, next, err
}

func listingFrom(cursor string) (all table.IndexRange, err error) {
	all = table.IndexRange{Partition: listing, To: math.MaxInt64}
	if cursor != "" {
		all.After, err = parseCursor(cursor)
	}
	return all, err
}

func formatCursor(last table.IndexEntry) string {
	return IDOf(last.Key) + "." + strconv.FormatInt(int64(last.At), 36)
}

func parseCursor(cursor string) (*table.IndexEntry, error) {
	idText, atText, _ := strings.Cut(cursor, ".")
	id, idErr := ParseID(idText)
	at, atErr := strconv.ParseUint(atText, 36, 63)
	if idErr != nil || atErr != nil {
		return nil, invalid.ErrCursor
	}
	return &table.IndexEntry{Key: ItemKey(id), At: table.Time(at)}, nil
}
