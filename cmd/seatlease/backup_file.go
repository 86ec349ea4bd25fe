package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// isStream reports whether an export must write into what is at path, and not
// replace it: a pipe, a device such as /dev/null, or a name for an open descriptor.
func isStream(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		// /dev/stdout and /dev/fd/3 look like the file that the shell redirected them to.
		dir := filepath.Dir(path)
		return dir == "/dev" || dir == "/dev/fd" || dir == "/proc/self/fd"
	}
	return info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0
}

func writeStream(path string, write func(io.Writer) error) error {
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(stream), stream.Close())
}

// openExport returns an export in a form that can be read twice, as an import does.
func openExport(cmd *cobra.Command, path string) (io.ReadSeekCloser, error) {
	if path == standardStream {
		return copyToTempFile(cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Reading a folder fails with a clearer error than copying it does.
	if info, err := file.Stat(); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
		return file, nil
	}
	defer file.Close()
	return copyToTempFile(file)
}

func copyToTempFile(stream io.Reader) (io.ReadSeekCloser, error) {
	file, err := os.CreateTemp("", "seatlease-import-")
	if err != nil {
		return nil, err
	}
	// Unlink the file now, so that it is gone even if this process is killed. Windows
	// refuses, and there Close removes it.
	_ = os.Remove(file.Name())
	if _, err := io.Copy(file, stream); err != nil {
		return nil, errors.Join(err, tempFile{file}.Close())
	}
	return tempFile{file}, nil
}

// tempFile is a file that is gone once it is closed.
type tempFile struct{ *os.File }

func (t tempFile) Close() error {
	defer os.Remove(t.Name())
	return t.File.Close()
}
