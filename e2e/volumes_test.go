package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// apiVolume is the API's object, with the client that made it.
type apiVolume struct {
	client *harness.Client

	ID, State, Storage string
	UsedBytes          int64 `json:"used_bytes"`
	Sandboxes          []string
}

func newVolume(t *testing.T, client *harness.Client, name string, sizeMiB int) *apiVolume {
	volume := &apiVolume{client: client}
	client.Call(t, http.MethodPost, "/v1/volumes", harness.Object{"name": name, "size_mib": sizeMiB}).Expect(t, http.StatusCreated).Decode(t, volume)
	return volume
}

func (v *apiVolume) call(t *testing.T, method, suffix string, body any, headers ...string) *harness.Response {
	t.Helper()
	return v.client.Call(t, method, "/v1/volumes/"+v.ID+suffix, body, headers...)
}

func (v *apiVolume) write(t *testing.T, path, data string) {
	t.Helper()
	v.call(t, http.MethodPut, "/files?path="+path, []byte(data)).Expect(t, http.StatusNoContent)
}

func (v *apiVolume) read(t *testing.T, path string) string {
	t.Helper()
	return string(v.call(t, http.MethodGet, "/files?path="+path, nil).Expect(t, http.StatusOK).Body)
}

// TestVolumesThroughTheAPI relies on no process that outlives a fork, a pause or a rollback, so it also suits Kata.
func TestVolumesThroughTheAPI(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant := harness.Shared(t).NewTenant(t)
		work, reference := newVolume(t, tenant, "work", 1), newVolume(t, tenant, "reference", 1)
		work.write(t, "log", "api ")
		reference.write(t, "docs/fact", "known")
		first := tenant.Create(t, harness.Object{"runtime": runtime, "volumes": []harness.Object{
			{"volume": "work", "path": "/mnt/work"}, {"volume": reference.ID, "path": "/srv/reference", "read_only": true},
		}})
		var shown struct{ Volumes []harness.Object }
		first.Call(t, http.MethodGet, "", nil).Decode(t, &shown)
		assert.Equal(t, []harness.Object{
			{"volume": work.ID, "name": "work", "path": "/mnt/work", "read_only": false},
			{"volume": reference.ID, "name": "reference", "path": "/srv/reference", "read_only": true},
		}, shown.Volumes)
		assert.Equal(t, "known", first.Run(t, "printf 'first ' >>/mnt/work/log && ! touch /srv/reference/new && cat /srv/reference/docs/fact"))
		assert.Equal(t, "api first ", work.read(t, "log"))

		first.Call(t, http.MethodPost, "/exec", harness.Object{"command": "rm /mnt/work/log", "dry_run": true}).
			Problem(t, http.StatusUnprocessableEntity, "unsatisfiable")

		const fill = "head -c 2M /dev/zero >/mnt/work/large"
		assert.Contains(t, first.Exec(t, harness.Object{"command": fill}).Stderr, "No space left")
		work.call(t, http.MethodPatch, "", harness.Object{"size_mib": 4}).Expect(t, http.StatusOK)
		first.Run(t, fill)
		work.call(t, http.MethodPatch, "", harness.Object{"size_mib": 1}).Problem(t, http.StatusConflict, "wrong_state")
		assert.EqualValues(t, 5, quotaUse(t, tenant)["storage_mib"])

		child := first.Fork(t, 1)[0]
		child.Run(t, "printf 'child ' >>/mnt/work/log && ! touch /srv/reference/new")
		child.Delete(t)
		want := "api first child "
		if harness.InDepth(runtime) {
			var snapshot harness.Snapshot
			first.Call(t, http.MethodPost, "/snapshots", harness.Object{}).Expect(t, http.StatusCreated).Decode(t, &snapshot)
			first.Run(t, "printf 'later ' >>/mnt/work/log; touch undone")
			first.Call(t, http.MethodPost, "/rollback", harness.Object{"snapshot": snapshot.ID}).Expect(t, http.StatusOK)
			want += "later "
			assert.Equal(t, want, first.Run(t, "test ! -e undone && cat /mnt/work/log"), "a rollback leaves volumes alone")

			restored := tenant.Create(t, harness.Object{"snapshot": snapshot.ID})
			restored.Run(t, "test ! -e /mnt/work/log && test ! -e /srv/reference/docs")
			restored.Delete(t)
			tenant.Call(t, http.MethodDelete, "/v1/snapshots/"+snapshot.ID, nil).Expect(t, http.StatusNoContent)

			first.Pause(t, nil)
			reference.write(t, "docs/fact", "revised")
			assert.Contains(t, work.call(t, http.MethodDelete, "", nil).Problem(t, http.StatusConflict, "wrong_state").Detail, first.ID)
			first.Call(t, http.MethodPost, "/resume", harness.Object{}).Expect(t, http.StatusOK)
			assert.Equal(t, "revised", first.Run(t, "cat /srv/reference/docs/fact"))
		}
		assert.Equal(t, want, first.Run(t, "cat /mnt/work/log"))
		first.Delete(t)

		assert.Equal(t, want, work.read(t, "log"), "it outlives its sandboxes")
		for _, volume := range []*apiVolume{work, reference} {
			volume.call(t, http.MethodDelete, "", nil).Expect(t, http.StatusNoContent)
		}
		assert.Zero(t, quotaUse(t, tenant)["storage_mib"])
	})
}

func TestAVolumesContentsNeedNoSandbox(t *testing.T) {
	t.Parallel()
	stack := harness.Shared(t)
	tenant := stack.NewTenant(t)
	volume := newVolume(t, tenant, "files", 1)
	describe := func(response *harness.Response) (file harness.Object) {
		t.Helper()
		response.Expect(t, http.StatusOK).Decode(t, &file)
		return file
	}

	volume.call(t, http.MethodPut, "/files?path=a/b&mode=0600&owner=0&group=7", []byte("0123456789")).Expect(t, http.StatusNoContent)
	assert.Subset(t, describe(volume.call(t, http.MethodGet, "/files/stat?path=a/b", nil)),
		harness.Object{"path": "/a/b", "type": "file", "size_bytes": 10.0, "mode": "0600", "owner": "0", "group": "7"})
	assert.Subset(t, describe(volume.call(t, http.MethodPatch, "/files?path=a/b", harness.Object{"owner": "5"})),
		harness.Object{"mode": "0600", "owner": "5", "group": "7"})
	assert.Equal(t, "234", string(volume.call(t, http.MethodGet, "/files?path=a/b", nil, "Range", "bytes=2-4").Expect(t, http.StatusPartialContent).Body))
	assert.Subset(t, describe(volume.call(t, http.MethodPost, "/files/mkdir", harness.Object{"path": "c/d", "mode": "0700"})),
		harness.Object{"type": "directory", "mode": "0700", "owner": "1000"})
	volume.write(t, "empty", "")

	volume.call(t, http.MethodPut, "/files?path=a/b&overwrite=false", []byte("x")).Problem(t, http.StatusConflict, "already_exists")
	volume.call(t, http.MethodPut, "/files?path=a/b", make([]byte, 2<<20)).Problem(t, http.StatusRequestEntityTooLarge, "disk_full")
	volume.call(t, http.MethodPut, "/files?path=a/b&owner=4294967295", []byte("x")).Problem(t, http.StatusBadRequest, "invalid_request")
	volume.call(t, http.MethodPost, "/files/move", harness.Object{"source": "empty", "destination": "a/b"}).Problem(t, http.StatusConflict, "already_exists")
	volume.call(t, http.MethodGet, "/files?path=empty", nil, "Range", "bytes=-5").Problem(t, http.StatusRequestedRangeNotSatisfiable, "invalid_range")
	volume.call(t, http.MethodGet, "/files?path=nothing", nil).Problem(t, http.StatusNotFound, "file_not_found")
	assert.GreaterOrEqual(t, volume.call(t, http.MethodDelete, "/files?path=a", nil).Status, http.StatusBadRequest, "the folder is not empty")
	assert.Equal(t, "0123456789", volume.read(t, "a/b"), "no refusal has changed it")

	var names []string
	for cursor, more := "", true; more; more = cursor != "" {
		var page struct {
			Items      []struct{ Name string }
			NextCursor string `json:"next_cursor"`
		}
		volume.call(t, http.MethodGet, "/files/list?path=/&limit=2&cursor="+cursor, nil).Expect(t, http.StatusOK).Decode(t, &page)
		for _, item := range page.Items {
			names = append(names, item.Name)
		}
		cursor = page.NextCursor
	}
	assert.Equal(t, []string{"a", "c", "empty"}, names)

	saved := func() error {
		if volume.call(t, http.MethodGet, "", nil).Decode(t, volume); volume.Storage != "shared" {
			return fmt.Errorf("the volume's storage is %s", volume.Storage)
		}
		return nil
	}
	harness.Eventually(t, saved)
	assert.EqualValues(t, 10, volume.UsedBytes)
	volume.write(t, "more", "after the save")
	assert.Equal(t, "0123456789", volume.read(t, "a/b"))

	crowded := newVolume(t, tenant, "crowded", 2)
	crowded.call(t, http.MethodPost, "/files/mkdir", harness.Object{"path": strings.Repeat("a/", 257)}).Expect(t, http.StatusOK)
	refusal := crowded.call(t, http.MethodPatch, "", harness.Object{"size_mib": 1}).Problem(t, http.StatusConflict, "wrong_state")
	assert.Contains(t, refusal.Detail, "files and folders")

	var usage struct {
		Items []struct {
			Stored float64 `json:"storage_gib_seconds"`
		}
	}
	tenant.Call(t, http.MethodGet, "/v1/usage", nil).Expect(t, http.StatusOK).Decode(t, &usage)
	require.NotEmpty(t, usage.Items)
	assert.Positive(t, usage.Items[0].Stored)

	copies := func() []string {
		found, _ := filepath.Glob(filepath.Join(stack.Dir, "host", "volumes", volume.ID)) // The pattern is well formed.
		return found
	}
	require.Len(t, copies(), 1)
	stack.DeleteTenant(t, tenant)
	harness.Eventually(t, func() error {
		if len(copies()) > 0 {
			return errors.New("the host still has the deleted tenant's volume")
		}
		return nil
	})
}

func TestVolumesThroughTheGoSDK(t *testing.T) {
	t.Parallel()
	ctx, client := patient(t), goClient(t, harness.Shared(t).NewTenant(t))
	made, err := client.CreateVolume(ctx, "My-data", 0)
	require.NoError(t, err)
	assert.Equal(t, 1024, made.Info().SizeMiB)
	_, err = client.CreateVolume(ctx, "My-data", 1)
	require.ErrorIs(t, err, glovebox.ErrAlreadyExists)
	for _, reference := range []string{made.ID, "My-data"} {
		found, err := client.GetVolume(ctx, reference)
		require.NoError(t, err)
		assert.Equal(t, made.ID, found.ID)
	}
	all, err := glovebox.Collect(client.ListVolumes(ctx))
	require.NoError(t, err)
	assert.Len(t, all, 1)

	files, local := client.Volume(made.ID).Files, t.TempDir()
	require.NoError(t, errors.Join(
		os.Mkdir(local+"/empty", 0o755), os.WriteFile(local+"/tool", []byte("text"), 0o755), os.Symlink("tool", local+"/link")))
	require.ErrorIs(t, files.UploadDir(ctx, local, "in"), glovebox.ErrSkipped)
	require.NoError(t, errors.Join(files.Write(ctx, "a", []byte("moved")), files.Move(ctx, "a", "in/b/c"),
		files.Chmod(ctx, "in/b/c", 0o640), files.Chown(ctx, "in/b/c", -1, 0), made.Resize(ctx, 2)))
	sandbox := goSandbox(t, client, glovebox.CreateSandboxRequest{Volumes: []glovebox.MountRequest{made.At("/data"), made.ReadOnlyAt("/view")}})
	result, err := sandbox.Run(ctx, "cd /data/in; ln -s tool link; ln -s /etc/passwd out; stat -c '%a %u %g' b/c tool; touch /view/new")
	require.NoError(t, err)
	assert.Equal(t, []any{"640 1000 0\n755 1000 1000\n", 1}, []any{result.Stdout, result.ExitCode}, result.Stderr)

	back := t.TempDir()
	require.ErrorIs(t, files.DownloadDir(ctx, "in", back), glovebox.ErrSkipped)
	assert.DirExists(t, back+"/empty")
	assert.NoFileExists(t, back+"/out")
	for name, want := range map[string]string{"link": "text", "b/c": "moved"} {
		data, err := os.ReadFile(filepath.Join(back, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
	require.NoError(t, errors.Join(files.Remove(ctx, "in/out"), files.RemoveAll(ctx, "in"), made.Refresh(ctx)))
	_, err = files.Read(ctx, "in/tool")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, []any{2, []string{sandbox.ID}}, []any{made.Info().SizeMiB, made.Info().Sandboxes})

	require.ErrorIs(t, made.Revert(ctx), glovebox.ErrWrongState)
	require.ErrorIs(t, made.Delete(ctx), glovebox.ErrWrongState)
	require.NoError(t, errors.Join(sandbox.Delete(ctx), made.Delete(ctx)))
	_, err = client.GetVolume(ctx, made.ID)
	require.ErrorIs(t, err, glovebox.ErrNotFound)
}

func TestVolumesThroughTheCLI(t *testing.T) {
	t.Parallel()
	user := newCLIUser(t)
	id := user.ok(t, "volume", "create", "my.data", "--size", "2")
	user.shell(t, `mkdir -p project/src project/empty; seq 1000 >project/src/data; touch project/$'caf\xe9'`)
	user.ok(t, "volume", "cp", "project", "my.data:")
	user.ok(t, "volume", "cp", id+":project", "back")
	user.shell(t, "diff -r project back; echo piped | glovebox volume cp - my.data:note")

	user.ok(t, "volume", "files", "mkdir", "my.data", "out")
	user.ok(t, "volume", "files", "mv", "my.data", "note", "out/note")
	user.ok(t, "volume", "files", "chmod", "my.data", "604", "out/note")
	user.ok(t, "volume", "files", "chown", "my.data", "0:3", "out/note")
	assert.Regexp(t, `note +file +0604 +0 +3 +6 B`, user.ok(t, "volume", "files", "ls", "my.data", "out"))
	user.ok(t, "volume", "files", "rm", "-r", "my.data", "project")
	assert.Equal(t, "out", user.ok(t, "-q", "volume", "files", "ls", "my.data"))

	user.ok(t, "run", "--runtime", "gvisor", "--volume", "my.data:/data", "--volume", id+":/view:ro",
		"sh", "-c", "tr a-z A-Z </view/out/note >/data/loud && ! touch /view/new")
	reader := user.with(user.ok(t, "tokens", "create", "--volume", "my.data", "--scope", "volumes:read"))
	assert.Equal(t, "PIPED", reader.ok(t, "volume", "cp", "my.data:loud", "-"))
	reader.fails(t, 1, "volumes:write", "volume", "files", "rm", "my.data", "loud")

	user.fails(t, 2, "VOLUME:/PATH:ro", "create", "--volume", "my.data:/data:readonly")
	user.fails(t, 1, "no volume", "create", "--volume", "nosuch:/data")
	user.fails(t, 1, "SIZE is malformed", "volume", "resize", "my.data", "large")
	user.fails(t, 1, "is not lost", "volume", "revert", "my.data")
	user.ok(t, "volume", "resize", "my.data", "2G")
	assert.Contains(t, user.ok(t, "volume", "inspect", "my.data"), `"size_mib": 2048`)
	assert.Len(t, strings.Split(user.ok(t, "volumes", "ls"), "\n"), 2)
	user.ok(t, "volume", "rm", "my.data")
	user.fails(t, 1, "no volume my.data", "volume", "rm", "my.data")
}
