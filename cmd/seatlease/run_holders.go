package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/pkg/client"
)

const maxHoldersPrinted = 20

// printHolders lists who holds the feature that the refusal names, or else each one
// that was asked for. The list is optional, so it is left out if the service fails or
// is slow.
func printHolders(cmd *cobra.Command, licensing *client.Client, refusal error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	pool, err := licensing.Pool(ctx)
	if err != nil {
		return
	}
	names := license.Draw(licensing.Features).Features()
	if answer, ok := errors.AsType[*client.Error](refusal); ok && answer.Feature != "" {
		names = []string{answer.Feature}
	}
	for _, name := range names {
		printStderr(cmd, "%s", describeFeatureUse(pool, name))
		printHoldersOf(cmd, pool.Leases, name)
	}
}

func describeFeatureUse(pool client.Pool, name string) string {
	feature := pool.Features[name]
	if name == license.Default {
		feature = client.Feature{Seats: pool.Seats, Used: pool.Used, Overdraft: pool.Overdraft, Reserved: pool.Reserved, Owed: pool.Owed}
	}
	text := fmt.Sprintf("%d of %d %s are in use", feature.Used, feature.Seats+feature.Overdraft, seatsOfFeature(name))
	if feature.Reserved > 0 {
		text += fmt.Sprintf(", %d reserved for groups", feature.Reserved)
	}
	if feature.Owed > 0 {
		text += fmt.Sprintf(", %d owed to a waiter", feature.Owed)
	}
	return text
}

func printHoldersOf(cmd *cobra.Command, leases []client.Teammate, feature string) {
	holders := slices.DeleteFunc(slices.Clone(leases), func(t client.Teammate) bool { return t.Features.Seats(feature) == 0 })
	for i, teammate := range holders {
		if i == maxHoldersPrinted {
			printStderr(cmd, "  and %d more", len(holders)-i)
			break
		}
		who := teammate.Holder
		if seats := teammate.Features.Seats(feature); seats > 1 {
			who += fmt.Sprintf(", %d seats", seats)
		}
		printStderr(cmd, "  %s, since %s", who, formatTime(teammate.AcquiredAt))
	}
}
