package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/go-archive"
	"github.com/moby/go-archive/chrootarchive"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// EmptyTemplate stands for a template with no files, in which the guest daemon alone can run.
const EmptyTemplate = "empty"

const blockBytes = 4096

// Templates turns OCI images into root filesystems.
type Templates struct {
	Dir   string
	Store imagestore.Store

	images sync.Map
}

// path names a file made from the template.
func (t *Templates) path(digest, name string) string {
	return filepath.Join(t.Dir, strings.Replace(digest, ":", "-", 1), name)
}

// Keep removes what was made from the templates that are neither in used nor, any longer, in the store.
func (t *Templates) Keep(used map[string]bool) error {
	return keep(t.Dir, func(name string) bool {
		digest := strings.Replace(name, "-", ":", 1)
		_, err := t.image(digest)
		return used[digest] || !errors.Is(err, fs.ErrNotExist)
	})
}

// Config returns the template's defaults for commands.
func (t *Templates) Config(digest string) (v1.Config, error) {
	image, err := t.image(digest)
	return image.Config, err
}

func (t *Templates) image(digest string) (imagestore.Image, error) {
	if digest == EmptyTemplate {
		return imagestore.Image{}, nil
	}
	if known, found := t.images.Load(digest); found {
		return known.(imagestore.Image), nil //nolint:forcetypeassert // The map holds nothing else.
	}
	image, err := t.Store.Image(digest)
	if err != nil {
		return image, fmt.Errorf("read the template %s: %w", digest, err)
	}
	t.images.Store(digest, image)
	return image, nil
}

// EROFS returns the path of the template as a read-only filesystem image.
func (t *Templates) EROFS(ctx context.Context, digest string) (string, error) {
	path := t.path(digest, "root.erofs")
	return path, Fill(ctx, path, func(ctx context.Context, target string) error {
		return t.withTree(digest, target+".tree", func(tree *os.Root) error {
			// runsc puts an empty /tmp in memory, outside the disk's limit and its snapshots.
			if err := tree.WriteFile("tmp/.glovebox", nil, 0o600); err != nil {
				return err
			}
			// gVisor can map only the files whose data is in whole blocks.
			return run(ctx, "mkfs.erofs", "-E", "noinline_data", target, tree.Name())
		})
	})
}

// CloneExt4 writes the template to target as an ext4 filesystem with freeBytes to spare, sharing its blocks.
func (t *Templates) CloneExt4(ctx context.Context, digest string, freeBytes int64, target string) error {
	path := t.path(digest, "root.ext4")
	err := Fill(ctx, path, func(ctx context.Context, target string) error {
		return t.withTree(digest, target+".tree", func(tree *os.Root) error { return makeExt4(ctx, tree, target) })
	})
	if err != nil {
		return err
	}
	if err := reflinkfs.Clone(path, target); err != nil {
		return err
	}
	total, free, err := ext4Blocks(target)
	if err != nil || free >= freeBytes/blockBytes {
		return err
	}
	total += freeBytes/blockBytes - free
	if err := os.Truncate(target, total*blockBytes); err != nil {
		return err
	}
	return run(ctx, "resize2fs", "-f", target)
}

// withTree unpacks the template into dir for as long as use runs.
func (t *Templates) withTree(digest, dir string, use func(tree *os.Root) error) error {
	image, err := t.image(digest)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, layer := range image.Layers {
		err := t.Store.Read(layer.Digest, func(blob io.Reader) error {
			// This unpacks inside a chroot, so no link in a layer can lead out of dir.
			_, err := chrootarchive.ApplyUncompressedLayer(dir, blob, &archive.TarOptions{})
			return err
		})
		if err != nil {
			return fmt.Errorf("unpack the template %s: %w", digest, err)
		}
	}
	tree, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	for name, mode := range map[string]fs.FileMode{
		"proc": 0o555, "sys": 0o555, "dev": 0o755, "run": 0o755, "etc": 0o755, "tmp": 0o777 | fs.ModeSticky,
	} {
		if err := tree.Mkdir(name, 0o700); errors.Is(err, fs.ErrExist) {
			continue
		} else if err := errors.Join(err, tree.Chmod(name, mode)); err != nil {
			return err
		}
	}
	return use(tree)
}

func makeExt4(ctx context.Context, tree *os.Root, target string) error {
	var files, blocks int64
	err := filepath.WalkDir(tree.Name(), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files++
		blocks += (info.Size() + blockBytes - 1) / blockBytes
		return nil
	})
	if err != nil {
		return err
	}
	const journalMiB, spareMiB, inodeBytes = 16, 24, 256
	inodes := files + 8192
	blocks += blocks/50 + (inodes*inodeBytes+(journalMiB+spareMiB)<<20)/blockBytes
	return run(ctx, "mkfs.ext4", "-q", "-F", "-T", "default", "-b", strconv.Itoa(blockBytes), "-m", "0",
		"-N", strconv.FormatInt(inodes, 10), "-J", "size="+strconv.Itoa(journalMiB),
		"-O", "meta_bg,^resize_inode", "-E", "lazy_itable_init=0",
		"-d", tree.Name(), target, strconv.FormatInt(blocks, 10))
}

// ext4Blocks reads the size and free space from the superblock of a filesystem below 16 TiB.
func ext4Blocks(path string) (total, free int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	var superblock [16]byte
	_, err = file.ReadAt(superblock[:], 1024)
	return int64(binary.LittleEndian.Uint32(superblock[4:])), int64(binary.LittleEndian.Uint32(superblock[12:])), err
}

func run(ctx context.Context, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	// Otherwise every guest's kernel would write zeros over the new inode tables, which are holes until then.
	command.Env = append(os.Environ(), "RESIZE2FS_FORCE_ITABLE_INIT=1")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output[max(0, len(output)-2000):]))
	}
	return nil
}
