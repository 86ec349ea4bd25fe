package license

import (
	"context"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/etag"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/table"
)

// Request says when a license is to be created, or its key replaced. The zero value means always.
type Request struct {
	etag.Condition
	IdempotencyKey string // if set, a repeat changes nothing
}

// requestItem is stored with what a request did, so that a repeat finds it.
type requestItem struct {
	Fingerprint string `dynamodbav:"request"`
	LicenseID   string `dynamodbav:"license"`
	TTL         int64  `dynamodbav:"ttl"`
}

const (
	// requestLife outlasts the three days for which billing systems repeat an event.
	requestLife = 7 * 24 * time.Hour

	requestHashLength = 26
)

func (r Request) key() table.Key {
	return table.Key{Partition: "request#" + code.Hash(requestHashLength, r.IdempotencyKey), Sort: "request"}
}

// findRequest returns the license of an earlier delivery of a request, or
// [table.ErrNotFound]. The fingerprint is all that a repeat must have in common with it.
func (s *Store) findRequest(ctx context.Context, req Request, fingerprint string) (licenseID string, err error) {
	if req.IdempotencyKey == "" {
		return "", table.ErrNotFound
	}
	// A snapshot waits for a delivery that is still being written.
	items, err := s.table.Snapshot(ctx, req.key())
	if err != nil {
		return "", err
	}
	earlier, err := table.Decode[requestItem](items[0])
	if err == nil && earlier.Fingerprint != fingerprint {
		return "", invalid.ErrRepeatedKey
	}
	return earlier.LicenseID, err
}

// noteRequest returns what must be written with a request's change.
func (s *Store) noteRequest(req Request, fingerprint, licenseID string) []table.Op {
	if req.IdempotencyKey == "" {
		return nil
	}
	item := requestItem{fingerprint, licenseID, s.now().Add(requestLife).Unix()}
	return []table.Op{table.Put(req.key(), item).If("request-is-new", table.Absent())} // or a retry that overtakes its request makes a second license
}
