package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/seatlease/seatlease/internal/table"
)

// buckets is the layout of the file. In the other two, the value is the item's
// key in items.
type buckets struct {
	items    *bbolt.Bucket // partition, 0, sort key → the item
	index    *bbolt.Bucket // index partition, 0, time, item's key
	expiries *bbolt.Bucket // TTL, item's key
}

var itemsBucket, indexBucket, expiriesBucket = []byte("items"), []byte("index"), []byte("expiries")

// createBuckets writes only if one is missing, so that a full disk stops no start.
func (t *Table) createBuckets() error {
	return t.update(func(tx *bbolt.Tx) (changed bool, err error) {
		for _, name := range [][]byte{itemsBucket, indexBucket, expiriesBucket} {
			if tx.Bucket(name) == nil {
				if _, err := tx.CreateBucket(name); err != nil {
					return false, err
				}
				changed = true
			}
		}
		return changed, nil
	})
}

func openBuckets(tx *bbolt.Tx) buckets {
	return buckets{tx.Bucket(itemsBucket), tx.Bucket(indexBucket), tx.Bucket(expiriesBucket)}
}

func (b buckets) get(key table.Key) (table.Item, error) {
	return decodeItem(b.items.Get(itemKey(key)))
}

// replace stores next in place of old. Either may be nil.
func (b buckets) replace(key table.Key, old, next table.Item) error {
	id := itemKey(key)
	err := errors.Join(
		move(b.index, indexKeyOf(old), indexKeyOf(next), id),
		move(b.expiries, expiryKeyOf(old), expiryKeyOf(next), id),
	)
	if err != nil {
		return err
	}
	if next == nil {
		return b.items.Delete(id)
	}
	encoded, err := encodeItem(next)
	if err != nil {
		return err
	}
	return b.items.Put(id, encoded)
}

func move(bucket *bbolt.Bucket, from, to, value []byte) error {
	if bytes.Equal(from, to) {
		return nil
	}
	if from != nil {
		if err := bucket.Delete(from); err != nil {
			return err
		}
	}
	if to == nil {
		return nil
	}
	return bucket.Put(to, value)
}

func itemKey(key table.Key) []byte {
	return []byte(key.Partition + "\x00" + key.Sort)
}

func indexKey(partition string, at table.Time, id []byte) []byte {
	return slices.Concat([]byte(partition+"\x00"), sortable(int64(at)), id)
}

func indexKeyOf(item table.Item) []byte {
	partition, hasPartition := item.Text(table.IndexPartition)
	at, hasTime := item.Number(table.IndexTime)
	if !hasPartition || !hasTime {
		return nil
	}
	return indexKey(partition, table.Time(at), itemKey(item.Key()))
}

func expiryKeyOf(item table.Item) []byte {
	ttl, ok := item.Number(table.TTL)
	if !ok {
		return nil
	}
	return append(sortable(ttl), itemKey(item.Key())...)
}

// sortable encodes n so that bytes sort as numbers do, negative ones included.
func sortable(n int64) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n)^1<<63)
}
