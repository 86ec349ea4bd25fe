package bolt_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/table/bolt"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestAReadOnlyFileIsReadAndItsWritesAreBusy(t *testing.T) {
	dir := t.TempDir()
	path, key := filepath.Join(dir, "test.db"), table.Key{Partition: "p", Sort: "s"}
	store, err := bolt.Open(path)
	expect.OK(t, err)
	expect.OK(t, store.Write(t.Context(), table.Put(key, struct{}{})))
	expect.OK(t, store.Close())
	for name, mode := range map[string]os.FileMode{path: 0o444, dir: 0o755, filepath.Dir(dir): 0o755} {
		expect.OK(t, os.Chmod(name, mode))
	}
	if os.Geteuid() == 0 {
		// No mode stops root, so this one thread opens files as someone else.
		const nobody = 65534
		runtime.LockOSThread()
		expect.OK(t, unix.Setfsuid(nobody))
		defer func() { expect.OK(t, unix.Setfsuid(0)) }()
	}

	store, err = bolt.Open(path)
	expect.OK(t, err)
	defer store.Close()
	_, err = table.GetOne[table.Key](t.Context(), store, key)
	expect.OK(t, err)
	expect.Error(t, store.Write(t.Context(), table.Delete(key)), table.ErrBusy)
}
