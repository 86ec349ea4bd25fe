package main

import (
	"fmt"
	"time"
)

// rush compares 10,000 checkouts with a heartbeat of each lease, on a plain service and at a site.
func rush(b *bench) {
	const seats, trials = 10_000, 5
	vendor := b.startServe()
	for _, where := range []string{"serve", "a site"} {
		var grants, heartbeats []time.Duration
		for range trials {
			s, lic := vendor, vendor.newLicense(seats)
			if where == "a site" {
				s = b.startSite(vendor, lic)
			}
			var leases []lease
			grants = append(grants, timed(func() { leases = s.fill(lic, seats) }))
			heartbeats = append(heartbeats, timed(func() {
				eachClient(func(client int) {
					for i := client; i < seats; i += clients {
						s.heartbeat(leases[i])
					}
				})
			}))
		}
		granted, renewed := seats/median(grants).Seconds(), seats/median(heartbeats).Seconds()
		atLeast("grants a second / heartbeats, at "+where, granted/renewed, 0.8, fmt.Sprintf("%.0f against %.0f", granted, renewed))
	}
}
