package usage

import "testing"

// LowerReportLimit spares a test from storing a million records.
func LowerReportLimit(t *testing.T, records int) {
	usual := maxReportRecords
	maxReportRecords = records
	t.Cleanup(func() { maxReportRecords = usual })
}
