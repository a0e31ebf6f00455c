package builds

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/gateway/dockerfile"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
)

const (
	// maxDockerfileBytes holds the largest Dockerfile in any encoding.
	maxDockerfileBytes = 1 << 20
	// ownerLabel gives each tenant's copy of an image its own digest, and so its own boot snapshots. Otherwise one who
	// built the same could read the keys that another's start command has made.
	ownerLabel = "glovebox.owner"
)

// stepScopes are what a build needs for its own sandboxes, and so come with the right to build.
var stepScopes = []auth.Scope{
	auth.SandboxesRead, auth.SandboxesWrite, auth.CommandsRead, auth.CommandsWrite, auth.FilesRead, auth.FilesWrite,
}

// build is one attempt under way.
type build struct {
	*Worker
	attempt templates.Attempt
	log     *log

	spec     ops.QueuedBuild
	timeout  time.Duration
	importer imageimport.Importer
}

func (b *build) say(format string, args ...any) { _, _ = fmt.Fprintf(b.log, format+"\n", args...) }

// run makes the image and proves it.
func (b *build) run(ctx context.Context) (image imagestore.Image, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if b.spec, err = b.Ops.OpenBuild(b.attempt); err != nil {
		return image, err
	}
	b.spec.Who.Scopes = slices.Concat(b.spec.Who.Scopes, stepScopes)
	images := b.OpsConfig.Images
	images.Store.Hold = b.attempt.Hold
	b.importer = imageimport.Importer{Store: images.Store, Limits: images.Limits, Log: b.log, Owned: b.attempt.OwnedLayer}

	b.timeout = cmp.Or(time.Duration(b.spec.TimeoutSeconds)*time.Second, b.Config.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout,
		problem.New(problem.Interrupted, "the build passed its timeout of %s; give a longer timeout_seconds", b.timeout))
	defer cancel()
	if b.attempt.Number > 1 {
		b.say("The build's gateway stopped, so it starts again.")
		_ = b.deleteStrays(ctx, b.attempt.TenantID) // This only frees their quota sooner.
	}
	image, err = b.source(ctx)
	if err == nil {
		image, err = b.importer.Store.PutImage(ctx, image.Layers, configure(image.Config, b.spec.BuildSpec, b.attempt.TenantID))
	}
	if err == nil {
		err = b.prove(ctx, image)
	}
	if err != nil {
		return image, cmp.Or(context.Cause(ctx), err)
	}
	return image, nil
}

func (b *build) source(ctx context.Context) (imagestore.Image, error) {
	spec := b.spec
	job := &buildjob.Job{
		ID: b.attempt.BuildID, Who: spec.Who, Ops: b.Ops, Pool: b.Pool, Store: b.importer.Store, Limits: b.importer.Limits,
		Log: b.log, Environment: b, SnapshotID: spec.SnapshotID, Folders: map[string]imagestore.Blob{},
		Dockerfile: []byte(spec.Dockerfile), Args: spec.Args, Target: spec.Target, NoCache: spec.NoCache, Policy: spec.Sandbox.GetPolicy(),
	}
	for folder, text := range spec.FolderDigests {
		digest, err := v1.NewHash(text)
		if err != nil {
			return imagestore.Image{}, err
		}
		job.Folders[folder] = imagestore.Blob{Digest: digest}
	}
	switch {
	case spec.SnapshotID != "":
		return dockerfile.FromSnapshot(ctx, job)
	case spec.UploadDigest != "":
		return b.fromUpload(ctx, job)
	case spec.Image != "":
		return b.pull(ctx, spec.Image)
	default:
		return dockerfile.Build(ctx, job)
	}
}

// fromUpload takes an upload for a Dockerfile's context or for an image, by the request and else by what it holds.
func (b *build) fromUpload(ctx context.Context, job *buildjob.Job) (image imagestore.Image, err error) {
	spec := b.spec
	if job.Context.Digest, err = v1.NewHash(spec.UploadDigest); err != nil {
		return image, err
	}
	archive, err := imageimport.OpenArchive(job.Store, job.Context.Digest)
	if err != nil {
		return image, err
	}
	defer archive.Close()
	if job.Context.Size, err = archive.Size(); err != nil {
		return image, err
	}
	if spec.Dockerfile != "" {
		return dockerfile.Build(ctx, job)
	}
	job.DockerfilePath = spec.DockerfilePath
	for _, name := range []string{"Dockerfile", "dockerfile", "Containerfile"} {
		if job.DockerfilePath == "" && spec.Image == "" && archive.Has(name) {
			job.DockerfilePath = name
		}
	}
	if job.DockerfilePath == "" {
		if !archive.IsImage() {
			return image, problem.New(problem.InvalidRequest,
				"the archive has no Dockerfile, oci-layout or manifest.json at its top; pack the folder's contents, as tar -C folder . does")
		}
		b.say("Loading the image from the archive")
		return b.importer.Load(ctx, archive, spec.Image)
	}
	file, err := archive.Open(job.DockerfilePath)
	if err != nil {
		return image, err
	}
	defer file.Close()
	if job.Dockerfile, err = io.ReadAll(io.LimitReader(file, maxDockerfileBytes+1)); err != nil {
		return image, err
	}
	if len(job.Dockerfile) > maxDockerfileBytes {
		return image, dockerfile.ErrTooLarge
	}
	return dockerfile.Build(ctx, job)
}

// configure lays a request's settings over an image's.
func configure(config v1.Config, spec ops.BuildSpec, tenantID string) v1.Config {
	config.User, config.WorkingDir = cmp.Or(spec.User, config.User), cmp.Or(spec.Workdir, config.WorkingDir)
	config.Env = slices.DeleteFunc(slices.Clone(config.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := spec.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		config.Env = append(config.Env, name+"="+spec.Env[name])
	}
	labels := map[string]string{}
	maps.Copy(labels, config.Labels)
	if spec.StartCommand != "" {
		labels[imagestore.StartLabel] = spec.StartCommand
	}
	if spec.ReadyCommand != "" {
		labels[imagestore.ReadyLabel] = spec.ReadyCommand
	}
	if spec.ReadyTimeoutSeconds != 0 {
		labels[imagestore.ReadyTimeoutLabel] = strconv.Itoa(spec.ReadyTimeoutSeconds)
	}
	if labels[imagestore.StartLabel] != "" || labels[imagestore.ReadyLabel] != "" || labels[imagestore.KernelLabel] != "" {
		labels[ownerLabel] = tenantID
	}
	config.Labels = labels
	return config
}
