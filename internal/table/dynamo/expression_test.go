package dynamo

import (
	"fmt"
	"testing"

	"github.com/seatlease/seatlease/internal/table"
)

// The stand-ins for DynamoDB do not all enforce its limit on an expression.
func TestTheLargestOpFitsInAnExpression(t *testing.T) {
	op := table.Update(table.Key{Partition: "p", Sort: "s"})
	for i := range table.MaxChanges {
		op.Changes = append(op.Changes, table.Add(fmt.Sprint("changed", i), 1))
	}
	for i := range table.MaxConditions {
		op.Conditions = append(op.Conditions, table.AtMost(fmt.Sprint("tested", i), 1))
	}
	expr, err := express(op)
	if err != nil {
		t.Fatal(err)
	}
	if condition, update := len(*expr.Condition()), len(*expr.Update()); max(condition, update) > 4096 {
		t.Errorf("the condition has %d bytes and the update %d", condition, update)
	}
}
