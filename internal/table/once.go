package table

import (
	"context"
	"errors"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
)

// receipt is written with a transaction, to show afterwards that it was applied.
type receipt struct {
	Attempt int   `dynamodbav:"attempt"`
	TTL     int64 `dynamodbav:"ttl"`
}

// receiptLife is far longer than any request.
const receiptLife = time.Hour

// Once is [Retry] for a change that must not be made twice, and whose caller must
// know what became of it. The data cannot tell: after a lost answer, someone else
// may have made the same change, or undone it.
//
// An attempt puts the receipt into its transaction, and returns its result even
// if that write fails. Once returns the result of the attempt that was applied.
func Once[T any](ctx context.Context, t Table, attempt func(receipt Op) (T, error)) (T, error) {
	key := Key{Partition: "receipt#" + code.Random(26), Sort: "receipt"}
	var results []T
	return Retry(ctx, func() (T, error) {
		put := Put(key, receipt{Attempt: len(results), TTL: time.Now().Add(receiptLife).Unix()}).
			If("applied-once", Absent()) // or a change that landed late is made again
		result, err := attempt(put)
		if results = append(results, result); len(results) == 1 && !Transient(err) {
			return result, err
		}
		items, lookErr := t.Snapshot(ctx, key)
		if lookErr != nil {
			return result, lookErr
		}
		applied, lookErr := Decode[receipt](items[0])
		if errors.Is(lookErr, ErrNotFound) {
			return result, err
		}
		return results[applied.Attempt], lookErr
	})
}

// DoOnce is [Once] for an attempt without a result.
func DoOnce(ctx context.Context, t Table, attempt func(receipt Op) error) error {
	_, err := Once(ctx, t, func(receipt Op) (struct{}, error) { return struct{}{}, attempt(receipt) })
	return err
}
