package dockerfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/policy"
)

// keyVersion rises whenever the same key would come to mean another result.
const keyVersion = 1

// state is the files after some step.
type state struct {
	// image is the one that the layers begin with.
	image  imagestore.Image
	layers []imagestore.Blob
	// key covers the layers and also the steps that made them, since a step can affect the next in ways that no layer shows.
	key string
}

func keyOf(parts ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{keyVersion, parts}) // These are plain values.
	return hex.EncodeToString(sum.Sum(nil))
}

func (s state) after(stepKey string, layer *imagestore.Blob) state {
	if s.key = keyOf(stepKey, layer); layer != nil {
		s.layers = append(slices.Clip(s.layers), *layer)
	}
	return s
}

type build struct {
	job         *buildjob.Job
	workshop    workshop
	cache       stepCache
	done, steps int
	// access keeps what a step fetched with a secret from a build that lacks the secret.
	access string

	// The tree last read is kept, since copies from one stage tend to follow each other.
	treeOf *plan
	tree   *filetree.Node
}

// Build makes the image of a job's Dockerfile.
func Build(ctx context.Context, job *buildjob.Job) (imagestore.Image, error) {
	parsed, err := parse(job.Dockerfile, job.Args, job.Target)
	if err != nil {
		return imagestore.Image{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(job.Args)) {
		if !parsed.declared[name] && !isProxyArg(name) {
			_, _ = fmt.Fprintf(job.Log, "No ARG declares %q, so it is not used.\n", name)
		}
	}
	planning := newPlanner(parsed, job.Resolve)
	target, err := planning.planStage(ctx, parsed.target)
	if err != nil {
		return imagestore.Image{}, err
	}
	given, err := policy.DecodeChange(job.Policy)
	if err != nil {
		return imagestore.Image{}, err
	}
	b := build{
		job: job, access: keyOf(given.Secrets, given.Profiles), workshop: workshop{job: job, blobs: &openBlobs{store: job.Store}},
		cache: stepCache{job: job, maxBytes: maxCacheBytes, maxSteps: maxCachedSteps}, steps: planning.steps,
	}
	defer b.workshop.blobs.close()
	defer b.workshop.stop(ctx)
	if err := b.findInContext(ctx, planning.order); err != nil {
		return imagestore.Image{}, err
	}
	for _, planned := range planning.order {
		if err := b.buildStage(ctx, planned); err != nil {
			return imagestore.Image{}, err
		}
	}
	if target.hasCommand || len(target.config.Entrypoint) > 0 {
		_, _ = fmt.Fprintln(job.Log, "CMD and ENTRYPOINT are kept in the image, but a sandbox runs only the build's start_command.")
	}
	return job.Store.PutImage(ctx, target.built.layers, target.config)
}

func (b *build) findInContext(ctx context.Context, plans []*plan) (err error) {
	root := filetree.New()
	if b.job.Context.Size > 0 {
		if err := b.workshop.blobs.read(ctx, b.job.Context, root.AddArchive); err != nil {
			return err
		}
	}
	if root, err = withoutIgnored(ctx, root, b.job.DockerfilePath); err != nil {
		return err
	}
	var entries int64
	for name, archive := range b.job.Folders {
		folder := filetree.New()
		if err := b.workshop.blobs.read(ctx, archive, folder.AddArchive); err != nil {
			return err
		}
		if entries += folder.Count(); entries > b.job.Limits.Files {
			return errCopiesTooMuch
		}
		root.Graft(name, folder)
	}
	for _, planned := range plans {
		for _, next := range planned.steps {
			for _, files := range next.action.sources() {
				if files.from != nil {
					continue
				}
				if err := files.find(ctx, root, b.job.Limits); err != nil {
					return atLine(next.line, err)
				}
			}
		}
	}
	return nil
}

func (b *build) buildStage(ctx context.Context, planned *plan) (err error) {
	current := state{image: planned.image, layers: planned.image.Layers, key: keyOf(b.access, planned.image.Layers)}
	if planned.parent != nil {
		current = *planned.parent.built
	}
	for _, next := range planned.steps {
		if current, err = b.take(ctx, current, next); err != nil {
			return atLine(next.line, err)
		}
	}
	planned.built, planned.steps = &current, nil
	return nil
}

// take returns the state after a step, from the cache if it can.
func (b *build) take(ctx context.Context, current state, next step) (_ state, err error) {
	for _, files := range next.action.sources() {
		if files.from == nil {
			continue
		}
		if b.treeOf != files.from {
			if b.tree, err = b.workshop.blobs.tree(ctx, files.from.built.layers...); err != nil {
				return state{}, err
			}
			b.treeOf = files.from
		}
		if err := files.find(ctx, b.tree, b.job.Limits); err != nil {
			return state{}, err
		}
		defer func() { files.found = nil }() // They would keep the whole tree in memory.
	}
	key := keyOf(current.key, fmt.Sprintf("%T", next.action), next.action)
	var layer *imagestore.Blob
	var cached bool
	if !b.job.NoCache {
		if layer, cached, err = b.cache.get(ctx, key); err != nil {
			return state{}, err
		}
	}
	if b.done++; cached {
		_, _ = fmt.Fprintf(b.job.Log, "Step %d/%d, line %d (cached): %s\n", b.done, b.steps, next.line, next.title)
		return current.after(key, layer), nil
	}
	_, _ = fmt.Fprintf(b.job.Log, "Step %d/%d, line %d: %s\n", b.done, b.steps, next.line, next.title)
	if layer, err = b.workshop.perform(ctx, current, next.action); err != nil {
		return state{}, err
	}
	current = current.after(key, layer)
	b.workshop.key = current.key
	return current, b.cache.put(ctx, key, layer)
}
