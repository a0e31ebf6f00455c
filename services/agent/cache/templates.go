package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// EmptyTemplate stands for a template with no files, in which the guest daemon alone can run.
const EmptyTemplate = "empty"

const (
	blockBytes          = 4096
	erofsFile, ext4File = "root.erofs", "root.ext4"
)

// Templates turns OCI images into root filesystems.
type Templates struct {
	Dir   string
	Store imagestore.Store
	// MakeRoom, if set, fails unless the disk can spare so many bytes. It may call Evict.
	MakeRoom func(bytes int64) error

	images sync.Map
	// claimed is the room of the templates that are being unpacked. It rises only under claiming.
	claimed  atomic.Int64
	claiming sync.Mutex
	evicting sync.RWMutex
}

// path names a file made from the template.
func (t *Templates) path(digest, name string) string {
	return filepath.Join(t.Dir, strings.Replace(digest, ":", "-", 1), name)
}

// Stored reports whether a template may still be asked for. In doubt it may.
func (t *Templates) Stored(digest string) bool {
	hash, err := v1.NewHash(digest)
	if err != nil {
		return true
	}
	has, err := t.Store.Has(hash)
	return has || err != nil
}

// Keep removes what was made from the templates that are neither in used nor, any longer, in the store.
func (t *Templates) Keep(used map[string]bool) error {
	unwanted := func(digest string) bool { return !used[digest] && !t.Stored(digest) }
	t.images.Range(func(digest, _ any) bool {
		if unwanted(digest.(string)) { //nolint:forcetypeassert // The map holds nothing else.
			t.images.Delete(digest)
		}
		return true
	})
	return keep(t.Dir, func(name string) bool { return !unwanted(strings.Replace(name, "-", ":", 1)) })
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
	image, err := t.describe(digest)
	if err != nil {
		return image, fmt.Errorf("read the template %s: %w", digest, err)
	}
	t.images.Store(digest, image)
	return image, nil
}

// EROFS returns the path of the template as a read-only filesystem image.
func (t *Templates) EROFS(ctx context.Context, digest string) (string, error) {
	path := t.use(digest, erofsFile)
	return path, Fill(ctx, path, func(ctx context.Context, target string) error {
		return t.withTree(ctx, digest, target+".tree", func(tree string) error {
			if err := occupyTmp(tree); err != nil {
				return err
			}
			// gVisor can map only the files whose data is in whole blocks, and cannot open one that has attributes.
			return run(ctx, "mkfs.erofs", "-E", "noinline_data", "-x-1", target, tree)
		})
	})
}

// CloneExt4 writes the template to target as an ext4 filesystem with freeBytes to spare, sharing its blocks.
func (t *Templates) CloneExt4(ctx context.Context, digest string, freeBytes int64, target string) error {
	path := t.use(digest, ext4File)
	err := Fill(ctx, path, func(ctx context.Context, target string) error {
		return t.withTree(ctx, digest, target+".tree", func(tree string) error { return makeExt4(ctx, tree, target) })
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

func makeExt4(ctx context.Context, tree string, target string) error {
	var files, blocks int64
	// Room for each name of a file would be free space, past the size of any sandbox's disk.
	counted := map[uint64]bool{}
	err := filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 && !info.IsDir() {
			if counted[stat.Ino] {
				return nil
			}
			counted[stat.Ino] = true
		}
		files++
		blocks += (info.Size() + blockBytes - 1) / blockBytes
		if size, _ := unix.Llistxattr(path, nil); size > 0 {
			blocks++
		}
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
		"-d", tree, target, strconv.FormatInt(blocks, 10))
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
