package volume

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// bareVolume has no record, and waits for no disk.
func bareVolume(t *testing.T, around string) *volume {
	dir := filepath.Join(around, "volume")
	require.NoError(t, errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, nodesDir), 0o700)))
	opened, err := openNodes(filepath.Join(dir, nodesDir))
	require.NoError(t, err)
	v := &volume{
		store: &Store{}, dir: dir, nodes: opened, record: record{Limit: usage{4000, 8}},
		holds: map[holder]map[uint64]uint64{}, removed: map[uint64]removal{},
	}
	t.Cleanup(func() {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.close(errGone)
		left, err := filepath.Glob(filepath.Join(around, "*"))
		require.NoError(t, err)
		require.Equal(t, []string{dir}, left)
		left, err = filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		require.Len(t, left, 1)
	})
	return v
}

// streamOf returns what a save would store.
func streamOf(t *testing.T, v *volume) (saved []byte, used usage) {
	now, err := v.capture("")
	require.NoError(t, err)
	for _, p := range now.parts {
		data, err := v.chunk(now, 0, p)
		require.NoError(t, err)
		saved = append(saved, data...)
	}
	return saved, now.used
}

// requireSound requires that a check finds what has been counted, and that a save gives what a fetch takes.
func requireSound(t *testing.T, v *volume, elsewhere string) {
	require.NoError(t, v.alone(func() error {
		clear(v.holds)
		v.sweep(true)
		counted := v.used
		v.used = usage{}
		_, err := v.nodes.Seek(0, io.SeekStart)
		require.NoError(t, err)
		err = v.check()
		require.Equal(t, counted, v.used)
		return err
	}))
	saved, used := streamOf(t, v)
	require.Equal(t, v.used, used)
	other := bareVolume(t, elsewhere)
	require.NoError(t, unpack(bufio.NewReader(bytes.NewReader(saved)), other.nodes, used))
	require.NoError(t, other.alone(other.check))
	again, _ := streamOf(t, other)
	require.Equal(t, saved, again)
}

// FuzzRequests serves a whole connection.
func FuzzRequests(f *testing.F) {
	request := func(token uint64, operation volumelink.Operation, node uint64, parts ...any) []byte {
		body := encode(parts...)
		header := volumelink.RequestHeader{Length: uint32(volumelink.RequestHeaderBytes + len(body)), Operation: operation, Node: node}
		return encode(volumelink.Prefix{Token: token << 12}, header, body)
	}
	folder, file := newID(1<<12), newID(2<<12)
	made := slices.Concat(encode(volumelink.Hello{Holds: 1}, volumelink.Hold{Node: file, Count: 1}),
		request(1, volumelink.MkDir, topID, mkDirIn{}, "d"), request(2, volumelink.Create, folder, createIn{}, "f"))
	var seeds [][]byte
	for _, requests := range [][][]byte{
		{request(3, volumelink.Write, file, transferIn{Offset: 9, Size: 2}, "x"), request(4, volumelink.Read, file, transferIn{Size: 99})},
		{request(3, volumelink.Link, topID, nodeIn{file}, "l"), request(4, volumelink.Rename, topID, nodeIn{folder}, "l", "../../../f")},
		{request(3, volumelink.Unlink, folder, "f"), request(4, volumelink.RmDir, topID, "d"), request(2, volumelink.Symlink, topID, "s", "..")},
		{request(3, volumelink.SetAttr, file, setAttrIn{Valid: 0xff, Size: 3999}), request(4, volumelink.FAllocate, file, fAllocateIn{Length: 4001})},
		{request(3, volumelink.MkNod, folder, mkNodIn{Mode: unix.S_IFIFO}, "p"), request(4, volumelink.ReadDir, folder, transferIn{Size: 99})},
	} {
		seeds = append(seeds, slices.Concat(made, slices.Concat(requests...)))
	}
	fuzzseed.Add(f, seeds...)
	here, there := f.TempDir(), f.TempDir()
	f.Fuzz(func(t *testing.T, sent []byte) {
		v := bareVolume(t, here)
		top, err := v.nodes.make(topID, attributes{Mode: unix.S_IFDIR, Links: 1, Parent: topID})
		require.NoError(t, err)
		top.close()
		var replies bytes.Buffer
		m := &Mount{volume: v, share: &share{turn: make(chan struct{}, 1)}}
		require.Error(t, m.Serve(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(sent), &replies}))
		for replies.Len() > 0 {
			length := int(binary.LittleEndian.Uint32(replies.Bytes()))
			require.True(t, slices.IsSorted([]int{volumelink.ReplyHeaderBytes, length, min(replies.Len(), volumelink.MaxMessageBytes)}))
			replies.Next(length)
		}
		requireSound(t, v, there)
		require.True(t, v.used.Bytes <= v.record.Limit.Bytes && v.used.Entries <= v.record.Limit.Entries, "%+v", v.used)
	})
}

// FuzzStream fetches what another host claims to be 4 entries with 5 bytes.
func FuzzStream(f *testing.F) {
	item := func(header itemHeader, name, contents string) []byte {
		header.NameBytes, header.Size = uint8(len(name)), int64(len(contents))
		return encode(header, []byte(name+contents))
	}
	start := slices.Concat(item(itemHeader{Node: topID, Mode: unix.S_IFDIR}, "", ""),
		item(itemHeader{Folder: topID, Node: 2, Mode: unix.S_IFDIR}, "d", ""),
		item(itemHeader{Folder: 2, Node: 3, Mode: unix.S_IFREG}, "f", "abc"),
		item(itemHeader{Folder: 2, Node: 4, Mode: unix.S_IFLNK}, "s", ".."))
	var seeds [][]byte
	for _, last := range []itemHeader{
		{Folder: topID, Node: 3, Mode: unix.S_IFREG, Again: true},
		{Folder: 2, Node: 2, Mode: unix.S_IFDIR, Again: true},
		{Folder: topID, Node: 2, Mode: unix.S_IFREG, Again: true},
		{Folder: topID, Node: 3, Mode: unix.S_IFDIR, Again: true},
		{Folder: 5, Node: 5, Mode: unix.S_IFDIR},
	} {
		seeds = append(seeds, slices.Concat(start, item(last, "a", "")))
	}
	fuzzseed.Add(f, seeds...)
	here, there := f.TempDir(), f.TempDir()
	f.Fuzz(func(t *testing.T, stored []byte) {
		v, claimed := bareVolume(t, here), usage{Bytes: 5, Entries: 4}
		if err := unpack(bufio.NewReader(bytes.NewReader(stored)), v.nodes, claimed); err != nil {
			requireProblem(t, problem.SnapshotDamaged, err)
			return
		}
		require.NoError(t, v.alone(v.check))
		require.Equal(t, claimed, v.used)
		requireSound(t, v, there)
	})
}
