package conformance

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestLayers(t *testing.T) {
	eachAffordable(t, inTurn([]behaviour{
		{"no mark", aLayerNeedsAMark},
		{"changes", aLayerHasWhatChanged},
		{"quiet changes", aLayerHasChangesThatKeepSizeAndTime},
		{"leftovers", aLayerEndsWhatStepsLeftRunning},
		{"identity", aLayerLacksWhatTheDaemonWrote},
		{"run", aLayerHasTheFoldersOfRun},
		{"files", filesArePlacedAsCopyDoes},
		{"mounts", mountsStayOutOfLayers},
		{"reserved name", aLayerCannotHoldAWhiteoutsName},
	}))
}

func (b *box) post(t *testing.T, route string, query ...string) ([]byte, error) {
	response, err := b.send(t.Context(), http.MethodPost, route, queryOf(query), nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (b *box) runAsRoot(t *testing.T, script string) string {
	t.Helper()
	request := execRequest("set -e\n" + script)
	request.Command.User, request.Command.Cwd = "root", "/"
	result, err := b.processes.Exec(t.Context(), request)
	require.NoError(t, err)
	require.Zero(t, result.GetExit().GetCode(), "%s\n%s", script, result.GetStderr())
	return strings.TrimSpace(string(result.GetStdout()))
}

// layer takes a layer, and describes each entry in a line.
func (b *box) layer(t *testing.T) []string {
	t.Helper()
	packed, err := b.post(t, guestlink.LayerChangesPath)
	require.NoError(t, err)
	var lines []string
	for archive := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return lines
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		line := fmt.Sprintf("%s %c %o %d:%d %s%s %s", header.Name, header.Typeflag, header.Mode, header.Uid, header.Gid,
			header.Linkname, content, header.PAXRecords["SCHILY.xattr.user.note"])
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
}

func aLayerNeedsAMark(t *testing.T, b *box) {
	_, err := b.post(t, guestlink.LayerChangesPath)
	requireProblem(t, problem.InvalidRequest, err)
	b.runAsRoot(t, "mkdir -p /l/gone/deep /l/to-file/inner /l/kept; cd /l; touch gone/deep/x to-folder kept/same kept/removed")
	_, err = b.post(t, guestlink.LayerMarkPath)
	require.NoError(t, err)
	assert.Empty(t, b.layer(t))
}

func aLayerHasWhatChanged(t *testing.T, b *box) {
	b.runAsRoot(t, `cd /l; rm -r gone to-file to-folder kept/removed /etc/pip.conf
		echo file > to-file; mkdir to-folder; echo in > to-folder/new
		echo tool > a; chown 12:34 a; chmod 4751 a; ln a b; ln -s /no/where link; mkfifo pipe; touch brief; rm brief`)
	assert.Equal(t, []string{
		"etc/ 5 755 0:0", "etc/.wh.pip.conf 0 0 0:0",
		"l/ 5 755 0:0", "l/a 0 4751 12:34 tool", "l/b 1 4751 12:34 l/a", "l/.wh.gone 0 0 0:0",
		"l/kept/ 5 755 0:0", "l/kept/.wh.removed 0 0 0:0", "l/link 2 777 0:0 /no/where", "l/pipe 6 644 0:0",
		"l/to-file 0 644 0:0 file", "l/to-folder/ 5 755 0:0", "l/to-folder/new 0 644 0:0 in",
	}, b.layer(t))
}

func aLayerHasChangesThatKeepSizeAndTime(t *testing.T, b *box) {
	b.runAsRoot(t, "mkdir -p /q/folder; cd /q; for f in mapped noted rewritten same; do echo old > $f; done; touch -d 2020-01-01 *")
	b.layer(t)
	b.runAsRoot(t, `cd /q; echo new > rewritten; touch -d 2020-01-01 rewritten
		python3 -B -c 'import mmap, os
mmap.mmap(os.open("mapped", os.O_RDWR), 0)[:3] = b"new"
for name in "noted", "folder": os.setxattr(name, "user.note", b"hello")'`)
	assert.Equal(t, []string{
		"q/ 5 755 0:0", "q/folder/ 5 755 0:0 hello", "q/mapped 0 644 0:0 new", "q/noted 0 644 0:0 old hello", "q/rewritten 0 644 0:0 new",
	}, b.layer(t))
}

func aLayerEndsWhatStepsLeftRunning(t *testing.T, b *box) {
	pid := b.runAsRoot(t, "setsid sleep 9999 >/dev/null 2>&1 & echo $!")
	assert.Empty(t, b.layer(t))
	b.waitUntil(t, "! test -d /proc/"+pid)
}

func aLayerLacksWhatTheDaemonWrote(t *testing.T, b *box) {
	b.runAsRoot(t, "for f in /etc/hostname /etc/hosts /etc/machine-id /etc/resolv.conf /run/pid /dev/shm/x; do echo >> $f; done")
	assert.Empty(t, b.layer(t))
}

func aLayerHasTheFoldersOfRun(t *testing.T, b *box) {
	b.runAsRoot(t, "mkdir -m 750 /var/run/server; chown 5:6 /run/server; touch /run/server/pid")
	assert.Equal(t, []string{"run/ 5 755 0:0", "run/server/ 5 750 5:6"}, b.layer(t))
}

// tarOf takes names, of which one that ends in a slash is a folder's. A file holds its name.
func tarOf(t *testing.T, names ...string) io.Reader {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range names {
		header := &tar.Header{Name: name, Mode: 0o750, Uid: 7, Gid: 8, ModTime: time.Unix(1e9, 0)}
		if !strings.HasSuffix(name, "/") {
			header.Size, header.Mode = int64(len(name)), 0o4711
		}
		require.NoError(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, name[:header.Size])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return &packed
}

func filesArePlacedAsCopyDoes(t *testing.T, b *box) {
	b.runAsRoot(t, "mkdir -p /c/real; ln -s real /c/link; ln -s /c/real/through /c/dangling")
	b.layer(t)
	place := func(path string, as guestlink.Destination, owner string, names ...string) error {
		return b.put(t.Context(), guestlink.LayerFilesPath, tarOf(t, names...), "path", path, "as", string(as), "owner", owner)
	}
	require.NoError(t, place("/c/new/deep", guestlink.Folder, "user", "f"))
	require.NoError(t, place("/c", guestlink.Folder, "", "link/", "link/g"))
	require.NoError(t, place("/c/renamed", guestlink.FolderOrFile, "", "h"))
	require.NoError(t, place("/c/link", guestlink.FolderOrFile, "1:2", "i"))
	require.NoError(t, place("/c/dangling", guestlink.FolderOrFile, "", "j"))

	requireProblem(t, problem.InvalidRequest, place("/c/missing", guestlink.ExistingFolder, "", "a", "b"))
	requireProblem(t, problem.InvalidRequest, place("/c", guestlink.Folder, "", "real"))
	requireProblem(t, problem.InvalidRequest, place("/c", guestlink.Folder, "", "renamed/"))
	requireProblem(t, problem.InvalidRequest, place("/c", guestlink.Folder, "", "../outside"))
	requireProblem(t, problem.InvalidRequest, place("/c", guestlink.Folder, "no-such-user", "a"))
	requireProblem(t, problem.InvalidRequest, place("/var/run", guestlink.Folder, "", "a"))
	assert.Equal(t, []string{
		"c/ 5 755 0:0", "c/new/ 5 755 1000:1000", "c/new/deep/ 5 755 1000:1000", "c/new/deep/f 0 4711 1000:1000 f",
		"c/real/ 5 755 0:0", "c/real/g 0 4711 7:8 link/g", "c/real/i 0 4711 1:2 i", "c/real/through 0 4711 7:8 j",
		"c/renamed 0 4711 7:8 h",
	}, b.layer(t))
}

func mountsStayOutOfLayers(t *testing.T, b *box) {
	b.runAsRoot(t, "mkdir -p /m/covered; echo under > /m/covered/old")
	b.layer(t)
	const source = guestlink.ScratchDir + "/source"
	require.NoError(t, b.put(t.Context(), guestlink.LayerFilesPath, tarOf(t, "f"), "path", source, "as", string(guestlink.Folder)))
	for _, query := range [][]string{
		{"source", source, "path", "/m/covered"},
		{"source", source + "/f", "path", "/m/made/file", "read_only", "true"},
	} {
		_, err := b.post(t, guestlink.LayerMountPath, query...)
		require.NoError(t, err)
	}
	b.runAsRoot(t, "cd /m; touch covered/new; ls covered > seen; cat made/file >> seen; if echo > made/file; then exit 1; fi")
	assert.Equal(t, []string{"m/ 5 755 0:0", "m/seen 0 644 0:0 f new f"}, b.layer(t))
	assert.Equal(t, "under", b.runAsRoot(t, "cat /m/covered/*"))
}

func aLayerCannotHoldAWhiteoutsName(t *testing.T, b *box) {
	b.runAsRoot(t, "touch /.wh.etc")
	_, err := b.post(t, guestlink.LayerChangesPath)
	requireProblem(t, problem.InvalidRequest, err)
	assert.ErrorContains(t, err, "/.wh.etc")
}
