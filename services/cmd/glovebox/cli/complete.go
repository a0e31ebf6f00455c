package cli

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

const (
	completionTimeout = 3 * time.Second
	maxCompletions    = 1000
)

// candidates lists what an argument of a kind can be. It is nil for a kind that the server does not know.
func candidates(s *session, kind string) []string {
	switch kind {
	case "SANDBOX":
		return sandboxes.names(s.api.ListSandboxes(s.ctx, glovebox.ListSandboxesParams{}))
	case "SNAPSHOT":
		return snapshots.names(s.api.ListSnapshots(s.ctx, glovebox.ListSnapshotsParams{}))
	case "VOLUME":
		return volumes.names(s.api.ListVolumes(s.ctx, glovebox.ListVolumesParams{}))
	case "TEMPLATE":
		return templates.names(s.api.ListTemplates(s.ctx, glovebox.ListTemplatesParams{}))
	case "SECRET":
		return secrets.names(s.api.ListSecrets(s.ctx, glovebox.ListSecretsParams{}))
	case "PROFILE":
		return profiles.names(s.api.ListProfiles(s.ctx, glovebox.ListProfilesParams{}))
	case "APPROVAL":
		return approvals.names(s.api.ListApprovals(s.ctx, glovebox.ListApprovalsParams{State: glovebox.ApprovalStatePending}))
	case "TENANT":
		return tenants.names(s.api.ListTenants(s.ctx, glovebox.ListTenantsParams{}))
	case "HOST":
		return hosts.names(s.api.ListHosts(s.ctx, glovebox.ListHostsParams{}))
	default:
		return nil
	}
}

// names returns the first column, as far as it can be had.
func (t table[Item]) names(all iter.Seq2[Item, error]) (names []string) {
	items, _ := glovebox.Collect(first(maxCompletions, all))
	for _, item := range items {
		name, _ := t.row(item)[0].(string)
		names = append(names, display.Line(name))
	}
	return names
}

func completeArguments(places []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(places) && !repeats(places) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(strings.Trim(places[min(len(args), len(places)-1)], "[.]"))(command, args, typed)
	}
}

func complete(kind string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if kind == "FILE" || kind == "DIR" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
		defer cancel()
		s, err := newSession(ctx, command)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.DeleteFunc(candidates(s, kind), func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(args, name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlags completes each of the flags as the kind of its name.
func completeFlags(command *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete(strings.ToUpper(name))))
	}
}
