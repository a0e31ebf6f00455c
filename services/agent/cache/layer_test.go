package cache

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	image "github.com/glovebox/glovebox/services/internal/testimage"
)

func withBatchesOf(t testing.TB, entries int) {
	before := batchEntries
	batchEntries = entries
	t.Cleanup(func() { batchEntries = before })
}

// describeTree has a line for each path. Only the folders named "timed" have their time, since implied ones get the present.
func describeTree(t *testing.T, dir string) (lines []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		line := fmt.Sprint(strings.TrimPrefix(path, dir), " ", info.Mode())
		if !info.IsDir() {
			line = fmt.Sprint(line, " ", info.Size(), " ", info.Sys().(*syscall.Stat_t).Nlink)
		} else if info.Name() == "timed" {
			line = fmt.Sprint(line, " ", info.ModTime().Unix())
		}
		lines = append(lines, line)
		return err
	}))
	return lines
}

func TestBatchesDoNotChangeALayer(t *testing.T) {
	folder := func(name string) image.Entry {
		return image.Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o750, ModTime: time.Unix(1e9, 0)}}
	}
	templates, digest := stored(t,
		image.Tar(t, image.File("timed/old", ""), image.File("timed/timed/old", ""), image.File("gone", "")),
		image.Tar(t, folder("timed"), image.File("timed/a", "a"), folder("timed/timed"), image.File("timed/timed/b", "bb"), image.File("timed/c", ""),
			image.File("timed/.wh..wh..opq", ""), image.File(".wh.gone", ""), image.Special(tar.TypeLink, "link", "timed/a")))
	var trees [][]string
	for _, entries := range []int{batchEntries, 1, 2, 3} {
		withBatchesOf(t, entries)
		require.NoError(t, templates.withTree(t.Context(), digest, filepath.Join(t.TempDir(), "tree"), func(tree string) error {
			trees = append(trees, describeTree(t, tree))
			return nil
		}))
		require.Equal(t, trees[0], trees[len(trees)-1], "in batches of %d", entries)
	}
	require.Contains(t, trees[0], "/timed/timed drwxr-x--- 1000000000")
}

func TestEntriesBehindALongLinkAreNotAllRemembered(t *testing.T) {
	withBatchesOf(t, 50)
	const entries, linkBytes = 600, 15 * 251
	deep := strings.Repeat("/"+strings.Repeat("d", 250), 15)
	into := &unpacker{tree: t.TempDir()}
	require.NoError(t, into.add(&tar.Header{Typeflag: tar.TypeDir, Name: deep[1:], Mode: 0o755}, nil))
	require.NoError(t, into.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: "l", Linkname: deep}, nil))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for n := range entries {
		require.NoError(t, into.add(&tar.Header{Typeflag: tar.TypeReg, Name: fmt.Sprint("l/", n)}, nil))
	}
	require.NoError(t, into.batch.buffered.Flush())
	require.Less(t, heap()-before, int64(entries*linkBytes/2))
	require.NoError(t, into.endBatch(nil))
}

// FuzzLayers makes an entry of each three bytes. Every path that it can name lies in the test's own folder, even if
// nothing confined it.
func FuzzLayers(f *testing.F) {
	withBatchesOf(f, 4)
	// The kinds, and the first names and targets, that follow.
	const file, folder, symlink, link, device, newLayer = 0, 1, 2, 3, 4, 6
	const a, aPrecious, aWhiteout, aOpaque, tmp, absolute, climbing = 0, 1, 2, 3, 4, 5, 6
	f.Add([]byte{symlink, a, absolute, newLayer, 0, 0, file, aPrecious, 0, file, aWhiteout, 0})
	f.Add([]byte{symlink, a, climbing, file, aOpaque, 0, link, tmp, aPrecious})
	f.Add([]byte{folder, a, 0, device, aPrecious, 0, symlink, tmp, absolute})
	// Each batch takes a chroot, so a plain run has fewer plans than package fuzzseed would make.
	for random, n := rand.NewChaCha8([32]byte{}), 0; n < 25; n++ {
		plan := make([]byte, 3*4)
		_, _ = random.Read(plan)
		f.Add(plan)
	}
	f.Fuzz(func(t *testing.T, plan []byte) {
		around := t.TempDir()
		outside := filepath.Join(around, "outside")
		require.NoError(t, errors.Join(os.Mkdir(outside, 0o700), os.WriteFile(filepath.Join(outside, "precious"), []byte("kept"), 0o600)))
		before := describeTree(t, around)
		kinds := []byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink, tar.TypeChar, tar.TypeFifo}
		names := []string{
			"a", "a/precious", "a/.wh.precious", "a/.wh..wh..opq", "tmp", outside, "../../outside", "../../outside/precious", outside + "/precious",
			"../../outside/.wh.precious", "a/new", "a/new/new", "tmp/.glovebox", ".glovebox", "etc", "dev", ".wh.a", ".", "b", "b/a",
		}
		layers := [][]image.Entry{nil}
		for ; len(plan) >= 3 && len(layers) < 4; plan = plan[3:] {
			kind, name, target := int(plan[0])%(len(kinds)+1), names[int(plan[1])%len(names)], names[int(plan[2])%len(names)]
			if kind == len(kinds) {
				layers = append(layers, nil)
			} else {
				layers[len(layers)-1] = append(layers[len(layers)-1], image.Special(kinds[kind], name, target))
			}
		}
		dir := filepath.Join(around, "unpacked")
		tree := filepath.Join(dir, "root")
		require.NoError(t, os.MkdirAll(tree, 0o700))
		var err error
		for _, entries := range layers {
			into := &unpacker{tree: tree}
			all := func(*tar.Header) bool { return true }
			err = errors.Join(err, into.endBatch(copyEntries(t.Context(), into, bytes.NewReader(image.Tar(t, entries...)), all)))
		}
		require.True(t, err == nil || errors.As(err, new(refusedEntry)), "%v", err)
		require.NoError(t, prepare(tree))
		require.NoError(t, occupyTmp(tree))
		for _, line := range describeTree(t, tree) {
			require.NotContains(t, line, " D", "a device has been made")
		}
		require.NoError(t, errors.Join(os.RemoveAll(tree), os.Remove(dir)))
		require.Equal(t, before, describeTree(t, around))
	})
}
