package e2e

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestFiles(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := newSandbox(t, runtime)
		put := func(t *testing.T, query, contents string) {
			sandbox.Call(t, http.MethodPut, "/files?"+query, []byte(contents)).Expect(t, http.StatusNoContent)
		}
		get := func(t *testing.T, query string) string {
			return string(sandbox.Call(t, http.MethodGet, "/files?"+query, nil).Expect(t, http.StatusOK).Body)
		}

		t.Run("upload, describe and download", func(t *testing.T) {
			put(t, "path=new/dir/run.sh&mode=750", "#!/bin/sh\necho hello\n")
			assert.Equal(t, "hello\n", sandbox.Run(t, "new/dir/run.sh"))
			assert.Subset(t, objectOf(t, sandbox.Call(t, http.MethodGet, "/files/stat?path=~/new/dir/run.sh", nil), http.StatusOK), harness.Object{
				"name": "run.sh", "path": "/home/user/new/dir/run.sh", "type": "file", "size_bytes": 21.0, "mode": "0750", "owner": "user",
			})
			put(t, "path=empty", "")
			assert.Empty(t, get(t, "path=empty"))
		})
		t.Run("ranges", func(t *testing.T) {
			put(t, "path=digits", "0123456789")
			for asked, want := range map[string][2]string{"2-4": {"234", "2-4"}, "7-": {"789", "7-9"}, "-2": {"89", "8-9"}, "8-99": {"89", "8-9"}} {
				part := sandbox.Call(t, http.MethodGet, "/files?path=digits", nil, "Range", "bytes="+asked).Expect(t, http.StatusPartialContent)
				assert.Equal(t, want[0], string(part.Body))
				assert.Equal(t, "bytes "+want[1]+"/10", part.Header.Get("Content-Range"))
			}
			sandbox.Call(t, http.MethodGet, "/files?path=digits", nil, "Range", "bytes=10-").
				Problem(t, http.StatusRequestedRangeNotSatisfiable, "invalid_range")
		})
		t.Run("any name, page by page", func(t *testing.T) {
			names := []string{"$(x) &a=b#?%20+", "line\nbreak", "é", "\xff"}
			for _, name := range names {
				put(t, "path=odd/"+url.QueryEscape(name), name)
				assert.Equal(t, name, get(t, "path=odd/"+url.QueryEscape(name)))
			}
			first := sandbox.Call(t, http.MethodGet, "/files/list?path=odd&limit=3", nil)
			assert.Equal(t, []any{names[0], names[1], names[2]}, columnOf(t, first, "name"))
			rest := sandbox.Call(t, http.MethodGet, "/files/list?path=odd&cursor="+objectOf(t, first, http.StatusOK)["next_cursor"].(string), nil)
			assert.Equal(t, []any{"L2hvbWUvdXNlci9vZGQv/w=="}, columnOf(t, rest, "path_base64"))
		})
		t.Run("make, move and remove", func(t *testing.T) {
			made := sandbox.Call(t, http.MethodPost, "/files/mkdir", `{"path": "a/b", "mode": "0700"}`)
			assert.Subset(t, objectOf(t, made, http.StatusOK), harness.Object{"type": "directory", "mode": "0700"})
			put(t, "path=a/one", "1")
			put(t, "path=a/b/two", "2")
			move := harness.Object{"source": "a/one", "destination": "a/b/two"}
			sandbox.Call(t, http.MethodPost, "/files/move", move).Problem(t, http.StatusConflict, "already_exists")
			move["overwrite"] = true
			sandbox.Call(t, http.MethodPost, "/files/move", move).Expect(t, http.StatusOK)
			assert.Equal(t, "1", get(t, "path=a/b/two"))
			sandbox.Call(t, http.MethodDelete, "/files?path=a", nil).Problem(t, http.StatusBadRequest, "invalid_request")
			sandbox.Call(t, http.MethodDelete, "/files?path=a&recursive=true", nil).Expect(t, http.StatusNoContent)
			sandbox.Call(t, http.MethodGet, "/files/stat?path=a", nil).Problem(t, http.StatusNotFound, "file_not_found")
		})
		t.Run("permissions are the user's", func(t *testing.T) {
			sandbox.Call(t, http.MethodPut, "/files?path=/etc/mine", []byte("a")).Problem(t, http.StatusForbidden, "permission_denied")
			put(t, "path=/etc/mine&user=root&mode=600", "a")
			sandbox.Call(t, http.MethodGet, "/files?path=/etc/mine", nil).Problem(t, http.StatusForbidden, "permission_denied")
		})
		t.Run("tar out and in", func(t *testing.T) {
			sandbox.Run(t, "mkdir -p tree/sub && echo leaf > tree/sub/file && chmod 751 tree/sub/file && ln -s sub/file tree/link")
			archive := sandbox.Call(t, http.MethodGet, "/files/archive?path=tree", nil).Expect(t, http.StatusOK).Body
			sandbox.Call(t, http.MethodPut, "/files/archive?path=copy", archive).Expect(t, http.StatusNoContent)
			assert.Equal(t, "leaf\nsub/file\n751\n", sandbox.Run(t, "cat copy/link; readlink copy/link; stat -c %a copy/sub/file"))
		})
		t.Run("watch", func(t *testing.T) {
			sandbox.Run(t, "mkdir -p watched/sub")
			next := openEvents(t, sandbox, "/files/watch?path=watched&recursive=true")
			require.Equal(t, "ready", next().Type)
			sandbox.Run(t, "touch watched/sub/file && rm watched/sub/file")
			event := next()
			assert.Equal(t, streamEvent{Type: "created", Path: "/home/user/watched/sub/file"}, event)
			for event.Type != "deleted" {
				event = next()
				require.Equal(t, "/home/user/watched/sub/file", event.Path)
			}
		})
		t.Run("a broken upload leaves the old file", func(t *testing.T) {
			put(t, "path=atomic/file", "old")
			broken := io.MultiReader(bytes.NewReader(make([]byte, 8<<20)), iotest.ErrReader(io.ErrUnexpectedEOF))
			_, err := sandbox.Client.Do(t.Context(), http.MethodPut, sandbox.Path("/files?path=atomic/file"), broken)
			require.Error(t, err)
			harness.Eventually(t, func() error {
				if left := sandbox.Run(t, "ls -A atomic"); left != "file\n" {
					return fmt.Errorf("the directory holds %q", left)
				}
				return nil
			})
			assert.Equal(t, "old", get(t, "path=atomic/file"))
		})
	})
}

func TestGibibyteGoesThroughWithoutBeingHeld(t *testing.T) {
	const size, allowanceKiB = 1 << 30, 64 << 10
	stack, sandbox := harness.Shared(t), newSandbox(t, "gvisor")
	for _, service := range []harness.Service{harness.Gateway, harness.Scheduler, harness.Agent} {
		pid, err := stack.PID(service)
		require.NoError(t, err)
		const resetPeak = "5"
		require.NoError(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte(resetPeak), 0))
		before, err := harness.Kilobytes(pid, "status", "VmHWM")
		require.NoError(t, err)
		defer func() {
			peak, err := harness.Kilobytes(pid, "status", "VmHWM")
			require.NoError(t, err)
			t.Logf("the %s's peak memory rose by %d KiB", service, peak-before)
			assert.Less(t, peak-before, int64(allowanceKiB), service)
		}()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	defer cancel()

	sent, received := crc32.NewIEEE(), crc32.NewIEEE()
	contents := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent)
	upload, err := stack.Open(ctx, http.MethodPut, sandbox.Path("/files?path=large"), contents)
	require.NoError(t, err)
	defer upload.Body.Close()
	require.Equal(t, http.StatusNoContent, upload.StatusCode)

	download, err := stack.Open(ctx, http.MethodGet, sandbox.Path("/files?path=large"), nil)
	require.NoError(t, err)
	defer download.Body.Close()
	length, err := io.Copy(received, download.Body)
	require.NoError(t, err)
	assert.EqualValues(t, size, length)
	assert.Equal(t, sent.Sum32(), received.Sum32())
}

func TestDownloadCutByADeleteIsSeenToFail(t *testing.T) {
	sandbox := newSandbox(t, "gvisor")
	sandbox.Run(t, "mkdir dir && truncate -s 1G dir/large")
	response, err := sandbox.Client.Open(t.Context(), http.MethodGet, sandbox.Path("/files/archive?path=dir"), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	sandbox.Delete(t)
	_, err = io.Copy(io.Discard, response.Body)
	assert.Error(t, err)
}
