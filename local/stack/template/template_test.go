package template_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/local/stack/template"
)

const source = `
Parameters:
  Limit: {Type: Number, Default: 7}
  Email: {Type: String, Default: ""}
Conditions:
  HasEmail: !Not [!Equals [!Ref Email, ""]]
  Either: !Or [!Condition HasEmail, !Equals [!Ref Limit, 7]]
  Both: !And [!Condition HasEmail, !Condition Either]
Globals:
  Function:
    Timeout: 15
    Environment:
      Variables: {TABLE: !Ref Table, LIMIT: global}
Resources:
  Table: {Type: AWS::DynamoDB::Table}
  Alarm:
    Type: AWS::CloudWatch::Alarm
    Properties: {AlarmName: !ImportValue unread}
  MailFunction: {Type: AWS::Serverless::Function, Condition: Both}
  NewFunction:
    Type: AWS::Serverless::Function
    Condition: Either
    Properties:
      Environment:
        Variables:
          LIMIT: !Ref Limit
          EMAIL: !Ref Email
          PLACE: !Join [/, [!Ref AWS::Region, !Ref Alarm]]
          ABSENT: !If [HasEmail, present, !Ref AWS::NoValue]
      Events:
        Route: {Type: HttpApi, Properties: {Method: POST, Path: /v1/new}}
        Timer: {Type: ScheduleV2, Properties: {ScheduleExpression: rate(2 hours)}}
      Policies:
        - Statement:
            - !If [HasEmail, {Effect: Allow, Action: sns:Publish, Resource: topic}, !Ref AWS::NoValue]
            - Effect: Allow
              Action: dynamodb:Query
              Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/i"]
`

func onlyFunction(t *testing.T, source string) (template.Function, []template.Permission, error) {
	t.Helper()
	parsed, err := template.Parse([]byte(source))
	expect.OK(t, err)
	parsed.Values["Table"], parsed.Values["Table.Arn"] = "name", "arn"
	functions, err := parsed.Functions()
	if err != nil {
		return template.Function{}, nil, err
	}
	expect.Equal(t, len(functions), 1)
	allowed, err := functions[0].Permissions()
	return functions[0], allowed, err
}

func TestAFunctionIsReadWithItsGlobalsParametersAndConditions(t *testing.T) {
	f, allowed, err := onlyFunction(t, source)
	expect.OK(t, err)
	expect.Equal(t, f.Name(), "new")
	expect.Equal(t, f.TimeoutSeconds, 15)
	expect.Equal(t, f.Environment, map[string]string{"TABLE": "name", "LIMIT": "7", "EMAIL": "", "PLACE": "us-east-1/Alarm"})
	expect.Equal(t, f.Routes, []template.Route{{Method: "POST", Path: "/v1/new"}})
	expect.Equal(t, f.Schedules, []time.Duration{2 * time.Hour})
	expect.Equal(t, fmt.Sprint(allowed), "[NewFunction dynamodb:Query on arn NewFunction dynamodb:Query on arn/index/i]")
}

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	for _, c := range []struct{ old, edit, complaint string }{
		{"LIMIT: !Ref Limit", "LIMIT: !ImportValue x", "!ImportValue is not supported"},
		{"LIMIT: !Ref Limit", "LIMIT: {Ref: Limit}", "cannot unmarshal"},
		{"${Table.Arn}", "${Tabel.Arn}", `"Tabel.Arn" is neither`},
		{"Condition: Both}", "Condition: Neither}", `no condition "Neither"`},
		{"rate(2 hours)", "'cron(0 * * * ? *)'", "only rate"},
		{"Type: HttpApi", "Type: SQS", "SQS is not supported"},
		{"- Effect: Allow", "- Effect: Deny", "may only allow"},
		{"Action: dynamodb:Query", "NotAction: dynamodb:Query", "may only allow"},
		{"Action: dynamodb:Query", "Action: dynamodb:Query\n              Condition: {Bool: {aws:SecureTransport: true}}", "a condition may only"},
		{"- Statement:", "- DynamoDBCrudPolicy:", "without statements"},
	} {
		_, _, err := onlyFunction(t, strings.Replace(source, c.old, c.edit, 1))
		expect.Contains(t, fmt.Sprint(err), c.complaint)
	}
}

func TestTheMostSpecificRouteWins(t *testing.T) {
	routes := []template.Route{
		{Method: "ANY", Path: "$default"},
		{Method: "ANY", Path: "/a/{rest+}"},
		{Method: "ANY", Path: "/a/{id}"},
		{Method: "post", Path: "/a/{id}"},
		{Method: "POST", Path: "/a/b"},
	}
	slices.SortFunc(routes, template.Route.Compare)
	for request, want := range map[string]string{
		"POST /a/b":   "POST /a/b",
		"POST /a/c":   "POST /a/{id}",
		"GET /a/b":    "ANY /a/{id}",
		"POST /a/b/c": "ANY /a/{rest+}",
		"POST /a/":    "$default",
		"POST /a":     "$default",
	} {
		method, path, _ := strings.Cut(request, " ")
		first := slices.IndexFunc(routes, func(r template.Route) bool { return r.Matches(method, path) })
		expect.Equal(t, request+": "+routes[first].Key(), request+": "+want)
	}
}
