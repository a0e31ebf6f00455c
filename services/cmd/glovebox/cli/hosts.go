package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

const drainPollInterval = time.Second

var (
	hosts = table[glovebox.Host]{"ID STATE ADDRESS RUNTIMES VCPUS MEMORY_MIB RUNNING PAUSED VERSION LABELS", func(h glovebox.Host) []any {
		var runtimes []glovebox.Runtime
		for _, runtime := range h.Runtimes {
			runtimes = append(runtimes, runtime.Name)
		}
		return []any{
			h.ID, h.State, h.Address, runtimes, share(h.Reserved.VCPUs, h.Capacity.VCPUs), share(h.Reserved.MemoryMiB, h.Capacity.MemoryMiB),
			h.Counts.Running, h.Counts.Paused, h.Version, h.Labels,
		}
	}}
	hostSandboxes = table[glovebox.HostSandbox]{"ID TENANT STATE RUNTIME VCPUS MEMORY_MIB ONLY_HERE PROBLEM", func(s glovebox.HostSandbox) []any {
		return []any{s.ID, s.Tenant, s.State, s.Runtime, s.VCPUs, s.MemoryMiB, s.OnlyHere, s.TransferProblem}
	}}
	joinTokens = table[glovebox.JoinToken]{"ID STATE USED EXPIRES NAME", func(t glovebox.JoinToken) []any {
		return []any{t.ID, t.State, share(t.Used, t.Uses), t.ExpiresAt, t.Name}
	}}
)

func share[Number int | int64](used, of Number) string { return fmt.Sprintf("%d/%d", used, of) }

func hostsCommand() *cobra.Command {
	var wait, confirmed bool
	drain := command("drain HOST", "Move everything off a host", func(s *session, args []string) error {
		host, err := s.api.DrainHost(s.ctx, args[0])
		if err == nil && wait {
			host, err = awaitDrained(s, host)
		}
		return hosts.show(s, host, err)
	})
	drain.Flags().BoolVar(&wait, "wait", false, "wait until it is drained, and say what holds that up")
	lost := command("lost HOST", "Declare a host lost", func(s *session, args []string) error {
		if !confirmed {
			return errors.New("this ends the host's running sandboxes for good; add --yes to go ahead")
		}
		host, err := s.api.DeclareHostLost(s.ctx, args[0])
		return hosts.show(s, host, err)
	})
	lost.Flags().BoolVar(&confirmed, "yes", false, "go ahead")

	return group("hosts", "Manage the machines that run sandboxes", drain, lost,
		command("ls", "List hosts", func(s *session, _ []string) error {
			return hosts.list(s, s.api.ListHosts(s.ctx, glovebox.ListHostsParams{}))
		}),
		command("inspect HOST", "Print all about a host, as JSON", func(s *session, args []string) error {
			return printDocument(s.api.GetHost(s.ctx, args[0]))
		}),
		command("sandboxes HOST", "List a host's sandboxes", func(s *session, args []string) error {
			return hostSandboxes.list(s, s.api.ListHostSandboxes(s.ctx, args[0], glovebox.ListHostSandboxesParams{}))
		}),
		command("cordon HOST", "Close a host to new sandboxes", func(s *session, args []string) error {
			host, err := s.api.CordonHost(s.ctx, args[0])
			return hosts.show(s, host, err)
		}),
		command("uncordon HOST", "Open a host again", func(s *session, args []string) error {
			host, err := s.api.UncordonHost(s.ctx, args[0])
			return hosts.show(s, host, err)
		}),
		forEach("rm HOST...", "Remove drained or lost hosts for good", func(s *session, id string) error { return s.api.RemoveHost(s.ctx, id) }))
}

func awaitDrained(s *session, host *glovebox.Host) (_ *glovebox.Host, err error) {
	told := map[glovebox.DrainBlocker]bool{}
	for host.State == glovebox.HostStateDraining {
		for _, blocker := range host.Drain.Blockers {
			if !told[blocker] {
				told[blocker] = true
				warn("%s %s has not left yet: %s", blocker.Kind, blocker.ID, blocker.Reason)
			}
		}
		select {
		case <-time.After(drainPollInterval):
		case <-s.ctx.Done():
		}
		if host, err = s.api.GetHost(s.ctx, host.ID); err != nil {
			return nil, err
		}
	}
	if host.State != glovebox.HostStateDrained {
		return nil, fmt.Errorf("host %s is %s, and not drained", host.ID, host.State)
	}
	return host, nil
}

func joinTokensCommand() *cobra.Command {
	var request glovebox.CreateJoinTokenRequest
	create := command("create", "Make a token for gloveboxd agent --join-token, and print it this once", func(s *session, _ []string) error {
		token, err := s.api.CreateJoinToken(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(token, token.Token)
	})
	create.Flags().Var(word(&request.Name), "name", "what it is for")
	create.Flags().Var(count(&request.Uses), "uses", "how many hosts may join with it (1)")
	create.Flags().Var(seconds(&request.TTLSeconds), "lifetime", "how long it works (1h)")
	return group("join-tokens", "Let new hosts join", create,
		command("ls", "List join tokens", func(s *session, _ []string) error {
			return joinTokens.list(s, s.api.ListJoinTokens(s.ctx, glovebox.ListJoinTokensParams{}))
		}),
		forEach("revoke TOKEN...", "Revoke join tokens by their ids", func(s *session, id string) error { return s.api.RevokeJoinToken(s.ctx, id) }))
}
