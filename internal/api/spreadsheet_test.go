package api_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
)

func TestUsersTextStaysTextInASpreadsheetAndUnchangedForScripts(t *testing.T) {
	cells := []struct{ text, csv, spreadsheet string }{
		{"José", "José", "\"\u200bJosé\""},
		{"007", "007", "\"\u200b007\""},
		{"3/4", "3/4", "\"\u200b3/4\""},
		{"=1+1", "'=1+1", "\"\u200b=1+1\""},
		{"a;=1+1", "a;=1+1", "\"\u200ba;\u200b=1+1\""},
		{`b",=1+1`, `"b"",=1+1"`, "\"\u200bb\"\",=1+1\""},
	}
	s := apitest.New(t, tabletest.Bolt(t))
	lic := s.NewLicense(len(cells))
	meter := "/licenses/" + lic.ID + "/meters/renders"
	s.Admin("PUT", meter, `{"period_credits":1}`)
	for _, cell := range cells {
		s.Seat(lic, cell.text)
		s.Admin("POST", meter+"/renewals", fmt.Sprintf(`{"reference":%q}`, cell.text)).Is(201)
	}
	s.Clock.Set(apitest.TTL / 2)

	for _, path := range []string{"/licenses/" + lic.ID + "/usage", meter + "/ledger"} {
		forScripts := string(s.Admin("GET", path+"?format=csv", "").Is(200).Body)
		forPeople, hasMark := strings.CutPrefix(string(s.Admin("GET", path+"?format=spreadsheet", "").Is(200).Body), "\ufeff")
		expect.Equal(t, hasMark, true)
		expect.Equal(t, strings.ContainsAny(forScripts, "\ufeff\u200b"), false)
		for _, cell := range cells {
			expect.Contains(t, forScripts, ","+cell.csv+",")
			expect.Contains(t, forPeople, ","+cell.spreadsheet+",")
		}
		rows, err := csv.NewReader(strings.NewReader(forPeople)).ReadAll()
		expect.OK(t, err)
		expect.Equal(t, len(rows), strings.Count(forScripts, "\n"))
	}
}
