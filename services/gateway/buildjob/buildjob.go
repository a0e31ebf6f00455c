// Package buildjob is the contract between a build and a source of images that needs sandboxes.
package buildjob

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imagestore"
)

// Job is one attempt at a build. Of the errors in making its image, only a problem is shown to the tenant.
type Job struct {
	ID string
	// Who asked for the build. They also hold the scopes of sandboxes, commands and files.
	Who  auth.Principal
	Ops  *ops.Service
	Pool *pgxpool.Pool
	// Store keeps all that is put into it until the build ends, and counts it toward the tenant's quota.
	Store  imagestore.Store
	Limits imagestore.Limits
	// Log takes any bytes from any goroutine, bounds them, and never fails.
	Log io.Writer
	Environment

	// Dockerfile is the file as it was saved, and DockerfilePath its place in the context if it came from there.
	Dockerfile     []byte
	DockerfilePath string
	// Context is an uncompressed tar in Store that has passed the checks of a layer. It may hold no entry.
	Context imagestore.Blob
	// Folders are further such tars, each of which becomes the context's folder of that name.
	Folders map[string]imagestore.Blob
	Args    map[string]string
	// Target is the stage to build, or empty for the last.
	Target  string
	NoCache bool
	// Policy is the encoded policy.Change of the steps' sandboxes.
	Policy []byte

	// SnapshotID is set instead of all the above.
	SnapshotID string
}

// Environment is what a build does for its source.
type Environment interface {
	// Resolve returns the image that a FROM names: a template that the tenant sees, or else one from a registry.
	Resolve(ctx context.Context, reference string) (imagestore.Image, error)
	// Adopt keeps a stored image until the build ends. The digest must come from one of the tenant's own rows.
	Adopt(ctx context.Context, digest string) (imagestore.Image, error)
	// AdoptLayer does the same for one layer, and reports whether it is still there.
	AdoptLayer(ctx context.Context, layer imagestore.Blob) (bool, error)
	// Start starts a sandbox with the build's runtime, size and network policy, and without the image's start command.
	// It returns the sandbox's id. What the source does not delete is deleted when the build ends.
	Start(ctx context.Context, image imagestore.Image) (string, error)
	// StartSnapshot is Start from a snapshot's disk.
	StartSnapshot(ctx context.Context, snapshotID string) (string, error)
}
