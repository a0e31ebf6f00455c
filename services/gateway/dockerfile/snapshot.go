package dockerfile

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// FromSnapshot makes the image of a job's snapshot: its template, with one more layer. The configuration is the
// template's, so nothing of the sandbox's own variables comes along.
func FromSnapshot(ctx context.Context, job *buildjob.Job) (imagestore.Image, error) {
	if err := requireNoWiderPolicy(ctx, job); err != nil {
		return imagestore.Image{}, err
	}
	template, root, err := readSnapshot(ctx, job)
	if err != nil {
		return imagestore.Image{}, err
	}
	blobs := &openBlobs{store: job.Store}
	defer blobs.close()
	before, err := blobs.tree(ctx, template.Layers...)
	if err != nil {
		return imagestore.Image{}, err
	}
	after, err := blobs.tree(ctx, root)
	if err != nil {
		return imagestore.Image{}, err
	}
	var layer imagestore.Blob
	err = pipe(
		func(w io.Writer) error { return filetree.WriteDifference(ctx, w, before, after, guestlink.InLayers) },
		func(difference io.Reader) (err error) {
			layer, err = job.Store.PutLayer(ctx, difference, job.Limits.Budget())
			return err
		})
	if err != nil {
		return imagestore.Image{}, err
	}
	_, _ = fmt.Fprintf(job.Log, "The snapshot differs from its template by %d KiB.\n", layer.Size>>10)
	return job.Store.PutImage(ctx, append(slices.Clip(template.Layers), layer), template.Config)
}

// requireNoWiderPolicy keeps a template from freeing a sandbox's files of its policy. Anyone in the tenant can start a
// template under the default policy, so making one takes the right to give the snapshot that policy.
func requireNoWiderPolicy(ctx context.Context, job *buildjob.Job) error {
	rights := policy.RightsOf(job.Who)
	if rights.Widen {
		return nil
	}
	snapshot, err := job.Ops.GetSnapshot(ctx, job.Who, job.SnapshotID)
	if err != nil {
		return err
	}
	source, err := job.Ops.GetSandbox(ctx, job.Who, snapshot.SandboxID)
	if err != nil {
		return err
	}
	library, err := policy.NewReader().Library(ctx, job.Pool, job.Who.TenantID)
	if err != nil {
		return err
	}
	usual, err := library.Create(policy.Change{}, policy.Rights{UseSecrets: true})
	if err != nil {
		return err
	}
	for _, restricted := range []policy.Document{snapshot.Policy, source.Policy} {
		if library.RequireWithin(restricted, usual, rights, "") != nil {
			return problem.New(problem.Forbidden,
				"sandbox %s is more restricted than a template's sandboxes would be, so a template of its snapshot needs the scope %q",
				source.ID, auth.SandboxesWiden)
		}
	}
	return nil
}

// readSnapshot returns a snapshot's template, and all its files as a layer. They are compared outside the sandbox,
// which cannot see its template as it was.
func readSnapshot(ctx context.Context, job *buildjob.Job) (template imagestore.Image, root imagestore.Blob, err error) {
	w := workshop{job: job}
	defer w.stop(ctx)
	if w.sandboxID, err = job.StartSnapshot(ctx, job.SnapshotID); err != nil {
		return template, root, err
	}
	sandbox, err := job.Ops.GetSandbox(ctx, job.Who, w.sandboxID)
	if err != nil {
		return template, root, err
	}
	if template, err = job.Adopt(ctx, sandbox.TemplateDigest); err != nil {
		return template, root, err
	}
	_, _ = fmt.Fprintln(job.Log, "Reading the snapshot's files.")
	err = job.Ops.TakeRoot(ctx, job.Who, w.sandboxID, func(files io.Reader) (err error) {
		root, err = job.Store.PutLayer(ctx, files, job.Limits.Budget())
		return err
	})
	return template, root, err
}
