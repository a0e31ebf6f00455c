package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
	"github.com/glovebox/glovebox/services/internal/reflinkfs/reflinkfstest"
)

// shelf is a manager that has only a data folder, with a root filesystem of 8 MiB for each of its templates.
type shelf struct {
	*Manager
	t       *testing.T
	digests map[string]string
}

// newShelf takes templates, the longest unused first. Its disk has 64 MiB.
func newShelf(t *testing.T, names ...string) shelf {
	dir := t.TempDir()
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m"))
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, 0)) })
	return newShelfIn(t, dir, names...)
}

func newShelfIn(t *testing.T, dir string, names ...string) shelf {
	s := shelf{&Manager{config: Config{DataDir: dir}, life: t.Context(), sandboxes: map[string]*sandbox{}}, t, map[string]string{}}
	s.host.Templates = &cache.Templates{Dir: filepath.Join(dir, "templates"), Store: imagestore.Store{Dir: t.TempDir()}}
	for at, name := range names {
		stored, err := s.host.Templates.Store.PutImage(t.Context(), nil, v1.Config{User: name})
		require.NoError(t, err)
		s.digests[name] = stored.Digest
		require.NoError(t, os.MkdirAll(filepath.Dir(s.root(name)), 0o700))
		require.NoError(t, os.WriteFile(s.root(name), make([]byte, 8<<20), 0o600))
		require.NoError(t, os.Chtimes(filepath.Dir(s.root(name)), time.Time{}, time.Now().Add(time.Duration(at-100)*time.Hour)))
	}
	return s
}

func (s shelf) root(name string) string {
	return filepath.Join(s.host.Templates.Dir, strings.Replace(s.digests[name], ":", "-", 1), "root.erofs")
}

func (s shelf) shape(name string) image.Shape { return image.Shape{Template: s.digests[name]} }

func (s shelf) addImage(dir, name string) string {
	saved := &image.Image{Dir: filepath.Join(s.config.DataDir, dir, name), Manifest: image.Manifest{Shape: s.shape(name)}}
	require.NoError(s.t, os.MkdirAll(saved.Dir, 0o700))
	require.NoError(s.t, saved.Describe())
	return saved.Dir
}

func (s shelf) addSandbox(name string) {
	s.sandboxes[name] = &sandbox{record: record{Shape: s.shape(name), State: paused}}
}

func (s shelf) left() (names []string) {
	for name := range s.digests {
		if _, err := os.Stat(s.root(name)); err == nil {
			names = append(names, name)
		} else {
			require.ErrorIs(s.t, err, fs.ErrNotExist)
		}
	}
	return names
}

func TestWhatWasMadeFromADeletedTemplateGoesOnceNothingHasIt(t *testing.T) {
	s := newShelf(t, "stored", "deleted", "paused", "saved")
	s.addSandbox("paused")
	s.addImage(snapshotsDir, "saved")
	storedBoot, deletedBoot := s.addImage(bootDir, "stored"), s.addImage(bootDir, "deleted")
	for _, name := range []string{"deleted", "paused", "saved"} {
		hash, err := v1.NewHash(s.digests[name])
		require.NoError(t, err)
		require.NoError(t, s.host.Templates.Store.Remove(hash))
	}
	s.reclaimTemplates()
	assert.ElementsMatch(t, []string{"stored", "paused", "saved"}, s.left())
	assert.DirExists(t, storedBoot)
	assert.NoDirExists(t, deletedBoot)

	clear(s.sandboxes)
	s.reclaimTemplates()
	assert.ElementsMatch(t, []string{"stored", "saved"}, s.left())
}

func TestIdleRootsGoWhileTheDiskIsTight(t *testing.T) {
	s := newShelf(t, "recent", "oldest", "a", "b", "c", "d", "e")
	_, err := s.host.Templates.EROFS(t.Context(), s.digests["recent"])
	require.NoError(t, err)
	require.NoError(t, os.Truncate(s.root("e"), 7<<20))
	s.reclaimTemplates()
	assert.ElementsMatch(t, []string{"recent", "a", "b", "c", "d", "e"}, s.left())
}

func TestRoomIsMadeOnlyFromRootsThatNothingNeeds(t *testing.T) {
	s := newShelf(t, "paused", "saved", "booted", "pooled", "older", "newer")
	s.addSandbox("paused")
	snapshot := s.addImage(snapshotsDir, "saved")
	s.addImage(bootDir, "booted")
	s.pools.all = []*pool{{Pool: Pool{Shape: s.shape("pooled")}}}
	s.config.DiskReserveMiB = 4

	require.NoError(t, s.makeRoomFor("a test", 8<<20))
	assert.Len(t, s.left(), 6)
	require.NoError(t, s.makeRoomFor("a test", 16<<20))
	assert.ElementsMatch(t, []string{"paused", "saved", "booted", "pooled", "newer"}, s.left())

	// An image in a later format may need any of them.
	manifest := filepath.Join(snapshot, "manifest.json")
	require.NoError(t, os.WriteFile(manifest, []byte(`{"version":99}`), 0o600))
	require.ErrorIs(t, s.makeRoomFor("a test", 40<<20), syscall.ENOSPC)
	assert.Len(t, s.left(), 5)

	s.addImage(snapshotsDir, "saved")
	require.ErrorIs(t, s.makeRoomFor("a test", 40<<20), syscall.ENOSPC)
	assert.ElementsMatch(t, []string{"paused", "saved", "booted", "pooled"}, s.left())
}

// XFS frees a deleted file's room in the background, and the more pieces it has the later.
func TestNoMoreRootsGoThanTheRoomNeedsOnXFS(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	volume := dir + ".xfs"
	t.Cleanup(func() { require.NoError(t, reflinkfs.Release(dir, volume)) })
	require.NoError(t, reflinkfstest.MountNew(t.Context(), dir, volume, "512M"))

	s := newShelfIn(t, dir, "older", "newer")
	root, err := os.Create(s.root("older"))
	require.NoError(t, err)
	defer root.Close()
	for piece := range int64(2048) {
		require.NoError(t, syscall.Fallocate(int(root.Fd()), 0, piece<<16, 1<<15))
	}
	require.NoError(t, root.Close())
	reflinkfs.Settle(dir)
	_, s.config.DiskReserveMiB, err = s.DiskMiB()
	require.NoError(t, err)

	require.NoError(t, s.makeRoomFor("a test", 48<<20))
	assert.Equal(t, []string{"newer"}, s.left())
}
