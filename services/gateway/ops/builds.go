package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
)

const (
	buildFormat = 1
	buildPoll   = 200 * time.Millisecond
)

// ImagesConfig is where templates are kept, and where they may come from.
type ImagesConfig struct {
	Store      imagestore.Store
	Limits     imagestore.Limits
	Registries imageimport.Registries
}

// BuildSpec is what to build. Its JSON is stored, sealed, until the build ends.
type BuildSpec struct {
	Image          string                   `json:"image"`
	Credentials    []imageimport.Credential `json:"credentials"`
	UploadID       string                   `json:"upload"`
	Dockerfile     string                   `json:"dockerfile"`
	DockerfilePath string                   `json:"dockerfile_path"`
	Args           map[string]string        `json:"args"`
	Target         string                   `json:"target"`
	NoCache        bool                     `json:"no_cache"`
	SnapshotID     string                   `json:"snapshot"`
	// FolderUploads has the ids of further uploads, by the context's folder that each becomes.
	FolderUploads map[string]string `json:"folder_uploads,omitempty"`

	// Sandbox has the runtime, the size and the policy of the build's sandboxes.
	Sandbox        *schedulerv1.CreateRequest `json:"sandbox"`
	TimeoutSeconds int                        `json:"timeout_seconds"`

	// These are laid over the image's own.
	Env                 map[string]string `json:"env"`
	User                string            `json:"user"`
	Workdir             string            `json:"workdir"`
	StartCommand        string            `json:"start_command"`
	ReadyCommand        string            `json:"ready_command"`
	ReadyTimeoutSeconds int               `json:"ready_timeout_seconds"`
	Requires            []string          `json:"requires"`
}

// QueuedBuild is a spec as its worker gets it.
type QueuedBuild struct {
	Format int `json:"format"`
	BuildSpec
	Who          auth.Principal `json:"who"`
	UploadDigest string         `json:"upload_digest"`
	// FolderDigests has those of FolderUploads.
	FolderDigests map[string]string `json:"folder_digests,omitempty"`
}

func (b BuildSpec) check() error {
	dockerfile := b.Dockerfile != "" || b.DockerfilePath != "" || b.Target != "" || len(b.Args) > 0
	var fault string
	switch {
	case b.Image == "" && b.UploadID == "" && b.Dockerfile == "" && b.SnapshotID == "":
		fault = "there is nothing to build from; give image, upload, dockerfile or snapshot"
	case b.SnapshotID != "" && (b.Image != "" || b.UploadID != "" || dockerfile):
		fault = "snapshot excludes image, upload and the fields of a Dockerfile; give only one source"
	case b.Image != "" && dockerfile:
		fault = "image excludes dockerfile, dockerfile_path, args and target; give only one source"
	case b.Dockerfile != "" && b.DockerfilePath != "":
		fault = "dockerfile and dockerfile_path exclude each other; give only one"
	case len(b.FolderUploads) > 0 && b.Dockerfile == "":
		fault = "context_folders needs dockerfile; give its text"
	default:
		return checkBuildPolicy(b.Sandbox.GetPolicy())
	}
	return problem.New(problem.InvalidRequest, "%s", fault)
}

// checkBuildPolicy refuses a malformed rule at once. Whether the caller may have it is judged as a sandbox starts.
func checkBuildPolicy(encoded []byte) error {
	change, err := policy.DecodeChange(encoded)
	if err == nil {
		_, err = policy.Document{Network: valueOf(change.Network), Secrets: change.Secrets}.Canonical()
	}
	return err
}

// StartBuild queues a build of a template's next version, which gets the tags, or else latest.
func (s *Service) StartBuild(ctx context.Context, who auth.Principal, seed Seed, template string, tags []string, spec BuildSpec) (templates.Build, error) {
	if err := cmp.Or(who.Require(auth.TemplatesWrite), spec.check()); err != nil {
		return templates.Build{}, err
	}
	if spec.Image != "" && spec.UploadID == "" {
		image, err := s.config.Images.Registries.Parse(spec.Image)
		if err != nil {
			return templates.Build{}, err
		}
		for i := range spec.Credentials {
			spec.Credentials[i].Registry = cmp.Or(spec.Credentials[i].Registry, image.Context().RegistryStr())
		}
	}
	if spec.SnapshotID != "" {
		if err := who.Require(auth.SandboxesWrite); err != nil {
			return templates.Build{}, err
		}
		if _, err := s.GetSnapshot(ctx, who, spec.SnapshotID); err != nil {
			return templates.Build{}, err
		}
	}
	if len(tags) == 0 {
		tags = []string{"latest"}
	}
	id := seed.id(0)
	uploadIDs := slices.Collect(maps.Values(spec.FolderUploads))
	if spec.UploadID != "" {
		uploadIDs = append(uploadIDs, spec.UploadID)
	}
	build, err := s.catalog(who.TenantID).StartBuild(ctx, templates.NewBuild{
		ID: id, Template: template, Tags: tags, CreatedBy: who.Actor, UploadIDs: uploadIDs,
		Seal: func(digests map[string]string) ([]byte, error) {
			queued := QueuedBuild{Format: buildFormat, BuildSpec: spec, Who: who, UploadDigest: digests[spec.UploadID], FolderDigests: map[string]string{}}
			for folder, uploadID := range spec.FolderUploads {
				queued.FolderDigests[folder] = digests[uploadID]
			}
			encoded, err := json.Marshal(queued)
			return s.config.Keys.Seal(encoded, "builds", who.TenantID, id), err
		},
	})
	return build, databaseError(ctx, err)
}

// OpenBuild returns what StartBuild sealed for an attempt.
func (s *Service) OpenBuild(attempt templates.Attempt) (queued QueuedBuild, err error) {
	encoded, err := s.config.Keys.Open(attempt.Spec, "builds", attempt.TenantID, attempt.BuildID)
	if err == nil {
		err = json.Unmarshal(encoded, &queued)
	}
	if err == nil && queued.Format != buildFormat {
		err = fmt.Errorf("the build has format %d, and this gateway reads %d", queued.Format, buildFormat)
	}
	return queued, err
}

// BuildArchive is StartBuild from an archive that is kept for this build alone.
func (s *Service) BuildArchive(
	ctx context.Context, who auth.Principal, seed Seed, template string, tags []string, spec BuildSpec, archive io.Reader,
) (templates.Build, error) {
	upload, err := s.Upload(ctx, who, NewSeed(), archive)
	if err != nil {
		return templates.Build{}, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
		defer cancel()
		_ = s.DeleteUpload(ctx, who, upload.ID) // It expires if this fails.
	}()
	spec.UploadID = upload.ID
	return s.StartBuild(ctx, who, seed, template, tags, spec)
}

// AwaitBuild waits for the end of a build that the caller has started.
func (s *Service) AwaitBuild(ctx context.Context, who auth.Principal, id string) (templates.Build, error) {
	for {
		build, err := inCatalog(ctx, s, who, auth.TemplatesWrite, func(c templates.Catalog) (templates.Build, error) { return c.Build(ctx, id) })
		if err == nil && build.EndedAt == nil {
			if err = s.shares.awaitPoll(ctx, buildPoll); err == nil {
				continue
			}
		}
		return build, err
	}
}

// GetBuild returns a build.
func (s *Service) GetBuild(ctx context.Context, who auth.Principal, id string) (templates.Build, error) {
	return inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (templates.Build, error) { return c.Build(ctx, id) })
}

// ListBuilds lists builds, newest first. An empty template or state passes all.
func (s *Service) ListBuilds(ctx context.Context, who auth.Principal, template, state string, page PageRequest) (Page[templates.Build], error) {
	return inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (Page[templates.Build], error) {
		return newestFirst(ctx, page,
			func(last position) ([]templates.Build, error) {
				return c.Builds(ctx, template, state, page.before(last))
			},
			func(row templates.Build) position { return position{row.CreatedAt, row.ID} })
	})
}

// CancelBuild ends a build that is under way.
func (s *Service) CancelBuild(ctx context.Context, who auth.Principal, id string) (templates.Build, error) {
	return inCatalog(ctx, s, who, auth.TemplatesWrite, func(c templates.Catalog) (templates.Build, error) { return c.CancelBuild(ctx, id) })
}

// ReadBuildLog gives send the log after an offset. It returns the build once that has ended or, unless follow is set,
// once the log so far has been sent.
func (s *Service) ReadBuildLog(
	ctx context.Context, who auth.Principal, id string, after int64, follow bool, send func(templates.LogChunk) error,
) (templates.Build, error) {
	if err := who.Require(auth.TemplatesRead); err != nil {
		return templates.Build{}, err
	}
	for {
		build, chunks, err := s.catalog(who.TenantID).ReadLog(ctx, id, after)
		if err != nil {
			return build, databaseError(ctx, err)
		}
		for _, chunk := range chunks {
			if err := send(chunk); err != nil {
				return build, err
			}
			after = chunk.Until
		}
		if len(chunks) > 0 {
			continue
		}
		if build.EndedAt != nil || !follow {
			return build, nil
		}
		if err := s.shares.awaitPoll(ctx, buildPoll); err != nil {
			return build, err
		}
	}
}

// Upload stores an archive for builds.
func (s *Service) Upload(ctx context.Context, who auth.Principal, seed Seed, archive io.Reader) (templates.Upload, error) {
	if err := who.Require(auth.TemplatesWrite); err != nil {
		return templates.Upload{}, err
	}
	leave, err := s.uploads.enter(ctx, who.TenantID)
	if err != nil {
		return templates.Upload{}, err
	}
	defer leave()
	return s.catalog(who.TenantID).PutUpload(ctx, s.config.Images.Store, s.config.Images.Limits, seed.id(0), archive)
}

// ListUploads lists uploads, newest first.
func (s *Service) ListUploads(ctx context.Context, who auth.Principal, page PageRequest) (Page[templates.Upload], error) {
	return inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (Page[templates.Upload], error) {
		return newestFirst(ctx, page,
			func(last position) ([]templates.Upload, error) { return c.Uploads(ctx, page.before(last)) },
			func(row templates.Upload) position { return position{row.CreatedAt, row.ID} })
	})
}

// DeleteUpload deletes an upload.
func (s *Service) DeleteUpload(ctx context.Context, who auth.Principal, id string) error {
	return s.changeCatalog(ctx, who, func(c templates.Catalog) error { return c.DeleteUpload(ctx, id) })
}
