package dynamo

import (
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/expression"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/seatlease/seatlease/internal/table"
)

const returnFailedItem = types.ReturnValuesOnConditionCheckFailureAllOld

// express turns an op's conditions and changes into DynamoDB's expressions.
func express(op table.Op) (expression.Expression, error) {
	if len(op.Conditions) == 0 && len(op.Changes) == 0 {
		return expression.Expression{}, nil
	}
	builder := expression.NewBuilder()
	if len(op.Conditions) > 0 {
		builder = builder.WithCondition(allOf(op.Conditions))
	}
	if len(op.Changes) > 0 {
		builder = builder.WithUpdate(update(op.Changes))
	}
	return builder.Build()
}

// allOf joins conditions side by side. Nesting them would add a level of brackets for each.
func allOf(conditions []table.Condition) expression.ConditionBuilder {
	each := make([]expression.ConditionBuilder, len(conditions))
	for i, c := range conditions {
		each[i] = condition(c)
	}
	if len(each) == 1 {
		return each[0]
	}
	return expression.And(each[0], each[1], each[2:]...)
}

func condition(c table.Condition) expression.ConditionBuilder {
	name, value := expression.NameNoDotSplit(c.Name), expression.Value(c.Value)
	switch c.Test {
	case table.TestHas:
		return name.AttributeExists()
	case table.TestLacks:
		return name.AttributeNotExists()
	case table.TestEqual:
		return name.Equal(value)
	case table.TestLess:
		return name.LessThan(value)
	case table.TestAtLeast:
		return name.GreaterThanEqual(value)
	case table.TestAtMost:
		return name.AttributeNotExists().Or(name.LessThanEqual(value))
	}
	panic("dynamo: unknown test")
}

func update(changes []table.Change) expression.UpdateBuilder {
	var all expression.UpdateBuilder
	for _, c := range changes {
		name, value := expression.NameNoDotSplit(c.Name), expression.Value(c.Value)
		switch c.Verb {
		case table.VerbSet:
			all = all.Set(name, value)
		case table.VerbSetIfAbsent:
			all = all.Set(name, name.IfNotExists(value))
		case table.VerbAdd:
			all = all.Add(name, value)
		case table.VerbRemove:
			all = all.Remove(name)
		}
	}
	return all
}

func (t *Table) transactItem(op table.Op, expr expression.Expression) (item types.TransactWriteItem) {
	key, condition, names, values := op.Key.Item(), expr.Condition(), expr.Names(), expr.Values()
	switch op.Action {
	case table.ActionCheck:
		item.ConditionCheck = &types.ConditionCheck{
			TableName: t.name, Key: key,
			ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
			ReturnValuesOnConditionCheckFailure: returnFailedItem,
		}
	case table.ActionPut:
		item.Put = &types.Put{
			TableName: t.name, Item: op.Item,
			ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
			ReturnValuesOnConditionCheckFailure: returnFailedItem,
		}
	case table.ActionUpdate:
		item.Update = &types.Update{
			TableName: t.name, Key: key, UpdateExpression: expr.Update(),
			ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
			ReturnValuesOnConditionCheckFailure: returnFailedItem,
		}
	case table.ActionDelete:
		item.Delete = &types.Delete{
			TableName: t.name, Key: key,
			ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
			ReturnValuesOnConditionCheckFailure: returnFailedItem,
		}
	}
	return item
}
