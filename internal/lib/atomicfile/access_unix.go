//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

// copyAccess gives draft the owner, group and mode of old. It changes only what
// differs, because some file systems refuse every such change.
func copyAccess(draft *os.File, old fs.FileInfo) error {
	info, err := draft.Stat()
	if err != nil {
		return err
	}
	mode := old.Mode().Perm()
	has, wants := info.Sys().(*syscall.Stat_t), old.Sys().(*syscall.Stat_t)
	if has.Uid != wants.Uid || has.Gid != wants.Gid {
		if err := draft.Chown(int(wants.Uid), int(wants.Gid)); err != nil {
			if has.Uid != wants.Uid {
				return err
			}
			// The owner is not in the file's group, as after `chown ada file`. The draft's
			// group must not get the rights that were meant for that one.
			mode &^= 0o070
		}
	}
	if mode == info.Mode().Perm() {
		return nil
	}
	return draft.Chmod(mode)
}
