package volume

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	link "github.com/glovebox/glovebox/services/internal/volumelink"
)

func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data)
	return string(data)
}

func TestAVolumeMovesWhole(t *testing.T) {
	h := newHost(t, 64<<20, 1000)
	large := noise(2<<20 + 5)
	h.write("deep/er/large", large)
	g := h.guest()
	for i := range 300 {
		g.write(0, g.create(topID, fmt.Sprint("small-\xff-", i)), 0, noise(1000))
	}
	sparse := g.create(topID, "sparse")
	g.write(0, sparse, 8<<20, "end")
	g.entry(link.Link, topID, nodeIn{sparse}, "again")
	g.entry(link.Symlink, topID, "way", "deep/er")
	g.expect(0, link.SetAttr, sparse, setAttrIn{Valid: setMode | setModified, Mode: 0o4711, Modified: 86400, ModifiedNsec: 7})
	first := h.save(false)
	require.InDelta(t, len(large)+300_000, first.GetSentBytes(), 50_000)

	g.write(0, g.entry(link.Lookup, topID, "small-\xff-7"), 0, "changed")
	g.write(0, sparse, 0, "start")
	g.leave()
	require.Empty(t, h.status().GetStoredKey())
	tree, used := h.tree(), h.used()
	second := h.save(true)
	require.Greater(t, second.GetRevision(), first.GetRevision())
	require.Less(t, second.GetSentBytes(), uint64(400_000))
	require.Equal(t, used, usage{int64(second.GetUsedBytes()), int64(second.GetEntries())})

	other := h.moved()
	require.Equal(t, tree, other.tree())
	require.Equal(t, used, other.used())
	require.Equal(t, second.GetStoredKey(), other.status().GetStoredKey())
	other.requireFile("way/large", large)
	other.guest().write(0, sparse, 5, "!")
	other.requireFile("again", "start!"+strings.Repeat("\x00", 8<<20-6)+"end")
}

func TestASaveIsOfOneInstant(t *testing.T) {
	h := newHost(t, 1<<20, 10)
	large := noise(largeBytes)
	h.write("large", large)
	h.write("small", "before")
	h.write("doomed", "there")
	g := h.guest()
	h.signer.beforeUpload = func() error {
		g.write(0, g.entry(link.Lookup, topID, "large"), 0, "after")
		g.write(0, g.entry(link.Lookup, topID, "small"), 0, "after!")
		g.expect(0, link.Unlink, topID, "doomed")
		g.expect(unix.ENOSPC, link.FAllocate, g.create(topID, "new"), fAllocateIn{Length: 1 << 20}) // That frees the removed file.
		return nil
	}
	earlier := h.save(false).GetStoredKey()
	require.Empty(t, h.status().GetStoredKey())
	h.save(false)
	h.moved().requireFile("large", "after"+large[5:])

	h.row.StoredKey = earlier
	other := h.moved()
	other.requireFile("large", large)
	other.requireFile("small", "before")
	other.requireFile("doomed", "there")
	require.Len(t, other.tree(), 3)
}

func TestEpochsKeepTheLatestCopy(t *testing.T) {
	a := newHost(t, 1<<20, 10)
	a.write("file", "saved on a")
	g := a.guest()
	_, err := a.trySave(true)
	requireProblem(t, problem.WrongState, err)

	// A higher epoch ends a save, and disturbs no mount.
	a.signer.beforeUpload = func() error { a.row.Epoch++; a.status(); return nil }
	_, err = a.trySave(false)
	requireProblem(t, problem.StaleEpoch, err)
	g.create(topID, "later")
	g.leave()

	a.signer.beforeUpload = func() error {
		requireProblem(t, problem.StaleEpoch, a.put("file", "", "during the release"))
		return problem.New(problem.Unavailable, "the store is down")
	}
	_, err = a.trySave(true)
	requireProblem(t, problem.Unavailable, err)
	a.write("still", "in use")

	a.save(true)
	a.restart(func() {})
	requireProblem(t, problem.StaleEpoch, a.put("file", "", "after the release"))
	_, err = a.open()
	requireProblem(t, problem.StaleEpoch, err)
	_, err = a.Mount(a.row.GetVolumeId(), "sandbox", "/data", false)
	requireProblem(t, problem.WrongState, err)

	// It comes back to its own copy, whose unsaved changes are later than the key.
	a.row.Epoch++
	a.status()
	a.write("file", "unsaved on a")
	a.row.Epoch++
	a.status()
	a.requireFile("file", "unsaved on a")

	b := a.moved()
	b.requireFile("file", "saved on a")
	b.write("file", "saved on b")
	b.save(true)
	drop := &agentv1.DropVolumeRequest{VolumeId: a.row.GetVolumeId(), Epoch: a.row.GetEpoch()}
	a.row.Epoch++
	a.status()
	for _, each := range []*host{a, b, b} {
		_, err = each.DropVolume(t.Context(), drop)
		require.NoError(t, err)
	}
	a.requireFile("file", "saved on b")
	require.NoDirExists(t, filepath.Join(b.config.Dir, drop.GetVolumeId()))
	a.row.Epoch--
	for _, each := range []*host{a, b} {
		_, err = each.open()
		requireProblem(t, problem.StaleEpoch, err)
	}
	a.row.Held = true
	_, err = a.neighbour().open()
	requireProblem(t, problem.NotFound, err)
}

func TestAnOpenThatItsDropOvertookMakesNoCopy(t *testing.T) {
	h := newHost(t, 100, 10).neighbour()
	_, err := h.DropVolume(t.Context(), &agentv1.DropVolumeRequest{VolumeId: h.row.GetVolumeId(), Epoch: h.row.GetEpoch()})
	require.NoError(t, err)
	_, err = h.open()
	requireProblem(t, problem.StaleEpoch, err)
	h.row.Epoch++
	h.status()
}

func TestAVolumeShrinksNoFurtherThanItsContents(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("file", "0123456789")
	h.row.MaxBytes = 9
	_, err := h.open()
	requireProblem(t, problem.InvalidRequest, err)
	h.row.MaxBytes = 10
	h.status()
	requireProblem(t, problem.DiskFull, h.put("more", "", "x"))
}

func TestANewAgentFinishesWhatACrashLeft(t *testing.T) {
	h := newHost(t, 100, 10)
	g := h.guest()
	folder := g.mkdir(topID, "folder")
	moved, file, open := g.mkdir(topID, "moved"), g.create(folder, "file"), g.create(topID, "open")
	g.write(0, open, 0, "still open")
	g.expect(0, link.Unlink, topID, "open")
	nodes := filepath.Join(h.config.Dir, h.row.GetVolumeId(), nodesDir)
	h.restart(func() {
		g.leave()
		require.NoError(t, os.WriteFile(filepath.Join(nodes, "abc"), []byte("half made"), 0o600))
		require.NoError(t, os.Symlink("def:8", filepath.Join(nodes, nodeName(topID), "dangling")))
		require.NoError(t, os.Symlink(nodeName(file)+":8", filepath.Join(nodes, nodeName(topID), "uncounted")))
		require.NoError(t, os.Rename(filepath.Join(nodes, nodeName(topID), "moved"), filepath.Join(nodes, nodeName(folder), "moved")))
	})
	require.Equal(t, usage{0, 4}, h.used())
	require.NoFileExists(t, filepath.Join(nodes, "abc"))
	g = h.connect(false, link.Hello{Holds: 1}, link.Hold{Node: open, Count: 1})
	g.expect(unix.ENOENT, link.Lookup, topID, "dangling")
	g.expect(unix.EINVAL, link.Rename, topID, nodeIn{moved}, "folder", "loop")
	g.expect(0, link.Unlink, folder, "file")
	g.write(unix.ENOSPC, file, 95, "x")
	require.Equal(t, "still open", g.read(open))
	h.requireFile("uncounted", "")
}

func TestACopyThatCannotBeReadIsKept(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("file", "precious")
	path := filepath.Join(h.config.Dir, h.row.GetVolumeId(), recordFile)
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	h.row.Epoch++
	h.row.StoredKey = chunks.Key{TenantID: tenant, OwnerID: h.row.GetVolumeId(), Epoch: 1}.String()
	for _, text := range []string{"{", `{"version": 1, "epoch": "1"}`, `{"version": 2, "epoch": 1}`} {
		h.restart(func() { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) })
		_, err = h.open()
		requireProblem(t, problem.RuntimeFailed, err)
		_, _ = h.DropVolume(t.Context(), &agentv1.DropVolumeRequest{VolumeId: h.row.GetVolumeId()})
		require.FileExists(t, path)
	}
	require.NoError(t, os.WriteFile(path, sound, 0o600))
	h.status()
	h.requireFile("file", "precious")

	h.restart(func() { require.NoError(t, os.Remove(path)) })
	drop := &agentv1.DropVolumeRequest{VolumeId: h.row.GetVolumeId(), Epoch: h.row.GetEpoch()}
	_, err = h.DropVolume(t.Context(), drop)
	requireProblem(t, problem.RuntimeFailed, err)
	require.NoError(t, os.RemoveAll(filepath.Dir(path)))
	_, err = h.DropVolume(t.Context(), drop)
	require.NoError(t, err)
}

func TestACopyIsReadAgainAtTheNextOpen(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("file", "precious")
	nodes := filepath.Join(h.config.Dir, h.row.GetVolumeId(), nodesDir)
	h.restart(func() { require.NoError(t, os.Rename(nodes, nodes+".away")) })
	mount, err := h.Mount(h.row.GetVolumeId(), "sandbox", "/data", false)
	require.Error(t, err)
	g := h.serve(mount, link.Hello{})
	g.expect(unix.EIO, link.Lookup, topID, "file")
	_, err = h.open()
	requireProblem(t, problem.RuntimeFailed, err)

	require.NoError(t, os.Rename(nodes+".away", nodes))
	require.Equal(t, usage{8, 1}, h.used())
	file := g.entry(link.Lookup, topID, "file")
	g.expect(0, link.Open, file, openIn{})
	require.Equal(t, "precious", g.read(file))
}

func TestNoCrashCanLeaveAnUploadUnderAnotherName(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("file", "old")
	nodes := filepath.Join(h.config.Dir, h.row.GetVolumeId(), nodesDir)
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Close(watcher)) }()
	_, err = unix.InotifyAddWatch(watcher, filepath.Join(nodes, nodeName(topID)), unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
	require.NoError(t, err)
	h.write("file", "newer")
	events := make([]byte, 4096)
	length, err := unix.Read(watcher, events)
	require.NoError(t, err)
	require.Equal(t, "file", strings.TrimRight(string(events[unix.SizeofInotifyEvent:length]), "\x00"), "the folder changes once")
	require.Equal(t, usage{5, 1}, h.used())

	draft := filepath.Join(nodes, draftPrefix+"abc")
	h.restart(func() { require.NoError(t, os.Symlink(entryText(0xabc, unix.S_IFREG), draft)) })
	require.Len(t, h.tree(), 1)
	require.NoFileExists(t, draft)
	h.requireFile("file", "newer")
}

func TestWhatAnotherHostStoredIsNotTrusted(t *testing.T) {
	h := newHost(t, 100, 10)
	top := itemHeader{Node: topID, Mode: unix.S_IFDIR}
	item := func(header itemHeader, name, contents string) []byte {
		header.NameBytes = uint8(len(name))
		return encode(top, header, []byte(name+contents))
	}
	file := itemHeader{Folder: topID, Node: 2, Mode: unix.S_IFREG, Size: 1}
	fetch := func(version int, stream []byte) error {
		digest := chunks.Digest(sha256.Sum256(stream))
		listing, err := json.Marshal(index{Version: version, Used: usage{1, 1}, Chunks: []string{digest.String()}})
		require.NoError(t, err)
		h.row.StoredKey, _, err = h.config.Objects.Upload(t.Context(), chunks.State{
			OwnerID: h.row.GetVolumeId(), Epoch: 1, Index: listing, Chunks: []chunks.Digest{digest},
			Read: func(chunks.Digest) ([]byte, error) { return stream, nil },
		})
		require.NoError(t, err)
		other := h.neighbour()
		if _, err = other.open(); err != nil {
			left, _ := filepath.Glob(filepath.Join(other.config.Dir, "*", "*"))
			require.Empty(t, left)
		}
		return err
	}
	require.NoError(t, fetch(indexVersion, item(file, "file", "x")))
	requireProblem(t, problem.SnapshotIncompatible, fetch(indexVersion+1, item(file, "file", "x")))
	for name, stream := range map[string][]byte{
		"a path":          item(file, "../../escaped", "x"),
		"too short":       item(file, "file", ""),
		"too long":        item(file, "file", "xx"),
		"no top":          encode(file, "x"),
		"no folder":       item(itemHeader{Folder: 3, Node: 2, Mode: unix.S_IFREG, Size: 1}, "file", "x"),
		"a device":        item(itemHeader{Folder: topID, Node: 2, Mode: unix.S_IFBLK, Size: 1}, "disk", "x"),
		"more than it is": item(itemHeader{Folder: topID, Node: 2, Mode: unix.S_IFREG, Size: 1 << 60}, "file", "x"),
	} {
		t.Run(name, func(t *testing.T) { requireProblem(t, problem.SnapshotDamaged, fetch(indexVersion, stream)) })
	}

	stream := item(file, "lost", "x")
	require.NoError(t, fetch(indexVersion, stream))
	require.NoError(t, h.signer.folder.Delete(t.Context(), chunks.Name(tenant, sha256.Sum256(stream))))
	_, err := h.neighbour().open()
	requireProblem(t, problem.SnapshotDamaged, err)
}

func TestANewHostHasNoVolumes(t *testing.T) {
	listed, err := newHost(t, 100, 10).neighbour().ListVolumes(t.Context(), &agentv1.ListVolumesRequest{})
	require.NoError(t, err)
	require.Empty(t, listed.GetVolumes())
}

func TestANewerIndexIsNotTakenForDamaged(t *testing.T) {
	h := newHost(t, 100, 10)
	var err error
	h.row.StoredKey, _, err = h.config.Objects.Upload(t.Context(), chunks.State{OwnerID: h.row.GetVolumeId(), Epoch: 1, Index: []byte(`{"chunks":{},"version":2}`)})
	require.NoError(t, err)
	_, err = h.neighbour().open()
	requireProblem(t, problem.SnapshotIncompatible, err)
}
