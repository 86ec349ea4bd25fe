package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"
	"unicode/utf8"

	"github.com/seatlease/seatlease/internal/lib/textfile"
	"github.com/seatlease/seatlease/internal/table"
)

// line is one line of a file: the header, an item or the trailer.
type line struct {
	Format     int       `json:"seatlease_format,omitempty"`
	ExportedAt time.Time `json:"exported_at,omitzero"`

	Item json.RawMessage `json:"item,omitempty"`

	Items  *int   `json:"items,omitempty"`
	SHA256 string `json:"sha256,omitempty"` // of all lines before, each ended by LF
}

// maxLineBytes holds DynamoDB's largest item, of 400 KB, however it is spelled.
const maxLineBytes = 4 << 20

type writer struct {
	buffer  *bufio.Writer
	sum     hash.Hash
	encoder *json.Encoder
	items   int
}

func newWriter(to io.Writer, format int) *writer {
	w := &writer{buffer: bufio.NewWriter(to), sum: sha256.New()}
	w.encoder = json.NewEncoder(io.MultiWriter(w.buffer, w.sum))
	w.encoder.SetEscapeHTML(false)
	_ = w.encoder.Encode(line{Format: format, ExportedAt: time.Now().UTC().Truncate(time.Second)}) // it fits the buffer
	return w
}

func (w *writer) add(items []json.RawMessage) error {
	for _, item := range items {
		if err := w.encoder.Encode(line{Item: item}); err != nil {
			return err
		}
	}
	w.items += len(items)
	return nil
}

func (w *writer) finish() error {
	if err := w.encoder.Encode(line{Items: &w.items, SHA256: hex.EncodeToString(w.sum.Sum(nil))}); err != nil {
		return err
	}
	return w.buffer.Flush()
}

// reader checks a file line by line.
type reader struct {
	visit func(item table.Item, size int) error

	sum     hash.Hash
	format  int // once the header has been read
	items   int
	trailer string // its checksum, once that has been found right
}

// identity is what tells one file from another.
type identity struct {
	format   int
	checksum string
}

// read passes each item of a file to visit. Only without an error is the file
// known to be whole.
func read(file io.ReadSeeker, visit func(item table.Item, size int) error) (identity, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return identity{}, err
	}
	lines := bufio.NewScanner(textfile.NewReader(file))
	lines.Buffer(nil, maxLineBytes)
	r, number := reader{visit: visit, sum: sha256.New()}, 0
	for lines.Scan() {
		number++
		if text := bytes.TrimSpace(lines.Bytes()); len(text) > 0 {
			if err := r.take(text); err != nil {
				return identity{}, fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return identity{}, fmt.Errorf("line %d: is longer than %d MiB, which no line of an export is", number+1, maxLineBytes>>20)
	case err != nil:
		return identity{}, err
	case r.format == 0:
		return identity{}, errors.New("the file is empty")
	case r.trailer == "":
		return identity{}, fmt.Errorf("the file is cut off: it ends after line %d, without the trailer of an export", number)
	}
	return identity{r.format, r.trailer}, nil
}

func (r *reader) take(text []byte) error {
	var l line
	err := json.Unmarshal(text, &l)
	switch {
	case r.format == 0:
		err, r.format = checkHeader(l), l.Format
	case r.trailer != "":
		err = errors.New("follows the trailer, which ends an export")
	case !utf8.Valid(text):
		err = errors.New("is not UTF-8")
	case err != nil:
		err = fmt.Errorf("is damaged or cut off: %w", err)
	case l.Item != nil:
		err = r.takeItem(l.Item)
	case l.Items != nil:
		err = r.takeTrailer(l)
	default:
		err = errors.New("is neither an item nor the trailer")
	}
	r.sum.Write(text)
	r.sum.Write([]byte("\n"))
	return err
}

func checkHeader(l line) error {
	if l.Format < table.FirstFormat {
		return errors.New("is not the header that `seatlease export` writes; if the file is compressed, unpack it first")
	}
	return table.KnownFormat("the export", l.Format)
}

func (r *reader) takeItem(text json.RawMessage) error {
	item, err := parseItem(text)
	if err != nil {
		return err
	}
	r.items++
	return r.visit(item, len(text))
}

func (r *reader) takeTrailer(l line) error {
	if *l.Items != r.items {
		return fmt.Errorf("the trailer counts %d items, but the file has %d: lines were lost or added", *l.Items, r.items)
	}
	if l.SHA256 != hex.EncodeToString(r.sum.Sum(nil)) {
		return errors.New("the trailer's checksum does not match: some line before it has changed since the export")
	}
	r.trailer = l.SHA256
	return nil
}
