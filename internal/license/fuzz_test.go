package license

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func FuzzAKeyHasOneSpellingHoweverItWasTyped(f *testing.F) {
	const key = "7K2M9-X4QW8-R3TB0-1ABCD-EFGHJ-KMNPQ-RSTVW-XYZ01"
	for _, seed := range []string{
		key, "", key[1:], key + "0", "\ufeff" + key + "\r\n", key[:20] + "\xff" + key[21:],
		strings.NewReplacer("-", "\u2013", "0", "O", "1", "l").Replace(key), strings.Replace(key, "Q", "U", 1),
	} {
		f.Add(seed)
	}
	revealed := regexp.MustCompile(`^[0-9A-HJKMNP-TV-Z]{5}(-[0-9A-HJKMNP-TV-Z]{5}){7}$`)
	f.Fuzz(func(t *testing.T, typed string) {
		key, err := ParseKey(typed)
		if err != nil && !revealed.MatchString(typed) {
			expect.Error(t, err, ErrInvalidKey)
			return
		}
		expect.OK(t, err)
		if !revealed.MatchString(key.Reveal()) {
			t.Fatalf("%q is spelled %q", typed, key.Reveal())
		}
		for _, respelled := range []string{key.Reveal(), strings.ToLower(typed), " " + typed + "\n"} {
			again, err := ParseKey(respelled)
			expect.OK(t, err)
			expect.Equal(t, again.hash(), key.hash())
		}
		id, err := ParseID(key.LicenseID())
		expect.OK(t, err)
		expect.Equal(t, id, key.LicenseID())
	})
}

func FuzzACursorIsRefusedOrResumesTheListBehindIt(f *testing.F) {
	// Licenses with fixed ids, so that an input means the same in every run.
	store := tabletest.Bolt(f)
	var all []table.IndexEntry
	for i := range 6 {
		l := License{ID: fmt.Sprint("7k2m9x4qw8r3t", i), Listing: listing, CreatedAt: table.Time(100 * (1 + i/2))}
		expect.OK(f, store.Write(f.Context(), table.Put(ItemKey(l.ID), l)))
		all = append(all, table.IndexEntry{Key: ItemKey(l.ID), At: l.CreatedAt})
		f.Add(formatCursor(all[i]))
	}
	for _, tail := range []string{"", ".", ".0", ".-1", ".1y2p0ij32e8e7", ".1y2p0ij32e8e8", ".2S.2s"} {
		f.Add("7K2M9-X4QW8-R3TB" + tail)
	}
	licenses := NewStore(store, nil, time.Now)
	f.Fuzz(func(t *testing.T, cursor string) {
		if cursor == "" {
			t.Skip("no cursor")
		}
		got, _, err := licenses.List(t.Context(), cursor, len(all))
		if errors.Is(err, invalid.ErrCursor) && !slices.ContainsFunc(all, func(e table.IndexEntry) bool { return formatCursor(e) == cursor }) {
			return
		}
		expect.OK(t, err)
		after, err := parseCursor(cursor)
		expect.OK(t, err)
		again, err := parseCursor(formatCursor(*after))
		expect.OK(t, err)
		expect.Equal(t, again, after)

		var want []string
		for _, e := range all {
			if e.At > after.At || e.At == after.At && e.Partition > after.Partition {
				want = append(want, IDOf(e.Key))
			}
		}
		expect.Equal(t, got, want)
	})
}
