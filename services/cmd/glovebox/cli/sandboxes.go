package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

var sandboxes = table[glovebox.SandboxInfo]{"ID STATE TEMPLATE RUNTIME CREATED EXPIRES LABELS REASON", func(s glovebox.SandboxInfo) []any {
	return []any{s.ID, s.State, s.Template, s.Runtime, s.CreatedAt, s.ExpiresAt, s.Labels, s.Reason}
}}

func createCommand() *cobra.Command {
	var settings sandboxFlags
	var diskOnly bool
	create := command("create", "Create a sandbox, and print its id", func(s *session, _ []string) error {
		settings.request.Memory = withMemory(diskOnly)
		sandbox, err := settings.create(s.ctx, s.client)
		if err != nil {
			return err
		}
		return s.print(sandbox.Info(), sandbox.ID)
	})
	settings.register(create, "how long it may run (15m unless the operator says otherwise)")
	flags := create.Flags()
	flags.Var(seconds(&settings.request.IdleTimeoutSeconds), "idle-timeout", "time out once nothing has used it for this long")
	flags.Var(word(&settings.request.OnTimeout), "on-timeout", "delete or pause")
	flags.BoolVar(&settings.request.AutoResume, "auto-resume", false, "resume it when a command or file request arrives")
	flags.BoolVar(&diskOnly, "disk-only", false, "boot afresh from the snapshot's disk")
	return create
}

func withMemory(diskOnly bool) *bool {
	if diskOnly {
		return new(false)
	}
	return nil
}

func listCommand() *cobra.Command {
	var filter glovebox.ListSandboxesParams
	list := command("ls", "List sandboxes", func(s *session, _ []string) error {
		return sandboxes.list(s, s.api.ListSandboxes(s.ctx, filter))
	})
	list.Flags().Var(word(&filter.State), "state", "only those in this state, such as running or paused")
	list.Flags().StringArrayVarP(&filter.Label, "label", "l", nil, "only those with this label, as `key=value`")
	return list
}

func inspectCommand() *cobra.Command {
	return command("inspect SANDBOX", "Print all about a sandbox, as JSON", func(s *session, args []string) error {
		return printDocument(s.api.GetSandbox(s.ctx, args[0]))
	})
}

func updateCommand() *cobra.Command {
	var request glovebox.UpdateSandboxRequest
	var rules policyFlags
	update := command("update SANDBOX", "Replace a sandbox's lifetime, labels or parts of its policy", func(s *session, args []string) error {
		if err := rules.applyTo(&request); err != nil {
			return err
		}
		info, err := s.api.UpdateSandbox(s.ctx, args[0], request)
		return sandboxes.show(s, info, rules.source.Blame(err))
	})
	update.Flags().Var(seconds(&request.TimeoutSeconds), "lifetime", "how long from now it may run")
	update.Flags().VarP(pairs(&request.Labels), "label", "l", "a label")
	rules.register(update)
	return update
}

func forkCommand() *cobra.Command {
	var request glovebox.ForkRequest
	var rules policyFlags
	fork := command("fork SANDBOX", "Copy a running sandbox, and print the children's ids", func(s *session, args []string) error {
		if err := rules.applyTo(&request); err != nil {
			return err
		}
		forks, err := s.api.ForkSandbox(s.ctx, args[0], request)
		if err != nil {
			return rules.source.Blame(err)
		}
		var ids []string
		for _, child := range forks.Items {
			ids = append(ids, child.ID)
		}
		return s.print(forks.Items, ids...)
	})
	fork.Flags().VarP(count(&request.Count), "count", "n", "how many (1)")
	fork.Flags().Var(seconds(&request.TimeoutSeconds), "lifetime", "how long they may run")
	fork.Flags().VarP(pairs(&request.Labels), "label", "l", "a label, in place of the parent's")
	rules.register(fork)
	return fork
}

func pauseCommand() *cobra.Command {
	var diskOnly bool
	pause := forEach("pause SANDBOX...", "Save sandboxes, and free their CPU and memory", func(s *session, id string) error {
		_, err := s.api.PauseSandbox(s.ctx, id, glovebox.PauseRequest{Memory: withMemory(diskOnly)})
		return err
	})
	pause.Flags().BoolVar(&diskOnly, "disk-only", false, "keep the disk alone, and end the processes")
	return pause
}

func resumeCommand() *cobra.Command {
	var diskOnly bool
	resume := forEach("resume SANDBOX...", "Bring paused sandboxes back", func(s *session, id string) error {
		_, err := s.api.ResumeSandbox(s.ctx, id, glovebox.ResumeRequest{Memory: withMemory(diskOnly)})
		return err
	})
	resume.Flags().BoolVar(&diskOnly, "disk-only", false, "boot afresh from the disk")
	return resume
}

func removeCommand() *cobra.Command {
	return forEach("rm SANDBOX...", "Delete sandboxes", func(s *session, id string) error { return s.api.DeleteSandbox(s.ctx, id) })
}
