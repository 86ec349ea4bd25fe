package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/lib/sheet"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/usage"
)

func usageRoutes(s *Service, api huma.API) {
	adminRoute(s, api, access.Viewer, huma.Operation{
		Method: http.MethodGet, Path: "/licenses/{id}/usage",
		OperationID: "reportUsage", Summary: "Report how a license's seats were used, and how many it needs",
		Responses: jsonOrCSV[usage.Report](api),
	}, s.reportUsage)
}

type usageInput struct {
	LicensePath
	Feature string `query:"feature" doc:"The feature to report, in any letter case. By default the license's own seats, which are named default."`
	From    string `query:"from" doc:"A date in UTC or an RFC 3339 time, at most 13 months before to. By default the period has 30 days."`
	To      string `query:"to" doc:"A date in UTC, which is included, or an RFC 3339 time. By default now."`
	Format  string `query:"format" enum:"json,csv,spreadsheet" default:"json" doc:"csv is for scripts. spreadsheet is the same table, marked so that Excel and LibreOffice keep text as text."`
}

func (s *Service) reportUsage(ctx context.Context, in *usageInput) (*document, error) {
	report, err := s.Usage.Report(ctx, in.ID, in.Feature, in.From, in.To)
	if err != nil {
		return nil, err
	}
	if in.Format != "json" {
		return &document{sheet.ContentType, report.CSV(sheet.Format(in.Format))}, nil
	}
	body, err := json.Marshal(report)
	return &document{"application/json", body}, err
}

// recordRefusal only logs a failure, which must not change the answer.
func (s *Service) recordRefusal(ctx context.Context, licenseID, holder string, short *pool.NoSeatsError) {
	if err := s.Usage.Refused(ctx, licenseID, holder, short.Feature, short.Asked); err != nil {
		s.Log.WarnContext(ctx, "a refusal was not recorded", "license", licenseID, "error", err)
	}
}
