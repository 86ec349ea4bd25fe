package api_test

import (
	"bytes"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

func TestPrometheusReadsALicensesGauges(t *testing.T) {
	apitest.Each(t, func(t *testing.T, s *apitest.Server) {
		lic := s.NewLicense(1, `"features":{"hpc":{"seats":16,"expires_at":"2100-01-01T00:00:00Z"}}`)
		s.Seat(lic, "ada", `"features":{"hpc":12}`)
		s.Queue(lic, "bob", `"features":{"hpc":12}`)
		page := s.Do("GET", "/v1/admin/licenses/"+lic.ID+"/metrics", newToken(s, "viewer", lic.ID).Token, "").Is(200)

		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(page.Body))
		expect.OK(t, err)
		got := map[string]float64{}
		for name, family := range families {
			for _, m := range family.GetMetric() {
				got[name+" "+m.GetLabel()[1].GetValue()] = m.GetGauge().GetValue()
			}
		}
		expect.Equal(t, got, map[string]float64{
			"seatlease_seats default": 1, "seatlease_seats_used default": 0, "seatlease_seats_lent default": 0, "seatlease_waiting default": 0,
			"seatlease_seats hpc": 16, "seatlease_seats_used hpc": 12, "seatlease_seats_lent hpc": 0, "seatlease_waiting hpc": 1,
			"seatlease_expiry_timestamp_seconds hpc": 4102444800,
		})
	})
}
