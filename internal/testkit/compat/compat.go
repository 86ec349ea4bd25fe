// Package compat holds the code to what the release promised: a program that was
// written against it keeps working, and what it stored opens whole.
//
// The release's own code wrote every file in testdata/7e8cdc1, so a failure here
// is mended in the code and never in those files. testdata/generator/run.sh shows
// how they were made.
package compat

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

//go:embed testdata/7e8cdc1
var files embed.FS

// File returns a file that the release wrote.
func File(t testing.TB, name string) []byte {
	t.Helper()
	content, err := files.ReadFile("testdata/7e8cdc1/" + name)
	expect.OK(t, err)
	return content
}

// DataFolder returns a fresh copy of the release's data folder.
func DataFolder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	packed, err := gzip.NewReader(bytes.NewReader(File(t, "folder/seatlease.db.gz")))
	expect.OK(t, err)
	database, err := io.ReadAll(packed)
	expect.OK(t, err)
	expect.OK(t, os.WriteFile(filepath.Join(dir, "seatlease.db"), database, 0o600))
	for _, name := range []string{"signing-secret", "admin-token"} {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), File(t, "folder/"+name), 0o600))
	}
	return dir
}

// HandedOut returns what the release gave its users while it wrote the data.
func HandedOut(t testing.TB) (issued Issued) {
	t.Helper()
	expect.OK(t, json.Unmarshal(File(t, "issued.json"), &issued))
	return issued
}
