package volume

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/problem"
	link "github.com/glovebox/glovebox/services/internal/volumelink"
)

func TestMessagesHaveTheKernelsSizes(t *testing.T) {
	for size, messages := range map[int][]any{
		8: {mkDirIn{}, openIn{}, writeOut{}}, 24: {dirent{}}, 32: {fAllocateIn{}}, 40: {link.RequestHeader{}, transferIn{}},
		16: {link.Prefix{}, link.ReplyHeader{}, mkNodIn{}, createIn{}, openOut{}, rename2In{}},
		64: {initOut{}}, 80: {statFSOut{}}, 88: {attr{}, setAttrIn{}}, 104: {attrOut{}}, 128: {entryOut{}},
	} {
		for _, message := range messages {
			require.Equal(t, size, binary.Size(message), "%T", message)
		}
	}
}

func TestAGuestReachesNothingOfTheHost(t *testing.T) {
	h := newHost(t, 1<<20, 100)
	g, outside := h.guest(), t.TempDir()
	secret := filepath.Join(outside, "secret")
	require.NoError(t, os.WriteFile(secret, []byte("secret"), 0o600))
	file := g.create(topID, "file")

	for _, name := range []string{"", ".", "..", "../../record.json", "a/b", secret} {
		g.expect(unix.EINVAL, link.Lookup, topID, name)
		g.expect(unix.EINVAL, link.Create, topID, createIn{}, name)
		g.expect(unix.EINVAL, link.Unlink, topID, name)
		g.expect(unix.EINVAL, link.Link, topID, nodeIn{file}, name)
		g.expect(unix.EINVAL, link.Rename, topID, nodeIn{topID}, "file", name)
	}
	g.expect(unix.ENAMETOOLONG, link.MkDir, topID, mkDirIn{}, strings.Repeat("n", 256))

	way := g.entry(link.Symlink, topID, "way", outside)
	g.expect(unix.ENOTDIR, link.Lookup, way, "secret")
	g.expect(unix.ENOTDIR, link.Create, way, createIn{}, "new")
	g.expect(unix.ENOTDIR, link.ReadDir, way, transferIn{Size: 4096})
	g.write(unix.EINVAL, way, 0, "x")
	require.Equal(t, outside, g.read(way))
	_, err := h.get("way/secret")
	requireProblem(t, problem.InvalidRequest, err)

	for _, kind := range []uint32{unix.S_IFBLK, unix.S_IFCHR, unix.S_IFMT} {
		g.expect(unix.EPERM, link.MkNod, topID, mkNodIn{Mode: kind | 0o666}, "device")
	}
	g.entry(link.MkNod, topID, mkNodIn{Mode: unix.S_IFIFO | 0o666}, "pipe")
	g.expect(0, link.SetAttr, file, setAttrIn{Valid: setMode | setUID, Mode: unix.S_IFBLK | 0o6777, UID: 0})
	var described attrOut
	_, err = binary.Decode(g.expect(0, link.GetAttr, file), binary.LittleEndian, &described)
	require.NoError(t, err)
	require.Equal(t, []uint32{unix.S_IFREG | 0o6777, 0, 6}, []uint32{described.Attr.Mode, described.Attr.UID, described.Attr.GID})
	require.NoError(t, filepath.WalkDir(filepath.Join(h.config.Dir, h.row.GetVolumeId()), func(path string, found fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := found.Info()
		require.Contains(t, []fs.FileMode{0o600, fs.ModeDir | 0o700, fs.ModeSymlink | 0o777}, info.Mode(), path)
		return err
	}))
}

func TestAGuestCannotTieTheTreeInAKnot(t *testing.T) {
	h := newHost(t, 1<<20, 100)
	g := h.guest()
	outer := g.mkdir(topID, "outer")
	inner, file := g.mkdir(outer, "inner"), g.create(topID, "file")
	g.expect(unix.EINVAL, link.Rename, topID, nodeIn{inner}, "outer", "loop")
	g.expect(unix.EPERM, link.Link, inner, nodeIn{outer}, "loop")
	g.expect(unix.ENOTDIR, link.Rename, topID, nodeIn{file}, "outer", "below")
	g.expect(unix.ENOTEMPTY, link.Rename, outer, nodeIn{topID}, "inner", "outer")
	g.expect(unix.EISDIR, link.Rename, topID, nodeIn{outer}, "file", "inner")
	g.expect(unix.EISDIR, link.Unlink, topID, "outer")
	g.expect(unix.EEXIST, link.Rename2, topID, rename2In{Folder: outer, Flags: unix.RENAME_NOREPLACE}, "file", "inner")
	g.expect(0, link.RmDir, outer, "inner")
	g.expect(unix.ENOENT, link.Rename, topID, nodeIn{inner}, "file", "lost")
	g.expect(unix.ENOENT, link.MkDir, inner, mkDirIn{}, "lost")
	require.Equal(t, usage{0, 2}, h.used())
}

func TestABrokenMessageEndsTheConnection(t *testing.T) {
	h := newHost(t, 1<<20, 100)
	for _, greeting := range [][]any{
		{link.Hello{Holds: math.MaxUint32}},
		{link.Hello{}, link.Prefix{}, link.RequestHeader{Length: math.MaxUint32}},
		{link.Hello{}, link.Prefix{}, link.RequestHeader{Length: 4}},
	} {
		require.ErrorIs(t, <-h.connect(false, greeting...).ended, link.ErrMalformed)
	}
	g := h.guest()
	file := g.create(topID, "file")
	g.expect(unix.EINVAL, link.Read, file, transferIn{Size: link.MaxDataBytes + 1})
	g.expect(unix.EINVAL, link.ReadDir, topID, transferIn{Size: math.MaxUint32})
	g.expect(unix.EINVAL, link.Write, file, transferIn{Size: 100}, "short")
	g.expect(unix.ESTALE, link.GetAttr, 12345)
}

func TestAReadOnlyMountChangesNothing(t *testing.T) {
	h := newHost(t, 1<<20, 100)
	h.write("file", "kept")
	key := h.save(false).GetStoredKey()
	g := h.connect(true, link.Hello{})
	file := g.entry(link.Lookup, topID, "file")
	for _, operation := range []link.Operation{
		link.SetAttr, link.Symlink, link.MkNod, link.MkDir, link.Unlink, link.RmDir, link.Rename, link.Rename2, link.Link, link.Write, link.Create, link.FAllocate,
	} {
		g.expect(unix.EROFS, operation, file)
	}
	g.expect(unix.EROFS, link.Open, file, openIn{Flags: unix.O_RDWR})
	require.Equal(t, "kept", g.read(file))
	require.Equal(t, key, h.status().GetStoredKey())
}

func TestLimitsHoldWhateverIsAsked(t *testing.T) {
	h := newHost(t, 100, 3)
	g := h.guest()
	file := g.create(topID, "file")
	g.write(0, file, 90, "0123456789")
	g.write(unix.ENOSPC, file, 100, "x")
	g.write(unix.EFBIG, file, math.MaxInt64, "x")
	g.write(unix.EFBIG, file, -1, "x")
	g.expect(unix.ENOSPC, link.SetAttr, file, setAttrIn{Valid: setSize, Size: math.MaxInt64})
	g.expect(unix.EFBIG, link.SetAttr, file, setAttrIn{Valid: setSize, Size: -1})
	g.expect(unix.EFBIG, link.FAllocate, file, fAllocateIn{Offset: math.MaxInt64, Length: 2})
	g.expect(unix.ENOSPC, link.Symlink, topID, "link", "target")
	g.entry(link.Link, topID, nodeIn{file}, "second")
	g.mkdir(topID, "third")
	g.expect(unix.ENOSPC, link.Link, topID, nodeIn{file}, "fourth")

	// A file that is removed but open still counts.
	g.expect(0, link.Unlink, topID, "file")
	g.expect(0, link.Unlink, topID, "second")
	next := g.create(topID, "next")
	g.write(unix.ENOSPC, next, 0, "x")
	require.Len(t, g.read(file), 100)
	g.expect(0, link.Release, file)
	require.Equal(t, usage{0, 2}, h.used())
	g.write(0, next, 99, "x")
	g.expect(unix.ESTALE, link.GetAttr, file)

	h.config.ReserveBytes = math.MaxInt64
	g.write(unix.ENOSPC, next, 0, "x")
}

func TestARepeatedRequestHappensOnce(t *testing.T) {
	h := newHost(t, 1<<20, 100)
	twice := func(operation link.Operation, node uint64, parts ...any) (id uint64) {
		g := h.guest()
		first := g.expect(0, operation, node, parts...)
		h.restart(g.leave)
		next := h.guest()
		next.last = g.last
		second, errno := next.repeat()
		require.Zero(t, errno, "operation %d", operation)
		if len(first) >= 8 {
			require.Equal(t, first[:8], second[:8])
			id = binary.LittleEndian.Uint64(first)
		}
		return id
	}
	folder := twice(link.MkDir, topID, mkDirIn{}, "folder")
	file := twice(link.Create, folder, createIn{Flags: unix.O_EXCL}, "file")
	twice(link.Write, file, transferIn{Size: 4, Flags: unix.O_APPEND}, []byte("once"))
	twice(link.Link, folder, nodeIn{file}, "other")
	twice(link.Rename, folder, nodeIn{topID}, "file", "moved")
	twice(link.Unlink, folder, "other")
	twice(link.RmDir, topID, "folder")
	h.requireFile("moved", "once")
	require.Equal(t, usage{4, 1}, h.used())
}

func TestTwoWhoCreateOneFileShareIt(t *testing.T) {
	g := newHost(t, 1<<20, 100).guest()
	file := g.create(topID, "file")
	g.write(0, file, 0, "first")
	require.Equal(t, file, g.entry(link.Create, topID, createIn{Flags: unix.O_WRONLY | unix.O_APPEND}, "file"))
	require.Equal(t, "first", g.read(file))
	g.expect(unix.EEXIST, link.Create, topID, createIn{Flags: unix.O_EXCL}, "file")
	g.expect(0, link.SetAttr, file, setAttrIn{Valid: setUID, UID: 0})
	g.expect(unix.EACCES, link.Create, topID, createIn{Flags: unix.O_WRONLY | unix.O_TRUNC}, "file")
}

func TestALongListingHasEachNameOnce(t *testing.T) {
	h := newHost(t, 1<<20, 1<<20)
	g := h.guest()
	file, want := g.create(topID, "file"), map[string]int{".": 1, "..": 1, "file": 1}
	nodes := filepath.Join(h.config.Dir, h.row.GetVolumeId(), nodesDir, nodeName(topID))
	for i := range 2*listingWindow + 100 {
		want[fmt.Sprint(i)] = 1
		require.NoError(t, os.Link(filepath.Join(nodes, "file"), filepath.Join(nodes, fmt.Sprint(i))))
	}
	found := map[string]int{}
	for offset, pages := int64(0), 0; ; pages++ {
		if pages == 3 {
			g = h.guest()
		}
		page := g.expect(0, link.ReadDir, topID, transferIn{Offset: offset, Size: 4096})
		if len(page) == 0 {
			break
		}
		for len(page) > 0 {
			var next dirent
			_, err := binary.Decode(page, binary.LittleEndian, &next)
			require.NoError(t, err)
			require.Contains(t, []uint64{topID, file}, next.Node)
			found[string(page[direntBaseSize:][:next.NameBytes])]++
			offset, page = next.Next, page[direntBaseSize+(next.NameBytes+7)&^7:]
		}
	}
	require.Equal(t, want, found)
}

// Half of the requests are sound, and the rest are cut short or have a byte changed.
func TestAnyRequestsLeaveASoundVolume(t *testing.T) {
	h := newHost(t, 4000, 30)
	g, random, known := h.guest(), rand.New(rand.NewPCG(1, 2)), []uint64{topID}
	anyNode := func() uint64 { return known[max(0, len(known)-random.IntN(40)-1)*min(1, random.IntN(4))] }
	anyName := func() string { return string(rune('a' + random.IntN(6))) }
	for range 6000 {
		size := random.IntN(600)
		requests := map[link.Operation][]any{
			link.Lookup: {anyName()}, link.Unlink: {anyName()}, link.RmDir: {anyName()}, link.Symlink: {anyName(), anyName()},
			link.MkDir: {mkDirIn{}, anyName()}, link.Create: {createIn{Flags: unix.O_TRUNC}, anyName()}, link.Link: {nodeIn{anyNode()}, anyName()},
			link.Rename: {nodeIn{anyNode()}, anyName(), anyName()}, link.MkNod: {mkNodIn{Mode: random.Uint32()}, anyName()},
			link.Write:   {transferIn{Offset: int64(size), Size: uint32(size), Flags: random.Uint32()}, make([]byte, size)},
			link.SetAttr: {setAttrIn{Valid: random.Uint32(), Size: int64(size), Mode: random.Uint32()}}, link.FAllocate: {fAllocateIn{Length: int64(size)}},
			link.Read: {transferIn{Size: 100}}, link.ReadDir: {transferIn{Size: 100}}, link.Open: {openIn{}},
		}
		operation := link.Operation(random.IntN(int(link.Rename2) + 2))
		if operation == link.FSync || operation == link.FSyncDir {
			continue // They only take time.
		}
		body := encode(requests[operation]...)
		if flaw := random.IntN(4); flaw == 0 {
			body = body[:random.IntN(len(body)+1)]
		} else if flaw == 1 && len(body) > 0 {
			body[random.IntN(len(body))] = byte(random.Uint32())
		}
		reply, errno := g.call(operation, anyNode(), body)
		require.NotEqual(t, unix.EIO, errno, "operation %d", operation)
		if len(reply) >= binary.Size(entryOut{}) && operation != link.ReadDir && operation != link.Read {
			known = append(known, binary.LittleEndian.Uint64(reply))
		}
	}
	g.leave()
	h.find(h.row.GetVolumeId()).holds = nil
	before, tree := h.used(), h.tree()
	require.Greater(t, len(tree), 10)
	require.EqualValues(t, len(tree), before.Entries)
	require.True(t, before.Bytes <= 4000 && before.Entries <= 30, before)
	h.restart(func() {})
	require.Equal(t, before, h.used())
	h.save(true)
	other := h.moved()
	require.Equal(t, before, other.used())
	require.Equal(t, tree, other.tree())
}
