package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

var snapshots = table[glovebox.Snapshot]{"ID SANDBOX KIND SIZE STORAGE CREATED NAME", func(s glovebox.Snapshot) []any {
	return []any{s.ID, s.Sandbox, s.Kind, display.Bytes(s.SizeBytes), s.Storage, s.CreatedAt, s.Name}
}}

func snapshotCommand() *cobra.Command {
	var name string
	var diskOnly bool
	take := command("snapshot SANDBOX", "Save a sandbox as it is now, and print the snapshot's id", func(s *session, args []string) error {
		snapshot, err := s.api.CreateSnapshot(s.ctx, args[0], glovebox.CreateSnapshotRequest{Name: name, Memory: withMemory(diskOnly)})
		if err != nil {
			return err
		}
		return s.print(snapshot, snapshot.ID)
	})
	take.Flags().StringVar(&name, "name", "", "a name to find it by")
	take.Flags().BoolVar(&diskOnly, "disk-only", false, "save the disk alone")
	return take
}

func rollbackCommand() *cobra.Command {
	var diskOnly bool
	rollback := command("rollback SANDBOX SNAPSHOT", "Put a sandbox back as it was in a snapshot", func(s *session, args []string) error {
		info, err := s.api.RollbackSandbox(s.ctx, args[0], glovebox.RollbackRequest{Snapshot: args[1], Memory: withMemory(diskOnly)})
		return sandboxes.show(s, info, err)
	})
	rollback.Flags().BoolVar(&diskOnly, "disk-only", false, "boot afresh from the snapshot's disk")
	return rollback
}

func snapshotsCommand() *cobra.Command {
	var filter glovebox.ListSnapshotsParams
	list := command("ls [SANDBOX]", "List snapshots", func(s *session, args []string) error {
		filter.Sandbox = optional(args, 0)
		return snapshots.list(s, s.api.ListSnapshots(s.ctx, filter))
	})
	list.Flags().Var(word(&filter.Name), "name", "only those of this name")
	return group("snapshots", "List and delete snapshots", list,
		forEach("rm SNAPSHOT...", "Delete snapshots", func(s *session, id string) error { return s.api.DeleteSnapshot(s.ctx, id) }))
}
