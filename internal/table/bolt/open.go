package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Why a file cannot be opened.
var (
	ErrLocked  = errors.New("in use by another process")
	ErrDamaged = errors.New("damaged")
)

// Open opens the file at path, or creates it. If the file cannot be written, the
// table can still be read, and its writes are busy.
func Open(path string) (*Table, error) {
	db, err := openChecked(path, false)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		if t, readErr := OpenReadOnly(path); !errors.Is(readErr, fs.ErrNotExist) {
			return t, readErr
		}
	}
	if err != nil {
		return nil, err
	}
	t := newTable(db)
	if err := t.createBuckets(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// OpenReadOnly opens a file that exists, and never writes to it.
func OpenReadOnly(path string) (*Table, error) {
	db, err := openChecked(path, true)
	if err != nil {
		return nil, err
	}
	return newTable(db), nil
}

// lockWait is not zero because to bbolt that means for ever.
const lockWait = 200 * time.Millisecond

// openChecked reads the whole file once, so that damage shows now and not in some request.
func openChecked(path string, readOnly bool) (db *bbolt.DB, err error) {
	// bbolt would take it for a new file, and every license would be gone without a word.
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, damaged(path, "it is empty")
	}
	err = catchDamage(path, func() (err error) {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: readOnly, FreelistType: bbolt.FreelistMapType})
		_, fromSystem := errors.AsType[syscall.Errno](err)
		switch {
		case errors.Is(err, bolterrors.ErrTimeout):
			return fmt.Errorf("opening %s: %w", path, ErrLocked)
		case fromSystem:
			return err
		case err != nil:
			return damaged(path, err.Error())
		}
		return db.View(checkFile)
	})
	if err != nil && db != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, err
}

func checkFile(tx *bbolt.Tx) error {
	path := tx.DB().Path()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < tx.Size() {
		return damaged(path, "it is cut short")
	}
	// The first two pages each describe a commit. With one of them gone, bbolt uses
	// the other without a word, and that may lack a write which was acknowledged.
	const magic, magicOffset = 0xED0CDAED, 16
	for page := range 2 {
		var found [4]byte
		if _, err := file.ReadAt(found[:], int64(page*tx.DB().Info().PageSize+magicOffset)); err != nil {
			return err
		}
		if binary.NativeEndian.Uint32(found[:]) != magic {
			return damaged(path, "one of its two headers is gone")
		}
	}
	return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		return bucket.ForEach(func(_, value []byte) error {
			if string(name) == string(itemsBucket) && eachAttribute(value, func(byte, string, string) error { return nil }) != nil {
				return damaged(path, errBadItem.Error())
			}
			return nil
		})
	})
}

// catchDamage turns what a damaged file does to bbolt into an error: it panics on
// a page that makes no sense, and faults on one that is beyond the file's end.
func catchDamage(path string, use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(path, fmt.Sprintf("a page cannot be read: %.100v", cause))
		}
	}()
	return use()
}

func damaged(path, how string) error {
	return fmt.Errorf("%s is %w (%s); keep a copy of it, and restore a backup as docs/backup.md describes", path, ErrDamaged, how)
}
