package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/admin"
)

// completionCommand replaces cobra's own, which exits with 0 for an unknown shell.
func completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion " + strings.Join(shells, "|"),
		Short: "Print a script that completes commands, flags and license ids",
		Example: `  source <(seatlease completion bash)
  seatlease completion zsh > "${fpath[1]}/_seatlease"
  seatlease completion fish > ~/.config/fish/completions/seatlease.fish`,
		Args:      arguments("the shell"),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(out)
			}
			return usageErrorf("the shell must be one of %s", strings.Join(shells, ", "))
		},
	}
}

var completeFile = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

// completionTimeout is short because the shell is frozen meanwhile.
const completionTimeout = 3 * time.Second

// completeLicense offers license ids as the first argument. A failure offers
// none: there is nowhere to explain it.
func (c *connection) completeLicense(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	client, err := c.adminClient()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	licenses, _ := client.Licenses(ctx, admin.LicenseFilter{})
	var ids []cobra.Completion
	for _, lic := range licenses {
		if strings.HasPrefix(lic.ID, typed) {
			ids = append(ids, cobra.CompletionWithDesc(escape(lic.ID), escape(lic.Product+" "+lic.Name)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// completeLicenseAndFile is completeLicense for a command whose second argument is a file.
func (c *connection) completeLicenseAndFile(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return completeFile(cmd, args, typed)
	}
	return c.completeLicense(cmd, args, typed)
}
