package builds

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// Resolve passes over the tenant's own template of the name that is being built, which would otherwise grow on itself.
func (b *build) Resolve(ctx context.Context, reference string) (imagestore.Image, error) {
	catalog := templates.Catalog{Pool: b.Pool, TenantID: b.attempt.TenantID}
	if name, _, _ := strings.Cut(reference, ":"); name == b.attempt.Template {
		catalog.TenantID = ""
		if shared, err := catalog.Get(ctx, name); err == nil && shared.ID == b.attempt.TemplateID {
			return b.pullForSteps(ctx, reference)
		}
	}
	version, err := catalog.Resolve(ctx, reference)
	if problem.Is(err, problem.NotFound) {
		return b.pullForSteps(ctx, reference)
	} else if err != nil {
		return imagestore.Image{}, err
	}
	b.say("%s is version %d of a template", reference, version.Number)
	image, err := b.Adopt(ctx, version.Digest)
	if err != nil {
		return image, err
	}
	return b.withoutStartup(ctx, image)
}

func (b *build) pullForSteps(ctx context.Context, reference string) (imagestore.Image, error) {
	image, err := b.pull(ctx, reference)
	if err != nil {
		return image, err
	}
	return b.withoutStartup(ctx, image)
}

func (b *build) withoutStartup(ctx context.Context, image imagestore.Image) (imagestore.Image, error) {
	config := image.Config
	config.Labels = maps.Clone(config.Labels)
	for _, label := range []string{imagestore.StartLabel, imagestore.ReadyLabel, imagestore.ReadyTimeoutLabel, ownerLabel} {
		delete(config.Labels, label)
	}
	if len(config.Labels) == len(image.Config.Labels) {
		return image, nil
	}
	return b.importer.Store.PutImage(ctx, image.Layers, config)
}

// Adopt keeps a stored image until the build ends.
func (b *build) Adopt(ctx context.Context, digest string) (imagestore.Image, error) {
	if held, err := b.attempt.HoldImage(ctx, digest); err != nil {
		return imagestore.Image{}, err
	} else if !held {
		return imagestore.Image{}, problem.New(problem.NotFound, "the template that the build starts from has been deleted meanwhile")
	}
	return b.importer.Store.Image(digest)
}

// AdoptLayer keeps a stored layer until the build ends.
func (b *build) AdoptLayer(ctx context.Context, layer imagestore.Blob) (bool, error) {
	return b.attempt.HoldLayer(ctx, layer.Digest)
}

func (b *build) pull(ctx context.Context, reference string) (imagestore.Image, error) {
	registries := b.OpsConfig.Images.Registries
	registries.Dialer.Rules = b.installation.Rules
	return b.importer.Pull(ctx, registries, reference, b.spec.Credentials)
}

func (w *Worker) newInstallation() *addresses.Installation {
	others := slices.Clone(w.OpsConfig.Schedulers)
	if redis := w.OpsConfig.Redis; redis != nil {
		others = append(others, redis.Options().Addr)
	}
	return &addresses.Installation{Operator: w.OpsConfig.Addresses, Pool: w.Pool, Others: others}
}
