package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/internal/api"
	"github.com/seatlease/seatlease/internal/license"
)

// warnOfOtherTerms lists the given terms that an existing license does not have.
// Without it, a script that reuses a reference by mistake would hand out the key
// of another product, and no one would notice.
func warnOfOtherTerms(cmd *cobra.Command, existing api.License, terms api.Terms) {
	actual, requested := formatTerms(existing), formatTerms(withTerms(existing, terms))
	changes := featureChanges(terms)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		feature, exists := existing.Features[name]
		has, wanted := formatFeature(name, feature), formatFeature(name, withFeatureTerms(feature, *changes[name]))
		if !exists {
			has, wanted = []formattedTerm{{has[0].flag, "absent"}}, wanted[:1]
		}
		actual, requested = append(actual, has...), append(requested, wanted...)
	}
	if slices.Equal(actual, requested) {
		return
	}
	printStderr(cmd, "warning: license %s already has this reference, and keeps its own terms:", existing.ID)
	for i, term := range actual {
		if term != requested[i] {
			printStderr(cmd, "  --%s is %s, not %s", term.flag, term.value, requested[i].value)
		}
	}
}

// withTerms returns lic as it would be if the service had applied the terms.
func withTerms(lic api.License, terms api.Terms) api.License {
	terms.Product.Assign(&lic.Product)
	terms.Seats.Assign(&lic.Seats)
	terms.Overdraft.Assign(&lic.Overdraft)
	terms.Name.Assign(&lic.Name)
	terms.Status.Assign(&lic.Status)
	terms.TTLSeconds.Assign(&lic.TTLSeconds)
	terms.SkewSeconds.Assign(&lic.SkewSeconds)
	terms.CountBy.Assign(&lic.CountBy)
	terms.MaxPerHolder.Assign(&lic.MaxPerHolder)
	terms.MaxBorrowSeconds.Assign(&lic.MaxBorrowSeconds)
	terms.EarlyReturn.Assign(&lic.EarlyReturn)
	terms.Entitlements.Assign(&lic.Entitlements)
	terms.Metadata.Assign(&lic.Metadata)
	if terms.ExpiresAt.Given {
		lic.ExpiresAt = terms.ExpiresAt.Value
	}
	lic.TTLSeconds = cmp.Or(lic.TTLSeconds, license.DefaultTTLSeconds)
	lic.SkewSeconds = cmp.Or(lic.SkewSeconds, license.DefaultSkewSeconds)
	return lic
}

func withFeatureTerms(feature api.Feature, terms api.FeatureTerms) api.Feature {
	terms.Seats.Assign(&feature.Seats)
	terms.Overdraft.Assign(&feature.Overdraft)
	if terms.ExpiresAt.Given {
		feature.ExpiresAt = terms.ExpiresAt.Value
	}
	return feature
}

type formattedTerm struct{ flag, value string }

// formatTerms gives each value one spelling, so that the texts can be compared.
func formatTerms(lic api.License) []formattedTerm {
	var metadata []string
	for key, value := range lic.Metadata {
		metadata = append(metadata, key+"="+value)
	}
	return []formattedTerm{
		{"product", strconv.Quote(lic.Product)},
		{"seats", strconv.Itoa(lic.Seats)},
		{"overdraft", strconv.Itoa(lic.Overdraft)},
		{"name", strconv.Quote(lic.Name)},
		{"status", string(lic.Status)},
		{"expires", formatExpiry(lic.ExpiresAt)},
		{"ttl", formatSeconds(lic.TTLSeconds)},
		{"skew", formatSeconds(lic.SkewSeconds)},
		{"count-by", string(lic.CountBy)},
		{"max-per-holder", strconv.Itoa(lic.MaxPerHolder)},
		{"max-borrow", formatSeconds(lic.MaxBorrowSeconds)},
		{"early-return", strconv.FormatBool(lic.EarlyReturn)},
		{"entitlement", formatSet(lic.Entitlements)},
		{"metadata", formatSet(metadata)},
	}
}

func formatFeature(name string, feature api.Feature) []formattedTerm {
	return []formattedTerm{
		{"feature " + name, strconv.Itoa(feature.Seats)},
		{"overdraft " + name, strconv.Itoa(feature.Overdraft)},
		{"feature-expires " + name, formatExpiry(feature.ExpiresAt)},
	}
}

func formatExpiry(expiry *time.Time) string {
	if expiry == nil {
		return "never"
	}
	// The service stores times to the millisecond.
	return expiry.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
}

func formatSet(items []string) string {
	return fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(items))))
}
