package builds

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// Start starts a sandbox for a step. Its having no template's name tells the host to run no start command.
func (b *build) Start(ctx context.Context, image imagestore.Image) (string, error) {
	return b.startImage(ctx, image, b.request())
}

// StartSnapshot starts a sandbox from a snapshot's disk. Lifting its limits on files takes the right to widen.
func (b *build) StartSnapshot(ctx context.Context, snapshotID string) (string, error) {
	change := policy.Change{Filesystem: &policy.Filesystem{}}
	return b.start(ctx, &schedulerv1.CreateRequest{SnapshotId: snapshotID, DiskOnly: true, Policy: change.Encode()})
}

func (b *build) request() *schedulerv1.CreateRequest {
	request := &schedulerv1.CreateRequest{}
	proto.Merge(request, b.spec.Sandbox)
	return request
}

// prove starts a sandbox as a user would, which runs the start command and the readiness check and fills a host's caches.
func (b *build) prove(ctx context.Context, image imagestore.Image) error {
	b.deleteSandboxes(ctx)
	b.say("Starting a sandbox from the image")
	request := b.request()
	request.Template, request.Requires = b.attempt.Template, b.spec.Requires
	id, err := b.startImage(ctx, image, request)
	if err != nil {
		return err
	}
	if _, err := b.Ops.StatFile(ctx, b.spec.Who, ops.FileRef{SandboxID: id, Path: "."}); err != nil {
		if refusal, shown := problem.As(err); shown {
			return problem.New(refusal.Code, "the image's user or working directory cannot be used: %s", refusal.Detail)
		}
		return err
	}
	b.say("Version %d of %s works", b.attempt.Version, b.attempt.Template)
	return nil
}

// startImage is the one way by which a tenant's image reaches a host, so here its layers meet the limits together.
func (b *build) startImage(ctx context.Context, image imagestore.Image, request *schedulerv1.CreateRequest) (string, error) {
	if err := b.importer.Store.Check(ctx, b.importer.Limits.Budget(), image.Layers...); err != nil {
		return "", err
	}
	request.TemplateDigest = image.Digest
	return b.start(ctx, request)
}

func (b *build) start(ctx context.Context, request *schedulerv1.CreateRequest) (string, error) {
	request.Labels = map[string]string{templates.BuildLabel: b.attempt.Label()}
	request.TimeoutSeconds = uint32(b.timeout / time.Second)
	sandbox, err := b.Ops.CreateSandbox(ctx, b.spec.Who, ops.NewSeed(), request)
	if refusal, shown := problem.As(err); shown && refusal.Quota != nil && refusal.Quota.Name == quota.Lifetime {
		request.TimeoutSeconds = uint32(refusal.Quota.Limit)
		sandbox, err = b.Ops.CreateSandbox(ctx, b.spec.Who, ops.NewSeed(), request)
	}
	return sandbox.ID, err
}

// deleteSandboxes frees the tenant's quota before the build is seen to end. What it misses becomes a stray.
func (b *build) deleteSandboxes(ctx context.Context) {
	who := janitor(b.attempt.TenantID)
	filter := ops.SandboxFilter{Labels: map[string]string{templates.BuildLabel: b.attempt.Label()}}
	page, err := b.Ops.ListSandboxes(ctx, who, filter, ops.PageRequest{Limit: 100})
	for _, sandbox := range page.Items {
		if err == nil {
			err = b.Ops.DeleteSandbox(ctx, who, sandbox.ID)
		}
	}
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "could not delete a build's sandboxes", "build", b.attempt.BuildID, "error", err)
	}
}
