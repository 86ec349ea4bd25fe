package table

import (
	"context"
	"errors"
	"fmt"
)

// The versions of the stored data. A table is stamped with the first, and with a
// later one only when it comes to hold something that needs it, so that until
// then its owner can go back to an older program.
const (
	FirstFormat    = 1
	FeaturesFormat = 2              // adds features, overdraft, rules, and leases of several seats
	NewestFormat   = FeaturesFormat // that this program knows
)

// FormatKey names the item that holds the stamp. It is the same in every
// format, so that any program can tell that data is too new for it.
var FormatKey = Key{Partition: "format", Sort: "format"}

const attrFormatVersion = "version"

// ErrNewerFormat means that a newer program has written some data.
var ErrNewerFormat = errors.New("upgrade Seatlease")

// KnownFormat is nil if this program knows a format. what names the data that has it.
func KnownFormat(what string, format int) error {
	if format > NewestFormat {
		return fmt.Errorf("%s has format version %d, and this program knows none after %d: %w", what, format, NewestFormat, ErrNewerFormat)
	}
	return nil
}

// CheckFormat stamps a new table, and refuses one that a newer program has
// written. Call it before any other use of the table.
func CheckFormat(ctx context.Context, t Table) error {
	stamp, err := Retry(ctx, func() (Item, error) {
		items, err := t.Get(ctx, FormatKey)
		if err != nil {
			return nil, err
		}
		if items[0] != nil {
			return items[0], nil
		}
		return t.Update(ctx, Update(FormatKey, SetIfAbsent(attrFormatVersion, FirstFormat)))
	})
	if err != nil {
		return fmt.Errorf("reading the format version: %w", err)
	}
	version, stamped := stamp.Number(attrFormatVersion)
	if !stamped {
		return errors.New("the stored data has no format version")
	}
	return KnownFormat("the stored data", int(version))
}

// RaiseFormat belongs in the transaction that first stores something of that format.
func RaiseFormat(format int) Op {
	return Update(FormatKey, Set(attrFormatVersion, format)).
		If("stamp-only-rises", AtMost(attrFormatVersion, format)) // or an older program takes newer data for its own
}
