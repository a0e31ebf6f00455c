package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type imageEntry struct {
	tar.Header
	contents string
}

func imageFile(name, contents string) imageEntry {
	return imageEntry{tar.Header{Name: name, Mode: 0o644}, contents}
}

func imageLink(kind byte, name, target string) imageEntry {
	return imageEntry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o644}}
}

func imageTar(t *testing.T, entries ...imageEntry) string {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.Size = int64(len(entry.contents))
		require.NoError(t, writer.WriteHeader(&entry.Header))
		_, err := writer.Write([]byte(entry.contents))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.String()
}

// busyboxLayer has neither bash nor a C library.
func busyboxLayer(t *testing.T) string {
	program, err := os.ReadFile("/bin/busybox")
	require.NoError(t, err, "make test installs busybox-static")
	entries := []imageEntry{
		{tar.Header{Name: "bin/busybox", Mode: 0o755}, string(program)},
		imageFile("etc/passwd", "root:x:0:0::/:/bin/sh\napp:x:1234:1235::/srv:/bin/sh\n"),
	}
	for _, name := range []string{"sh", "cat", "id", "ls", "stat"} {
		entries = append(entries, imageLink(tar.TypeSymlink, "bin/"+name, "busybox"))
	}
	return imageTar(t, entries...)
}

// imageBlobs returns an image's blobs by digest, and its manifest also under "latest".
func imageBlobs(t *testing.T, config harness.Object, layers ...string) (blobs map[string]string, manifest harness.Object) {
	blobs = map[string]string{}
	add := func(mediaType string, contents any) harness.Object {
		text, isText := contents.(string)
		if !isText {
			encoded, err := json.Marshal(contents)
			require.NoError(t, err)
			text = string(encoded)
		}
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		blobs[digest], blobs["latest"] = text, text
		return harness.Object{"mediaType": "application/vnd.oci.image." + mediaType, "digest": digest, "size": len(text)}
	}
	var described, digests []any
	for _, layer := range layers {
		descriptor := add("layer.v1.tar", layer)
		described, digests = append(described, descriptor), append(digests, descriptor["digest"])
	}
	configuration := add("config.v1+json", harness.Object{
		"os": "linux", "architecture": "amd64", "config": config, "rootfs": harness.Object{"type": "layers", "diff_ids": digests},
	})
	return blobs, add("manifest.v1+json", harness.Object{"schemaVersion": 2, "config": configuration, "layers": described})
}

func imageLayout(t *testing.T, config harness.Object, layers ...string) []byte {
	blobs, manifest := imageBlobs(t, config, layers...)
	index, err := json.Marshal(harness.Object{"schemaVersion": 2, "manifests": []any{manifest}})
	require.NoError(t, err)
	entries := []imageEntry{imageFile("oci-layout", `{"imageLayoutVersion": "1.0.0"}`), imageFile("index.json", string(index))}
	for digest, contents := range blobs {
		if digest != "latest" {
			entries = append(entries, imageFile("blobs/sha256/"+digest[len("sha256:"):], contents))
		}
	}
	return []byte(imageTar(t, entries...))
}

// serveImage starts a registry for the length of a test, and returns the name of its one image.
func serveImage(t *testing.T, layers ...string) string {
	blobs, _ := imageBlobs(t, nil, layers...)
	upstream := harness.ServeHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(blobs[path.Base(r.URL.Path)]))
	}))
	return net.JoinHostPort(harness.OpenAddress, fmt.Sprint(upstream.Port)) + "/app"
}

func TestTemplateFromAnImage(t *testing.T) {
	const netBindService = "\x01\x00\x00\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	archive := imageLayout(t, harness.Object{"User": "app", "WorkingDir": "/srv/not-made", "Env": []string{"PATH=/bin", "GREETING=a=b c"}},
		busyboxLayer(t),
		imageTar(t,
			imageFile("data/gone", "x"), imageFile("data/emptied/old", "x"), imageFile("dev", "a file"),
			imageEntry{Header: tar.Header{Typeflag: tar.TypeDir, Name: "var/tmp", Mode: 0o1777}}, imageLink(tar.TypeSymlink, "tmp", "/var/tmp")),
		imageTar(t,
			imageFile("data/.wh.gone", ""), imageFile("data/emptied/new", "x"), imageFile("data/emptied/.wh..wh..opq", ""),
			imageEntry{tar.Header{Name: "data/owned", Mode: 0o6750, Uid: 1234, Gid: 70000}, "x"},
			imageFile("data/one", "linked"), imageLink(tar.TypeLink, "data/two", "data/one"),
			imageEntry{Header: tar.Header{Typeflag: tar.TypeChar, Name: "data/null", Mode: 0o666, Devmajor: 1, Devminor: 3}},
			imageEntry{tar.Header{Name: "data/marked", Mode: 0o755, PAXRecords: map[string]string{
				"SCHILY.xattr.security.capability": netBindService, "SCHILY.xattr.user.note": "kept",
			}}, "marked"}))

	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant := harness.Shared(t).NewTenant(t)
		var build harness.Build
		tenant.Call(t, http.MethodPost, "/v1/builds/archive?template=tiny&wait=true&runtime="+runtime, archive).Expect(t, http.StatusCreated).Decode(t, &build)
		require.Equal(t, "succeeded", build.State, build.Error.Detail)
		left, err := tenant.ListSandboxes(t.Context(), "")
		require.NoError(t, err)
		assert.Empty(t, left)

		sandbox := tenant.Create(t, harness.Object{"template": "tiny", "runtime": runtime})
		assert.Equal(t, "1234 1235 /srv/not-made a=b c\n", sandbox.Run(t, `echo $(id -u) $(id -g) $PWD $GREETING`))
		assert.Equal(t, "emptied marked one owned two new\n", sandbox.Run(t, `echo $(ls /data) $(ls /data/emptied)`))
		assert.Equal(t, "6750 1234 70000\n", sandbox.Run(t, `stat -c '%a %u %g' /data/owned`))
		assert.Equal(t, "2 linked marked\n", sandbox.Run(t, `[ /data/one -ef /data/two ] && echo $(stat -c %h /data/two) $(cat /data/two) $(cat /data/marked)`))
		assert.Equal(t, "kept\n", sandbox.Run(t, `echo kept >/tmp/file 2>/dev/null && cat /var/tmp/file`))

		sandbox.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)
		tenant.Call(t, http.MethodDelete, "/v1/templates/tiny", nil).Expect(t, http.StatusNoContent)
		sandbox.Call(t, http.MethodPost, "/resume", nil).Expect(t, http.StatusOK)
		assert.Equal(t, "kept\n", sandbox.Run(t, `cat /tmp/file`))
	})
}

func TestTemplateVersions(t *testing.T) {
	tenant := harness.Shared(t).NewTenant(t)
	runtime := harness.Runtimes[0]
	request := func(more harness.Object) harness.Object {
		more["template"], more["runtime"] = "app", runtime
		return more
	}
	runs := func(reference string) (string, int) {
		var shown struct {
			harness.Sandbox
			Version int `json:"template_version"`
		}
		tenant.Call(t, http.MethodPost, "/v1/sandboxes", harness.Object{"template": reference, "runtime": runtime}).Expect(t, http.StatusCreated).Decode(t, &shown)
		return tenant.Adopt(t, &shown.Sandbox).Run(t, "cat /version"), shown.Version
	}
	expect := func(reference, contents string, version int) {
		t.Helper()
		found, number := runs(reference)
		assert.Equal(t, []any{contents, version}, []any{found, number})
	}

	// The first version comes from a registry.
	first := serveImage(t, busyboxLayer(t), imageTar(t, imageFile("version", "first")))
	tenant.Build(t, request(harness.Object{"image": first, "tags": []string{"latest", "stable"}}))
	expect("app", "first", 1)

	second := tenant.Upload(t, imageLayout(t, nil, busyboxLayer(t), imageTar(t, imageFile("version", "second"))))
	unready := tenant.TryBuild(t, request(harness.Object{"upload": second, "ready_command": "echo not yet; exit 1", "ready_timeout_seconds": 3}))
	assert.Equal(t, "failed", unready.State)
	assert.Contains(t, unready.Error.Detail, "not yet")
	assert.Contains(t, tenant.TryBuild(t, request(harness.Object{"upload": second, "user": "nobody-here"})).Error.Detail, "nobody-here")
	expect("app", "first", 1)

	tenant.Build(t, request(harness.Object{"upload": second, "start_command": "echo ' started' >>/version", "ready_command": "cat /version | busybox grep started"}))
	expect("app", "second started\n", 4)
	expect("app:stable", "first", 1)
	expect("app@1", "first", 1)
	harness.Shared(t).NewTenant(t).Call(t, http.MethodPost, "/v1/sandboxes", harness.Object{"template": "app"}).Problem(t, http.StatusNotFound, "not_found")
}

func TestTemplateWithNoShell(t *testing.T) {
	program, err := os.ReadFile("/bin/busybox")
	require.NoError(t, err)
	archive := imageLayout(t, harness.Object{"User": "65532"}, imageTar(t,
		imageEntry{tar.Header{Name: "busybox", Mode: 0o755}, string(program)}, imageFile("etc", "a file"), imageFile("tmp", "a file")))
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant := harness.Shared(t).NewTenant(t)
		tenant.Build(t, harness.Object{"template": "static", "runtime": runtime, "upload": tenant.Upload(t, archive)})
		sandbox := tenant.Create(t, harness.Object{"template": "static", "runtime": runtime})
		assert.Equal(t, "65532\n", sandbox.Exec(t, harness.Object{"argv": []string{"/busybox", "id", "-u"}}).Stdout)
		refusal := sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "id"}).Problem(t, http.StatusBadRequest, "invalid_request")
		assert.Contains(t, refusal.Detail, "argv")
	})
}

func TestAPoolNeverHandsOutTheVersionBeforeARebuild(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant := harness.Shared(t).NewTenant(t)
		request := harness.Object{"template": "pooled", "runtime": runtime}
		build := func(version string) {
			upload := tenant.Upload(t, imageLayout(t, nil, busyboxLayer(t), imageTar(t, imageFile("version", version))))
			tenant.Build(t, harness.Object{"template": "pooled", "runtime": runtime, "upload": upload})
		}
		build("old")
		newPool(t, harness.Object{"tenant": tenant.TenantID, "template": "pooled", "runtime": runtime, "minimum": 1})
		build("new")
		// The pool goes over to the new version, and no sandbox on the way has the old.
		harness.Eventually(t, func() error {
			waiting := harness.Shared(t).Standbys()
			sandbox := tenant.Create(t, request)
			defer sandbox.Delete(t)
			require.Equal(t, "new", sandbox.Run(t, "cat /version"))
			if !slices.Contains(waiting, harness.Shared(t).MachineOf(sandbox.ID)) {
				return errors.New("no sandbox has come from the pool")
			}
			return nil
		})
	})
}
