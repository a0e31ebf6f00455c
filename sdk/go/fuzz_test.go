package glovebox

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

// FuzzBrokenStream breaks each connection after as many bytes as the next of cuts says. Nothing is lost or repeated.
func FuzzBrokenStream(f *testing.F) {
	f.Add([]byte("one\ntwo\r\n\xff"), []byte{})
	f.Add([]byte("a longer output, in several events"), []byte{0, 1, 50, 51, 52, 53, 54, 55, 56, 120, 255})
	f.Add([]byte{}, []byte{10, 40, 41, 42})
	f.Fuzz(func(t *testing.T, output, cuts []byte) {
		// More breaks in a row would use up the stream's patience.
		cuts = cuts[:min(len(cuts), 30)]
		var lines []string
		for data := range slices.Chunk(output, 5) {
			lines = append(lines, fmt.Sprintf(`{"type":"stdout","cursor":"%d","data":%q}`+"\n", len(lines)+1, base64.StdEncoding.EncodeToString(data)))
		}
		lines = append(lines, `{"type":"exit","exit":{"exit_code":3}}`+"\n")
		synctest.Test(t, func(t *testing.T) {
			var client *Client
			var server *script
			client, server = scripted(t, func() (*http.Response, error) {
				tries := len(server.requests) - 1
				from, _ := strconv.Atoi(server.requests[tries].URL.Query().Get("cursor"))
				var body io.Reader = strings.NewReader(strings.Join(lines[from:], ""))
				if tries < len(cuts) {
					end := []error{io.EOF, io.ErrUnexpectedEOF}[tries%2]
					body = io.MultiReader(io.LimitReader(body, int64(cuts[tries])), iotest.ErrReader(end))
				}
				return replyFrom(200, func() io.ReadCloser { return io.NopCloser(body) })()
			})
			var got strings.Builder
			exit, err := client.Sandbox("s").Process("p").Attach(t.Context(), nil, &got, nil)
			is(t, err, nil)
			equal(t, exit.ExitCode, 3)
			equal(t, got.String(), string(output))
		})
	})
}

// FuzzEvents reads any bytes as a stream. It ends with exactly one exit or error, however the bytes are split.
func FuzzEvents(f *testing.F) {
	for _, seed := range []string{
		firstEvent + lastEvents, firstEvent + `{"type": "exit"`, interruptedCell, "\n", "null\n[]\n", `{"type": "end"}` + "\n",
		`{"type": "keepalive"}` + "\r\n" + `{"type": "lost", "lost_bytes": -1}` + "\n" + `{"type": "exit"}` + "\n",
		`{"type": "stdout", "data": "?"}` + "\n", `{"type": "error", "error": 1}` + "\n", `{"type": "acknowledge"}` + "\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(split func(io.Reader) io.Reader) string {
			client, _ := scripted(t, replyFrom(200, func() io.ReadCloser { return io.NopCloser(split(strings.NewReader(stream))) }))
			client, err := NewClient(WithURL(client.URL()), WithAPIKey("key"), WithHTTPClient(&client.API.http), WithRetries(0))
			is(t, err, nil)
			var output strings.Builder
			exit, err := client.Sandbox("s").Process("p").Attach(t.Context(), nil, &output, &output)
			equal(t, exit != nil || err != nil, true)
			equal(t, output.Len() <= len(stream), true)
			return fmt.Sprint(output.String(), exit, err)
		}
		equal(t, read(iotest.OneByteReader), read(iotest.DataErrReader))
	})
}

// FuzzExtract unpacks an entry for each line of "KIND NAME TARGET". Nothing lands or leads outside the directory.
func FuzzExtract(f *testing.F) {
	for _, seed := range []string{
		"0 ../outside\n0 a/b\n1 c a/b\n5 d", "2 d/up ..\n2 d/up/up ..\n0 d/up/up/outside", "2 a .\n2 b a/../outside\n1 c ../outside",
		"2 d/e/up ../..\n1 second d/e/up\n0 .\n2 . x", "2 l d\n5 d\n0 l/f\n0 d\n6 pipe",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entries string) {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for line := range strings.Lines(entries[:min(len(entries), 500)]) {
			if words := append(strings.Fields(line), ""); len(words) > 2 {
				// An entry that a tar cannot hold is left out.
				_ = writer.WriteHeader(&tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o6777})
			}
		}
		base, err := filepath.EvalSymlinks(t.TempDir())
		is(t, err, nil)
		dir, outside := filepath.Join(base, "into"), filepath.Join(base, "outside")
		is(t, os.WriteFile(outside, []byte("old"), 0o644), nil)
		_ = Extract(&archive, dir) // It may refuse.

		is(t, filepath.WalkDir(base, func(path string, entry fs.DirEntry, err error) error {
			is(t, err, nil)
			if path == base || path == outside {
				return nil
			}
			if target, err := filepath.EvalSymlinks(path); err == nil && target != dir && !strings.HasPrefix(target, dir+"/") {
				t.Errorf("%q leads to %q", path, target)
			}
			info, err := entry.Info()
			is(t, err, nil)
			equal(t, info.Mode()&(fs.ModeSetuid|fs.ModeDevice|fs.ModeNamedPipe), 0)
			equal(t, info.Mode().IsRegular() && info.Size() > 0, false) // Only the file outside has contents.
			return nil
		}), nil)
		kept, err := os.ReadFile(outside)
		is(t, err, nil)
		equal(t, string(kept), "old")
	})
}
