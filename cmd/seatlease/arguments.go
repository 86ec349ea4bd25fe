package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// group makes cmd a parent that shows its help, and refuses an unknown subcommand.
func group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(subcommands...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			return usageErrorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
		}
		return usageErrorf("unknown command %q", args[0])
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// arguments requires one argument in UTF-8 for each name, and no more.
func arguments(names ...string) cobra.PositionalArgs {
	return cobra.MatchAll(rawArguments(names...), func(_ *cobra.Command, args []string) error {
		for i, name := range names {
			if _, err := parseText(args[i]); err != nil {
				return usageErrorf("%s %w", name, err)
			}
		}
		return nil
	})
}

// rawArguments is like arguments, but allows any bytes, as the name of a file may have.
func rawArguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usageErrorf("unexpected argument %q", args[len(names)])
		}
		for i, name := range names {
			if i >= len(args) || strings.TrimSpace(args[i]) == "" {
				return usageErrorf("%s is missing", name)
			}
		}
		return nil
	}
}

// licenseAndFile requires a LICENSE, and then a file that help knows by that name.
func licenseAndFile(name string) cobra.PositionalArgs {
	return cobra.MatchAll(rawArguments("LICENSE", name), func(cmd *cobra.Command, args []string) error {
		return arguments("LICENSE")(cmd, args[:1])
	})
}

// into returns a flag callback that parses the value and stores it in target.
func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

// refuseBoth refuses two flags that contradict each other.
func refuseBoth(cmd *cobra.Command, one, other string) error {
	if cmd.Flags().Changed(one) && cmd.Flags().Changed(other) {
		return usageErrorf("give --%s or --%s, not both", one, other)
	}
	return nil
}

// checkStoreFlags refuses combinations of --data, --table and --create-table that
// contradict each other.
func checkStoreFlags(cmd *cobra.Command, tableName string, create bool) error {
	if create && tableName == "" {
		return usageErrorf("--create-table needs --table")
	}
	return refuseBoth(cmd, "data", "table")
}

// must panics on an error that only a misspelled flag name in this program can
// cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
