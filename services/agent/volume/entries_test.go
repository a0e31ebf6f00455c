package volume

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	link "github.com/glovebox/glovebox/services/internal/volumelink"
)

func (h *host) ownership(path string) []uint32 {
	found, err := h.StatEntry(h.t.Context(), &agentv1.StatEntryRequest{At: h.at(path)})
	require.NoError(h.t, err)
	return []uint32{found.GetUid(), found.GetGid(), found.GetMode()}
}

// readerFunc lets a test act in the middle of an upload.
type readerFunc func() error

func (f readerFunc) Read([]byte) (int, error) { return 0, f() }

func TestAnUploadReplacesAFileWholeOrNotAtAll(t *testing.T) {
	h := newHost(t, 100, 10)
	require.NoError(t, h.put("a/file", "uid=7&gid=8&mode=600", "old"))
	require.Equal(t, []uint32{7, 8, 0o755}, h.ownership("a"))
	requireProblem(t, problem.AlreadyExists, h.put("a/file", "exclusive=true", "new"))
	requireProblem(t, problem.DiskFull, h.put("a/file", "", strings.Repeat("x", 98)))
	for path, options := range map[string]string{"a": "", "/": "", "a/file/below": "", "../b": "", "b\x00": "", "b": "mode=9", "c": "mode=17777", "d": "uid=-1"} {
		requireProblem(t, problem.InvalidRequest, h.put(path, options, "new"))
	}
	cut := io.MultiReader(strings.NewReader("half"), readerFunc(func() error {
		h.requireFile("a/file", "old")
		_, err := h.trySave(true)
		requireProblem(t, problem.WrongState, err)
		return io.ErrUnexpectedEOF
	}))
	_, err := h.send(h.request(http.MethodPut, "a/file", "", cut))
	requireProblem(t, problem.Interrupted, err)
	h.requireFile("a/file", "old")
	require.Equal(t, usage{3, 2}, h.used())

	_, err = h.send(h.request(http.MethodPut, "a/file", "gid=9", iotest.OneByteReader(strings.NewReader("newer"))))
	require.NoError(t, err)
	h.requireFile("/a//./file", "newer")
	require.Equal(t, []uint32{7, 9, 0o600}, h.ownership("a/file"))
	require.Equal(t, usage{5, 2}, h.used())
}

func TestADownloadHonoursARangeAndLinksWithinTheVolume(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("a/file", "0123456789")
	ranged := func(path, header string) (string, error) {
		request := h.request(http.MethodGet, path, "", nil)
		request.Header.Set("Range", header)
		return h.send(request)
	}
	found, err := ranged("a/file", "bytes=2-4")
	require.NoError(t, err)
	require.Equal(t, "234", found)
	for _, header := range []string{"bytes=10-", "bytes=0-1,3-4", "lines=1", "bytes=-0"} {
		_, err = ranged("a/file", header)
		requireProblem(t, problem.InvalidRange, err)
	}
	h.write("empty", "")
	for _, header := range []string{"bytes=-5", "bytes=0-", "bytes=3-4"} {
		_, err = ranged("empty", header)
		requireProblem(t, problem.InvalidRange, err)
	}
	g := h.guest()
	for name, target := range map[string]string{"within": "a/../a/file", "out": "../record.json", "loop": "loop", "absolute": "/a/file"} {
		g.entry(link.Symlink, topID, name, target)
	}
	h.requireFile("within", "0123456789")
	for _, path := range []string{"out", "loop", "absolute", "a"} {
		_, err = h.get(path)
		requireProblem(t, problem.InvalidRequest, err)
	}
	_, err = h.get("missing")
	requireProblem(t, problem.FileNotFound, err)
	h.row.Epoch++
	_, err = h.get("a/file")
	requireProblem(t, problem.StaleEpoch, err)
}

func TestEntriesAreListedInPages(t *testing.T) {
	h := newHost(t, 100, 20)
	for _, path := range []string{"t/a/b/c", "t/a/d", "t/a-e", "t/f/g"} {
		h.write(path, "")
	}
	for depth, want := range map[uint32]string{0: "a a-e f", 2: "a a/b a/d a-e f f/g", 9: "a a/b a/b/c a/d a-e f f/g"} {
		for _, limit := range []uint32{0, 1, 2} {
			var found []string
			for request, more := (&agentv1.ListEntriesRequest{At: h.at("t"), Depth: depth, Limit: limit}), true; more; {
				page, err := h.ListEntries(t.Context(), request)
				require.NoError(t, err)
				for _, each := range page.GetEntries() {
					request.After = each.GetPath()[len("/t/"):]
					found = append(found, string(request.GetAfter()))
				}
				more = page.GetMore()
			}
			require.Equal(t, want, strings.Join(found, " "))
		}
	}
	_, err := h.ListEntries(t.Context(), &agentv1.ListEntriesRequest{At: h.at("t/a-e")})
	requireProblem(t, problem.InvalidRequest, err)
}

func TestEntriesAreMadeChangedMovedAndRemoved(t *testing.T) {
	h := newHost(t, 100, 20)
	mkdir := func(path string, parents bool) error {
		_, err := h.MakeFolder(t.Context(), &agentv1.MakeFolderRequest{At: h.at(path), Parents: parents})
		return err
	}
	move := func(from, to string, overwrite bool) error {
		_, err := h.MoveEntry(t.Context(), &agentv1.MoveEntryRequest{At: h.at(from), Destination: []byte(to), Overwrite: overwrite})
		return err
	}
	remove := func(path string, recursive bool) error {
		_, err := h.RemoveEntry(t.Context(), &agentv1.RemoveEntryRequest{At: h.at(path), Recursive: recursive})
		return err
	}
	requireProblem(t, problem.FileNotFound, mkdir("a/b", false))
	require.NoError(t, errors.Join(mkdir("a/b", true), mkdir("a/b", true), mkdir("/", true)))
	requireProblem(t, problem.AlreadyExists, mkdir("a/b", false))
	_, err := h.ChangeEntry(t.Context(), &agentv1.ChangeEntryRequest{At: h.at("a"), Ownership: &agentv1.Ownership{Uid: new(uint32(0)), Mode: new(uint32(0o1777))}})
	require.NoError(t, err)
	require.Equal(t, []uint32{0, defaultOwner, 0o1777}, h.ownership("a"))

	h.write("one", "1")
	h.write("a/b/two", "2")
	requireProblem(t, problem.AlreadyExists, move("one", "a/b/two", false))
	requireProblem(t, problem.FileNotFound, move("none", "c", false))
	requireProblem(t, problem.InvalidRequest, move("a", "a/new/c", false))
	require.NoError(t, errors.Join(move("one", "a/b/two", true), move("a", "c/d", false)))
	h.requireFile("c/d/b/two", "1")

	requireProblem(t, problem.InvalidRequest, remove("c", false))
	requireProblem(t, problem.InvalidRequest, remove("/", true))
	require.NoError(t, remove("c", true))
	requireProblem(t, problem.FileNotFound, remove("c", true))
	require.Equal(t, usage{}, h.used())
}
