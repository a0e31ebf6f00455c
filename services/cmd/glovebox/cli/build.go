package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

const maxPasswordBytes = 32 << 10

type buildFlags struct {
	request      glovebox.CreateBuildRequest
	env          envFlags
	allow        []string
	registryUser string
}

func buildCommand() *cobra.Command {
	var b buildFlags
	build := command("build TEMPLATE [DIR]", "Build from a folder with a Dockerfile, a saved image, --image or --snapshot", b.run)
	build.Example = "  glovebox templates build my-app . --allow packages.example.com\n  glovebox templates build my-app:stable --image registry.example.com/app:2"
	flags, request := build.Flags(), &b.request
	flags.Var(word(&request.Image), "image", "an image in a registry")
	flags.Var(word(&b.registryUser), "registry-user", "the registry's user, whose password is read from standard input")
	flags.Var(word(&request.Snapshot), "snapshot", "a snapshot")
	flags.VarP(word(&request.DockerfilePath), "file", "f", "the Dockerfile's `path` within the folder")
	flags.Var(word(&request.Target), "target", "the stage to build")
	flags.Var(pairs(&request.Args), "build-arg", "a value for an ARG")
	flags.BoolVar(&request.NoCache, "no-cache", false, "run every step again")
	flags.Var(words(&request.Tags), "tag", "further tags")
	flags.Var(word(&request.Runtime), "runtime", "the runtime of the build's own sandboxes")
	flags.Var(mebibytes(&request.MemoryMiB), "memory", "their memory")
	flags.Var(mebibytes(&request.DiskMiB), "disk", "their disk")
	flags.Var(words(&b.allow), "allow", "`hosts` that the steps may reach")
	flags.Var(words(&request.Profiles), "profile", "named policies for the steps")
	flags.Var(word(&request.StartCommand), "start-command", "a command that every sandbox finds running")
	flags.Var(word(&request.ReadyCommand), "ready-command", "a command that succeeds once a sandbox is ready")
	b.env.register(build)
	completeFlags(build, "snapshot", "profile")
	return build
}

func (b *buildFlags) run(s *session, args []string) (err error) {
	request := b.request
	request.Template, request.DockerfilePath = args[0], filepath.ToSlash(request.DockerfilePath)
	if len(args) == 1 && request.Image == "" && request.Snapshot == "" {
		return errors.New("there is nothing to build from; give a folder such as . or else --image or --snapshot")
	}
	if request.Env, err = b.env.read(); err != nil {
		return err
	}
	if b.allow != nil {
		request.Network = &glovebox.Network{Allow: glovebox.Hosts(b.allow...)}
	}
	if b.registryUser != "" {
		password, err := readSecret(s, "Password: ", maxPasswordBytes)
		if err != nil {
			return err
		}
		request.Credentials = []glovebox.RegistryCredential{{Username: b.registryUser, Password: password}}
	}
	lasting := context.WithoutCancel(s.ctx)
	if len(args) > 1 {
		if request.Upload, err = uploadContext(s, args[1], request.DockerfilePath); err != nil {
			return err
		}
		// It counts as storage, and ends by itself within a day if this fails.
		defer func() { _ = s.api.DeleteUpload(lasting, request.Upload) }()
	}
	build, err := s.api.CreateBuild(s.ctx, glovebox.CreateBuildParams{}, request)
	if err != nil {
		return b.env.blame(err)
	}
	if err = followBuild(s, build.ID, os.Stderr); s.ctx.Err() != nil {
		if _, err := s.api.CancelBuild(lasting, build.ID); err != nil {
			warn("could not cancel build %s: %v", build.ID, err)
		}
	}
	return err
}

func uploadContext(s *session, path, dockerfile string) (id string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	var archive io.ReadCloser
	if info.IsDir() {
		archive, err = packContext(path, dockerfile)
	} else {
		archive, err = os.Open(path)
	}
	if err != nil {
		return "", err
	}
	defer archive.Close()
	progress := s.progress(0, false)
	defer progress.Close()
	upload, err := s.api.CreateUpload(s.ctx, progress.Reader(archive))
	if err != nil {
		return "", err
	}
	return upload.ID, nil
}

func followBuild(s *session, id string, log io.Writer) error {
	for event, err := range s.api.StreamBuildLog(s.ctx, id, glovebox.StreamBuildLogParams{}) {
		if err != nil {
			return err
		}
		if event.LostBytes > 0 {
			warn("%s of the log were not kept", display.Bytes(event.LostBytes))
		}
		if !s.quiet {
			fmt.Fprint(log, display.Text(event.Data))
		}
		switch build := event.Build; {
		case event.Type != glovebox.BuildLogEventTypeEnd:
		case build.State == glovebox.BuildStateSucceeded:
			return s.print(build, fmt.Sprintf("%s@%d", build.Template, build.Version))
		default:
			return errors.Join(s.print(build), fmt.Errorf("build %s %s: %s", id, build.State, build.Error.Detail))
		}
	}
	return errors.New("the build's log ended early")
}
