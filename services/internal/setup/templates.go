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

// shippedTemplate comes with Glovebox, as NAME/rootfs.tar.
type shippedTemplate struct {
	name   string
	config v1.Config
}

var shipped = []shippedTemplate{
	{"base", v1.Config{
		User:       "user",
		WorkingDir: "/home/user",
		Env: []string{
			"PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"LANG=C.UTF-8",
		},
	}},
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
		digest, err := shipped[at].store(ctx, pool, store, dir)
		if err == nil {
			err = templates.Install(ctx, pool, store, name, digest)
		}
		if err != nil {
			return fmt.Errorf("import the template %s: %w", name, err)
		}
	}
	return nil
}

func (t shippedTemplate) store(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, dir string) (digest string, err error) {
	rootfs := filepath.Join(dir, t.name, "rootfs.tar")
	info, err := os.Stat(rootfs)
	if err != nil {
		return "", fmt.Errorf("`make build` makes its file: %w", err)
	}
	source := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	err = pool.QueryRow(ctx, `SELECT digest FROM shipped_templates WHERE name = $1 AND source = $2`, t.name, source).Scan(&digest)
	if err == nil {
		if image, err := store.Image(digest); err == nil && reflect.DeepEqual(image.Config, t.config) {
			return digest, nil
		}
	} else if !errors.Is(err, pgx.ErrNoRows) {
		return "", err
	}
	if digest, err = store.ImportRootfs(rootfs, t.config); err != nil {
		return "", err
	}
	_, err = pool.Exec(ctx, `
		INSERT INTO shipped_templates (name, source, digest) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET source = excluded.source, digest = excluded.digest`, t.name, source, digest)
	return digest, err
}
