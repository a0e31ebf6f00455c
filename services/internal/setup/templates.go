package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// shippedTemplate comes with Glovebox, as tars in a folder of its name.
type shippedTemplate struct {
	name string
	// parent, if set, has the lower layers.
	parent *shippedTemplate
	layers []string
	labels map[string]string
}

var (
	base    = shippedTemplate{name: "base", layers: []string{"rootfs.tar"}}
	shipped = []shippedTemplate{base, {
		name: "code", parent: &base, layers: []string{"packages.tar", "kernels.tar"},
		labels: map[string]string{imagestore.KernelLabel: "python", imagestore.MemoryLabel: "1024"},
	}}
)

func (t shippedTemplate) config() v1.Config {
	return v1.Config{
		User:       "user",
		WorkingDir: "/home/user",
		Env: []string{
			"PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"LANG=C.UTF-8",
		},
		Labels: t.labels,
	}
}

// ShippedTemplates names the templates that come with Glovebox.
func ShippedTemplates() (names []string) {
	for _, template := range shipped {
		names = append(names, template.name)
	}
	return names
}

// Templates imports the named ones from dir, and shares them with every tenant.
func Templates(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, dir string, names []string) error {
	for _, name := range names {
		at := slices.IndexFunc(shipped, func(template shippedTemplate) bool { return template.name == name })
		if at < 0 {
			return fmt.Errorf("no template %q comes with Glovebox; choose from %s", name, strings.Join(ShippedTemplates(), ", "))
		}
		image, err := shipped[at].store(ctx, pool, store, dir)
		if err == nil {
			err = templates.Install(ctx, pool, store, name, image.Digest)
		}
		if err != nil {
			return fmt.Errorf("import the template %s: %w", name, err)
		}
	}
	return nil
}

// store reads no file that is unchanged since the last import, unless the store has lost it.
func (t shippedTemplate) store(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, dir string) (image imagestore.Image, err error) {
	var parent imagestore.Image
	if t.parent != nil {
		if parent, err = t.parent.store(ctx, pool, store, dir); err != nil {
			return image, err
		}
	}
	source, digest := parent.Digest, ""
	for _, name := range t.layers {
		info, err := os.Stat(filepath.Join(dir, t.name, name))
		if err != nil {
			return image, fmt.Errorf("`make build` makes its file: %w", err)
		}
		source += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
	}
	err = pool.QueryRow(ctx, `SELECT digest FROM shipped_templates WHERE name = $1 AND source = $2`, t.name, source).Scan(&digest)
	if err == nil {
		if image, err := store.Image(digest); err == nil && reflect.DeepEqual(image.Config, t.config()) && hasLayers(store, image) {
			return image, nil
		}
	} else if !errors.Is(err, pgx.ErrNoRows) {
		return image, err
	}
	layers := slices.Clone(parent.Layers)
	for _, name := range t.layers {
		layer, err := putFile(ctx, store, filepath.Join(dir, t.name, name))
		if err != nil {
			return image, err
		}
		layers = append(layers, layer)
	}
	if image, err = store.PutImage(ctx, layers, t.config()); err != nil {
		return image, err
	}
	_, err = pool.Exec(ctx, `
		INSERT INTO shipped_templates (name, source, digest) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET source = excluded.source, digest = excluded.digest`, t.name, source, image.Digest)
	return image, err
}

func hasLayers(store imagestore.Store, image imagestore.Image) bool {
	return !slices.ContainsFunc(image.Layers, func(layer imagestore.Blob) bool {
		has, _ := store.Has(layer.Digest) // The import meets the same error, and tells of it.
		return !has
	})
}

func putFile(ctx context.Context, store imagestore.Store, path string) (imagestore.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return imagestore.Blob{}, err
	}
	defer file.Close()
	return store.Put(ctx, file)
}
