package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	confined "github.com/containerd/continuity/fs"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// TemplateFault is a problem that a start of the template would meet on any host.
type TemplateFault struct{ Problem *problem.Error }

func (f TemplateFault) Error() string { return f.Problem.Error() }
func (f TemplateFault) Unwrap() error { return f.Problem }

// mountPoints are covered in every sandbox, so whatever else an image has there is of no use.
var mountPoints = []string{"proc", "sys", "dev", "run"}

// withTree unpacks the template below dir for as long as use runs. Only root can enter dir, since the tree holds a
// tenant's setuid programs.
func (t *Templates) withTree(ctx context.Context, digest, dir string, use func(tree string) error) error {
	image, err := t.image(digest)
	if err != nil {
		return err
	}
	release, err := t.claimRoom(ctx, image)
	if err != nil {
		return err
	}
	defer release()
	tree := filepath.Join(dir, "root")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.Mkdir(tree, 0o755), os.Chmod(tree, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, layer := range image.Layers {
		if err := t.apply(ctx, layer, tree); err != nil {
			return fmt.Errorf("unpack the template %s: %w", digest, err)
		}
	}
	if err := prepare(tree); err != nil {
		return err
	}
	return use(tree)
}

// prepare gives a tree the folders that a sandbox needs, whatever the image has in their places.
func prepare(tree string) error {
	err := os.RemoveAll(filepath.Join(tree, ".glovebox"))
	for name, mode := range map[string]fs.FileMode{"proc": 0o555, "sys": 0o555, "dev": 0o755, "run": 0o755} {
		err = errors.Join(err, makeFolder(filepath.Join(tree, name), mode))
	}
	for name, mode := range map[string]fs.FileMode{"etc": 0o755, "tmp": 0o777 | fs.ModeSticky} {
		if !leadsToFolder(tree, name) {
			err = errors.Join(err, makeFolder(filepath.Join(tree, name), mode))
		}
	}
	return err
}

// leadsToFolder reports whether a path in the tree is, or links to, a folder that the sandbox will see.
func leadsToFolder(tree, name string) bool {
	target, err := confined.RootPath(tree, name)
	if err != nil || target == tree {
		return false
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(target, tree+"/"), "/")
	info, err := os.Lstat(target)
	return err == nil && info.IsDir() && !slices.Contains(mountPoints, top)
}

func makeFolder(path string, mode fs.FileMode) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o700)); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// occupyTmp keeps runsc from putting an empty /tmp in memory, outside the disk's limit and its snapshots.
func occupyTmp(tree string) error {
	tmp, err := confined.RootPath(tree, "tmp")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(tmp, ".glovebox"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
