package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/seatlease/seatlease/internal/table"
)

// translate tells a refusal, which is a fact about the data, from a transient
// failure, which is not. Anything else, such as a missing table or permission,
// stays as it is. ops are those of the write that failed.
func translate(err error, ops ...table.Op) error {
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return &table.RefusedError{Failed: map[table.Key]table.Item{ops[0].Key: present(failed.Item)}}
	}
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return translateCancelled(cancelled, ops)
	}
	if isTransient(err) {
		return fmt.Errorf("%w: %w", table.ErrBusy, err)
	}
	return err
}

// translateCancelled reports a refusal only if every item was really tested:
// one that met a conflict might have failed its conditions too.
func translateCancelled(err *types.TransactionCanceledException, ops []table.Op) error {
	failed := map[table.Key]table.Item{}
	for i, reason := range err.CancellationReasons {
		switch aws.ToString(reason.Code) {
		case "None", "":
		case "ConditionalCheckFailed":
			failed[ops[i].Key] = present(reason.Item)
		case "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded":
			return fmt.Errorf("%w: %w", table.ErrBusy, err)
		default:
			return err
		}
	}
	if len(failed) == 0 {
		return fmt.Errorf("%w: %w", table.ErrBusy, err)
	}
	return &table.RefusedError{Failed: failed}
}

func isTransient(err error) bool {
	_, conflict := errors.AsType[*types.TransactionConflictException](err)
	_, gaveUp := errors.AsType[*retry.MaxAttemptsError](err) // on throttling or a 5xx
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	_, cutOff := errors.AsType[*smithy.DeserializationError](err)
	return conflict || gaveUp || unsent || cutOff ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// IsNoTable reports whether err says that the table does not exist.
func IsNoTable(err error) bool {
	_, missing := errors.AsType[*types.ResourceNotFoundException](err)
	return missing
}
