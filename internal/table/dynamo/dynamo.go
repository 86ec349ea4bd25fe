// Package dynamo implements [table.Table] on Amazon DynamoDB. No other package
// calls DynamoDB.
package dynamo

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/expression"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/internal/table"
)

const (
	// The SDK's defaults can sleep for longer than a request may take. One
	// resend covers a connection that died while a function was frozen.
	sdkAttempts = 2
	sdkBackoff  = 50 * time.Millisecond

	// Two attempts fit within a request's time.
	attemptTimeout = 4 * time.Second

	parallelReads = 16
)

// Table is one DynamoDB table.
type Table struct {
	client *dynamodb.Client
	name   *string
}

// New returns the table of that name. It makes no call.
func New(cfg aws.Config, name string) *Table {
	client := dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) {
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts = sdkAttempts
			r.MaxBackoff = sdkBackoff
			r.RateLimiter = ratelimit.None
		})
		if httpClient, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = httpClient.WithTimeout(attemptTimeout)
		}
	})
	return &Table{client: client, name: &name}
}

// Get implements [table.Table].
func (t *Table) Get(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	items := make([]table.Item, len(keys))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, key := range keys {
		reads.Go(func() error {
			out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{
				TableName:      t.name,
				Key:            key.Item(),
				ConsistentRead: new(true),
			})
			if err != nil {
				return translate(err)
			}
			items[i] = present(out.Item)
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return items, nil
}

// Snapshot implements [table.Table].
func (t *Table) Snapshot(ctx context.Context, keys ...table.Key) ([]table.Item, error) {
	gets := make([]types.TransactGetItem, len(keys))
	for i, key := range keys {
		gets[i].Get = &types.Get{TableName: t.name, Key: key.Item()}
	}
	out, err := t.client.TransactGetItems(ctx, &dynamodb.TransactGetItemsInput{TransactItems: gets})
	if err != nil {
		return nil, translate(err)
	}
	items := make([]table.Item, len(keys))
	for i, response := range out.Responses {
		items[i] = present(response.Item)
	}
	return items, nil
}

// Query implements [table.Table].
func (t *Table) Query(ctx context.Context, r table.Range) iter.Seq2[table.Item, error] {
	keys := expression.Key(table.Partition).Equal(expression.Value(r.Partition))
	if r.Prefix != "" {
		keys = keys.And(expression.Key(table.Sort).BeginsWith(r.Prefix))
	}
	in := dynamodb.QueryInput{ConsistentRead: new(true)}
	if r.After != "" {
		in.ExclusiveStartKey = table.Key{Partition: r.Partition, Sort: r.After}.Item()
	}
	return t.query(ctx, in, keys, r.PageSize)
}

// QueryIndex implements [table.Table].
func (t *Table) QueryIndex(ctx context.Context, r table.IndexRange) iter.Seq2[table.Item, error] {
	keys := expression.Key(table.IndexPartition).Equal(expression.Value(r.Partition)).
		And(expression.Key(table.IndexTime).Between(expression.Value(r.From), expression.Value(r.To)))
	in := dynamodb.QueryInput{IndexName: new(indexName)}
	if r.After != nil {
		start := r.After.Item()
		start[table.IndexPartition] = &types.AttributeValueMemberS{Value: r.Partition}
		start[table.IndexTime] = &types.AttributeValueMemberN{Value: strconv.FormatInt(int64(r.After.At), 10)}
		in.ExclusiveStartKey = start
	}
	return t.query(ctx, in, keys, r.PageSize)
}

func (t *Table) query(ctx context.Context, in dynamodb.QueryInput, keys expression.KeyConditionBuilder, pageSize int) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		expr, err := expression.NewBuilder().WithKeyCondition(keys).Build()
		if err != nil {
			yield(nil, err)
			return
		}
		in.TableName = t.name
		in.KeyConditionExpression = expr.KeyCondition()
		in.ExpressionAttributeNames = expr.Names()
		in.ExpressionAttributeValues = expr.Values()
		if pageSize > 0 {
			in.Limit = new(int32(pageSize))
		}
		yieldPages(ctx, dynamodb.NewQueryPaginator(t.client, &in), func(page *dynamodb.QueryOutput) rawItems { return page.Items }, yield)
	}
}

// Scan implements [table.Scanner].
func (t *Table) Scan(ctx context.Context, after table.Key, pageSize int) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		in := dynamodb.ScanInput{TableName: t.name, ConsistentRead: new(true), Limit: new(int32(pageSize))}
		if after != (table.Key{}) {
			in.ExclusiveStartKey = after.Item()
		}
		yieldPages(ctx, dynamodb.NewScanPaginator(t.client, &in), func(page *dynamodb.ScanOutput) rawItems { return page.Items }, yield)
	}
}

type rawItems = []map[string]types.AttributeValue

type paginator[Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*dynamodb.Options)) (Page, error)
}

func yieldPages[Page any](ctx context.Context, pages paginator[Page], itemsOf func(Page) rawItems, yield func(table.Item, error) bool) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			yield(nil, translate(err))
			return
		}
		for _, item := range itemsOf(page) {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Update implements [table.Table].
func (t *Table) Update(ctx context.Context, op table.Op) (table.Item, error) {
	expr, err := express(op)
	if err != nil {
		return nil, err
	}
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName:                           t.name,
		Key:                                 op.Key.Item(),
		UpdateExpression:                    expr.Update(),
		ConditionExpression:                 expr.Condition(),
		ExpressionAttributeNames:            expr.Names(),
		ExpressionAttributeValues:           expr.Values(),
		ReturnValues:                        types.ReturnValueAllNew,
		ReturnValuesOnConditionCheckFailure: returnFailedItem,
	})
	if err != nil {
		return nil, translate(err, op)
	}
	return out.Attributes, nil
}

// Write implements [table.Table].
func (t *Table) Write(ctx context.Context, ops ...table.Op) error {
	items := make([]types.TransactWriteItem, len(ops))
	for i, op := range ops {
		expr, err := express(op)
		if err != nil {
			return err
		}
		items[i] = t.transactItem(op, expr)
	}
	_, err := t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: items})
	return translate(err, ops...)
}

func present(item table.Item) table.Item {
	if len(item) == 0 {
		return nil
	}
	return item
}
