package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/templates"
)

const tenantName = "default"

// seedKeys makes the first tenant, its key and an admin's. A stored key is kept unless it has been revoked.
func seedKeys(ctx context.Context, pool *pgxpool.Pool, f *folder, s *secrets) error {
	var tenantID string
	err := pool.QueryRow(ctx, "SELECT id FROM tenants WHERE name = $1", tenantName).Scan(&tenantID)
	if errors.Is(err, pgx.ErrNoRows) {
		tenantID, err = createFirstTenant(ctx, pool)
	}
	if err != nil {
		return fmt.Errorf("make the first tenant: %w", err)
	}
	for owner, key := range map[string]*storedKey{tenantID: &s.APIKey, "": &s.AdminKey} {
		var live bool
		err := pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM api_keys WHERE id = $1 AND revoked_at IS NULL)", key.ID).Scan(&live)
		if err == nil && !live {
			key.ID, key.Key, err = auth.CreateKey(ctx, pool, owner, "dev", nil)
		}
		if err != nil {
			return fmt.Errorf("make a key: %w", err)
		}
	}
	return s.save(f)
}

var baseConfig = v1.Config{
	User:       "user",
	WorkingDir: "/home/user",
	Env: []string{
		"PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG=C.UTF-8",
	},
}

// baseImport records the last import, so that an unchanged tar is not read again.
type baseImport struct {
	Size          int64  `json:"size"`
	ModifiedNanos int64  `json:"modified_nanos"`
	Digest        string `json:"digest"`
}

// seedBase makes the tar at rootfs the shared template `base`.
func seedBase(ctx context.Context, pool *pgxpool.Pool, f *folder, rootfs string) error {
	digest, err := importBase(f, rootfs)
	if err != nil {
		return fmt.Errorf("import the base template: %w", err)
	}
	return templates.Install(ctx, pool, imagestore.Store{Dir: f.path(objectsDir)}, "base", digest)
}

func importBase(f *folder, rootfs string) (string, error) {
	info, err := os.Stat(rootfs)
	if err != nil {
		return "", err
	}
	store := imagestore.Store{Dir: f.path(objectsDir)}
	current := baseImport{Size: info.Size(), ModifiedNanos: info.ModTime().UnixNano()}

	var last baseImport
	encoded, err := os.ReadFile(f.path(baseFile))
	if err == nil && json.Unmarshal(encoded, &last) == nil && last.Size == current.Size && last.ModifiedNanos == current.ModifiedNanos {
		if image, err := store.Image(last.Digest); err == nil && reflect.DeepEqual(image.Config, baseConfig) {
			return last.Digest, nil
		}
	}

	if current.Digest, err = store.ImportRootfs(rootfs, baseConfig); err != nil {
		return "", err
	}
	if encoded, err = json.Marshal(current); err != nil {
		return "", err
	}
	return current.Digest, durable.WriteFile(f.path(baseFile), encoded)
}
