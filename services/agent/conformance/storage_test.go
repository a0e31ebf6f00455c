package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
	"github.com/glovebox/glovebox/services/internal/reflinkfs/reflinkfstest"
)

// What the suite's folder holds, as does a prepared volume.
const (
	dataDirName      = "host"
	objectStoreName  = "objects"
	templateFileName = "template"
)

const volumeSize = "16G"

// openStorage gives dir a data folder and an object store with the base template, whose digest it returns. The
// caller must call release, even after an error.
func openStorage(dir, bin string) (template string, release func() error, err error) {
	if prepared := os.Getenv("GLOVEBOX_TEST_VOLUME"); prepared != "" {
		if err := unix.Mount(prepared, dir, "", unix.MS_BIND, ""); err != nil {
			return "", func() error { return nil }, fmt.Errorf("use GLOVEBOX_TEST_VOLUME=%s: %w", prepared, err)
		}
		digest, err := os.ReadFile(filepath.Join(dir, templateFileName))
		return string(digest), func() error { return unix.Unmount(dir, 0) }, err
	}
	dataDir, volume := filepath.Join(dir, dataDirName), filepath.Join(dir, "host.xfs")
	release = func() error { return reflinkfs.Release(dataDir, volume) }
	if err := reflinkfstest.MountNew(context.Background(), dataDir, volume, volumeSize); err != nil {
		return "", release, err
	}
	template, err = importBase(dir, bin)
	return template, release, err
}

// prepareVolume writes an XFS image for GLOVEBOX_TEST_VOLUME, with all that is made from the base template. That
// takes seconds here, and would take minutes on an emulated host.
func prepareVolume(volume, bin string) (err error) {
	ctx, dir := context.Background(), volume+".mount"
	defer func() { err = errors.Join(err, reflinkfs.Release(dir, volume)) }()
	if err := reflinkfstest.MountNew(ctx, dir, volume, volumeSize); err != nil {
		return err
	}
	template, err := importBase(dir, bin)
	if err != nil {
		return err
	}
	templates := cache.Templates{
		Dir:   filepath.Join(dir, dataDirName, "templates"),
		Store: imagestore.Store{Dir: filepath.Join(dir, objectStoreName)},
	}
	if _, err := templates.EROFS(ctx, template); err != nil {
		return err
	}
	clone := filepath.Join(dir, "clone")
	if err := templates.CloneExt4(ctx, template, 0, clone); err != nil {
		return err
	}
	return errors.Join(os.Remove(clone), os.WriteFile(filepath.Join(dir, templateFileName), []byte(template), 0o600))
}

func importBase(dir, bin string) (string, error) {
	return importRootfs(imagestore.Store{Dir: filepath.Join(dir, objectStoreName)}, filepath.Join(bin, "base", "rootfs.tar"), v1.Config{
		User:       "user",
		WorkingDir: "/home/user",
		Env:        []string{"PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"},
	})
}

// importRootfs stores a tar as an image of one layer, and returns its digest.
func importRootfs(store imagestore.Store, tarPath string, config v1.Config) (string, error) {
	archive, err := os.Open(tarPath)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	layer, err := store.Put(context.Background(), archive)
	if err != nil {
		return "", err
	}
	image, err := store.PutImage(context.Background(), []imagestore.Blob{layer}, config)
	return image.Digest, err
}
