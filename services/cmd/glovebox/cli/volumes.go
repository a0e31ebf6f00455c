package cli

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

// inVolume matches VOLUME:PATH. A single letter is a drive of Windows, so a volume of such a name goes by its id.
var inVolume = regexp.MustCompile(`(?s)^([A-Za-z0-9_][A-Za-z0-9_.-]+):(.*)$`)

var (
	volumes = table[glovebox.VolumeInfo]{"NAME ID STATE SIZE USED STORAGE CREATED SANDBOXES", func(v glovebox.VolumeInfo) []any {
		return []any{v.Name, v.ID, v.State, display.Bytes(int64(v.SizeMiB) << 20), display.Bytes(v.UsedBytes), v.Storage, v.CreatedAt, v.Sandboxes}
	}}
	volumeFiles = table[glovebox.FileInfo]{"NAME TYPE MODE OWNER GROUP SIZE MODIFIED", func(f glovebox.FileInfo) []any {
		return []any{f.Name, f.Type, f.Mode, f.Owner, f.Group, display.Bytes(f.SizeBytes), f.ModifiedAt}
	}}
)

func volumesCommand() *cobra.Command {
	var sizeMiB int
	create := command("create NAME", "Create a volume, and print its id", func(s *session, args []string) error {
		volume, err := s.client.CreateVolume(s.ctx, args[0], sizeMiB)
		if err != nil {
			return err
		}
		return s.print(volume.Info(), volume.ID)
	})
	create.Flags().Var(mebibytes(&sizeMiB), "size", "the most that it holds, like 512 (MiB) or 8G (1G)")

	parent := group("volumes", "Keep files that outlive sandboxes", create,
		command("ls", "List volumes", func(s *session, _ []string) error {
			return volumes.list(s, s.api.ListVolumes(s.ctx, glovebox.ListVolumesParams{}))
		}),
		onVolume("inspect VOLUME", "Print all about a volume, as JSON", func(_ *session, volume *glovebox.Volume, _ []string) error {
			return printDocument(volume.Info(), nil)
		}),
		onVolume("resize VOLUME SIZE", "Change the most that a volume holds", func(s *session, volume *glovebox.Volume, args []string) error {
			if err := mebibytes(&sizeMiB).Set(args[0]); err != nil {
				return errors.New("SIZE is malformed: " + err.Error())
			}
			info, err := s.api.ResizeVolume(s.ctx, volume.ID, glovebox.ResizeVolumeRequest{SizeMiB: sizeMiB})
			return volumes.show(s, info, err)
		}),
		onVolume("revert VOLUME", "Take a lost volume back to its last save", func(s *session, volume *glovebox.Volume, _ []string) error {
			info, err := s.api.RevertVolume(s.ctx, volume.ID)
			return volumes.show(s, info, err)
		}),
		forEach("rm VOLUME...", "Delete volumes, with all that they hold", func(s *session, name string) error {
			volume, err := s.client.GetVolume(s.ctx, name)
			if err != nil {
				return err
			}
			return volume.Delete(s.ctx)
		}),
		transferCommand("VOLUME", inVolume, func(s *session, name string) (remoteFiles, error) {
			volume, err := s.client.GetVolume(s.ctx, name)
			if err != nil {
				return nil, err
			}
			return volume.Files, nil
		}),
		volumeFilesCommand())
	parent.Aliases = []string{"volume"}
	return parent
}

func volumeFilesCommand() *cobra.Command {
	var recursive, overwrite bool
	remove := onVolume("rm VOLUME PATH", "Remove a file or folder", func(s *session, volume *glovebox.Volume, args []string) error {
		if err := s.api.RemoveVolumeFile(s.ctx, volume.ID, glovebox.RemoveVolumeFileParams{Path: args[0], Recursive: recursive}); err != nil {
			return err
		}
		return s.print(args)
	})
	remove.Flags().BoolVarP(&recursive, "recursive", "r", false, "also remove a folder's contents")
	move := onVolume("mv VOLUME SOURCE DESTINATION", "Move a file or folder", func(s *session, volume *glovebox.Volume, args []string) error {
		info, err := s.api.MoveVolumeFile(s.ctx, volume.ID, glovebox.MoveVolumeFileRequest{Source: args[0], Destination: args[1], Overwrite: overwrite})
		return volumeFiles.show(s, info, err)
	})
	move.Flags().BoolVar(&overwrite, "overwrite", false, "replace the destination if it exists")
	change := func(s *session, volume *glovebox.Volume, path string, request glovebox.ChangeVolumeFileRequest) error {
		info, err := s.api.ChangeVolumeFile(s.ctx, volume.ID, glovebox.ChangeVolumeFileParams{Path: path}, request)
		return volumeFiles.show(s, info, err)
	}
	return group("files", "Work on a volume's files, with no sandbox", remove, move,
		onVolume("ls VOLUME [PATH]", "List a folder", func(s *session, volume *glovebox.Volume, args []string) error {
			return volumeFiles.list(s, volume.Files.List(s.ctx, cmp.Or(optional(args, 0), "/")))
		}),
		onVolume("mkdir VOLUME PATH", "Make a folder and its parents", func(s *session, volume *glovebox.Volume, args []string) error {
			info, err := s.api.MakeVolumeDirectory(s.ctx, volume.ID, glovebox.MakeVolumeDirectoryRequest{Path: args[0]})
			return volumeFiles.show(s, info, err)
		}),
		onVolume("chmod VOLUME MODE PATH", "Set permissions, in octal", func(s *session, volume *glovebox.Volume, args []string) error {
			return change(s, volume, args[1], glovebox.ChangeVolumeFileRequest{Mode: args[0]})
		}),
		onVolume("chown VOLUME OWNER PATH", "Set the owner, as UID, UID:GID or :GID", func(s *session, volume *glovebox.Volume, args []string) error {
			owner, group, _ := strings.Cut(args[0], ":")
			return change(s, volume, args[1], glovebox.ChangeVolumeFileRequest{Owner: owner, Group: group})
		}))
}

// onVolume makes a command whose first argument is a volume's name or id. run gets the others.
func onVolume(usage, short string, run func(*session, *glovebox.Volume, []string) error) *cobra.Command {
	return command(usage, short, func(s *session, args []string) error {
		volume, err := s.client.GetVolume(s.ctx, args[0])
		if err != nil {
			return err
		}
		return run(s, volume, args[1:])
	})
}

// mounts collects VOLUME:PATH and VOLUME:PATH:ro.
func mounts(into *[]glovebox.MountRequest) pflag.Value {
	return parsed{"mount", func(text string) error {
		volume, path, _ := strings.Cut(text, ":")
		path, readOnly := strings.CutSuffix(path, ":ro")
		// Any other ending may be a misspelt :ro, which must not give a mount that can be written to.
		if volume == "" || !strings.HasPrefix(path, "/") || strings.Contains(path, ":") {
			return errors.New("write VOLUME:/PATH, or VOLUME:/PATH:ro to mount it read-only")
		}
		*into = append(*into, glovebox.MountRequest{Volume: volume, Path: path, ReadOnly: readOnly})
		return nil
	}}
}
