package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/admin"
	"github.com/seatlease/seatlease/internal/usage"
)

func usageCommand() *cobra.Command {
	conn := new(connection)
	var from, to string
	var csv csvFlags
	cmd := &cobra.Command{
		Use:   "usage LICENSE",
		Short: "Report how a license's seats were used, and how many it needs",
		Long: `Report how a license's seats were used, and how many it needs. --json, --csv and
--spreadsheet add each day and each hour of the week.

` + connectionHelp,
		Example: `  seatlease usage 7k2m9x4qw8r3tb
  seatlease usage 7k2m9x4qw8r3tb --from 2026-01-01 --to 2026-12-31 --spreadsheet > usage.csv`,
		Args:              arguments("LICENSE"),
		ValidArgsFunction: conn.completeLicense,
		PreRunE:           refuseTwoFormats,
		RunE: conn.asAdmin(func(cmd *cobra.Command, client admin.Client, args []string) error {
			report, err := client.Usage(cmd.Context(), args[0], from, to)
			if err != nil {
				return err
			}
			if format, wanted := csv.format(); wanted {
				return printView(cmd, linesOf(string(report.CSV(format))))
			}
			return show(cmd, report, usageView(report))
		}),
	}
	conn.addFlags(cmd)
	addJSONFlag(cmd)
	cmd.Flags().Func("from", "the first `DATE` in UTC, or a time (default: 30 days in all)", into(&from, parseNonBlank))
	cmd.Flags().Func("to", "the last `DATE` in UTC, or a time (default: now)", into(&to, parseNonBlank))
	csv.addFlags(cmd)
	return cmd
}

func usageView(r usage.Report) view {
	totals := view{
		{"Period:", formatTime(r.From) + " to " + formatTime(r.To)},
		{"Seats:", fmt.Sprint(r.Seats)},
		{"Peak:", fmt.Sprint(r.Peak)},
		{"Seat-hours:", fmt.Sprintf("%.1f", r.SeatHours)},
		{"Hours full:", fmt.Sprintf("%.1f", r.FullHours)},
		{"Holders turned away:", fmt.Sprint(r.DeniedHolders)},
		{"Leases ended:", fmt.Sprintf("%d released, %d lapsed, %d revoked", r.Released, r.Lapsed, r.Revoked)},
		{"Waits:", fmt.Sprintf("%d (%d abandoned), mean %.0fs, longest %.0fs", r.Queue.Waits, r.Queue.Abandoned, r.Queue.MeanSeconds, r.Queue.MaxSeconds)},
	}
	if r.RecommendedSeats == 0 {
		return append(totals, nil, []string{"No one held or wanted a seat in this period."})
	}
	totals = append(totals, []string{"Recommended seats:", fmt.Sprintf("%d, enough for everyone in 99%% of working time", r.RecommendedSeats)})
	basis := fmt.Sprintf("%.0f hours of use", r.WorkingHours)
	if r.Tentative {
		basis = fmt.Sprintf("%v of use, which is too little to buy by", time.Duration(r.WorkingHours*float64(time.Hour)).Round(time.Second))
	}
	totals = append(totals, []string{"Based on:", basis})
	whatIf := view{nil, {"SEATS", "ENOUGH FOR"}}
	for _, w := range r.WhatIf {
		share := fmt.Sprintf("%6.2f%%", 100*w.Served)
		if w.Seats == r.Seats {
			share += "  (today)"
		}
		whatIf = append(whatIf, []string{fmt.Sprint(w.Seats), share})
	}
	holders := view{nil, {"SEAT-HOURS", "LEASES", "HOLDER"}}
	for _, h := range r.TopHolders {
		holders = append(holders, []string{fmt.Sprintf("%.1f", h.SeatHours), fmt.Sprint(h.Leases), h.Holder})
	}
	return slices.Concat(totals, whatIf, holders)
}
