package e2e

import (
	"archive/tar"
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestBadInputIsExplainedAndHarmsNothing(t *testing.T) {
	tenant := harness.Shared(t).NewTenant(t)
	sandbox := tenant.Create(t, nil)
	sandbox.Run(t, "echo kept > witness && mkfifo pipe")
	var escaping bytes.Buffer
	archive := tar.NewWriter(&escaping)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "../witness", Mode: 0o644}))
	require.NoError(t, archive.Close())

	const create = "POST /v1/sandboxes"
	for _, bad := range []struct {
		route       string
		body        any
		status      int
		code, named string
	}{
		{create, `{"vcpus": `, 400, "invalid_request", "JSON"},
		{create, `{"memory_mb": 512}`, 400, "invalid_request", "memory_mb"},
		{create, `{"labels": {"a": "\u0000"}}`, 400, "invalid_request", "NUL"},
		{create, `{"memory_mib": 16000000}`, 422, "unsatisfiable", "memory_mib"},
		{create, `{"memory_mib": 1}`, 422, "unsatisfiable", "memory_mib"},
		{create, `{"vcpus": 1024}`, 422, "unsatisfiable", "vcpus"},
		{create, `{"disk_mib": 1000000000}`, 422, "unsatisfiable", "disk_mib"},
		{create, `{"timeout_seconds": 31536000}`, 400, "invalid_request", "timeout_seconds"},
		{create, `{"template": "'; DROP TABLE sandboxes; --"}`, 404, "not_found", "DROP TABLE"},
		{create, `{"snapshot": "nosuch"}`, 404, "not_found", "nosuch"},
		{create, `{"network": {"allow": ["example.com", "https://example.org"]}}`, 400, "invalid_request", "network.allow[1]"},
		{"POST .../exec", `{"argv": ["nosuch"]}`, 400, "invalid_request", "nosuch"},
		{"POST .../exec", `{"command": "true", "cwd": "/nosuch"}`, 400, "invalid_request", "/nosuch"},
		{"POST .../exec", `{"command": "true", "user": "nosuch"}`, 400, "invalid_request", "nosuch"},
		{"POST .../exec", harness.Object{"command": strings.Repeat("é", 100_000)}, 400, "invalid_request", "too long"},
		{"POST .../processes/nosuch/signal", nil, 404, "process_not_found", "nosuch"},
		{"GET .../processes/nosuch/output", nil, 404, "process_not_found", "nosuch"},
		{"GET .../files?path=nosuch", nil, 404, "file_not_found", "nosuch"},
		{"GET .../files?path=/etc", nil, 400, "invalid_request", "directory"},
		{"GET .../files?path=pipe", nil, 400, "invalid_request", "pipe"},
		{"GET .../files?path=/dev/zero", nil, 400, "invalid_request", "device"},
		{"GET .../files?path=" + strings.Repeat("a", 300), nil, 400, "invalid_request", "too long"},
		{"GET .../files/watch?path=nosuch", nil, 404, "file_not_found", "nosuch"},
		{"PUT .../files?path=witness/below", []byte("a"), 400, "invalid_request", "not a directory"},
		{"PUT .../files/archive?path=dir", []byte("not a tar"), 400, "invalid_request", "tar"},
		{"PUT .../files/archive?path=dir", escaping.Bytes(), 400, "invalid_request", "outside"},
		{"DELETE .../files?path=/&recursive=true&user=root", nil, 400, "invalid_request", "root directory"},
	} {
		t.Run(bad.route[:min(len(bad.route), 40)], func(t *testing.T) {
			method, path, _ := strings.Cut(strings.Replace(bad.route, "...", sandbox.Path(""), 1), " ")
			assert.Contains(t, tenant.Call(t, method, path, bad.body).Problem(t, bad.status, bad.code).Detail, bad.named)
		})
	}
	assert.Equal(t, "kept\n", sandbox.Run(t, "cat witness"))
	assert.Equal(t, []any{sandbox.ID}, columnOf(t, tenant.Call(t, http.MethodGet, "/v1/sandboxes", nil), "id"))
}

func TestSandboxOutlivesWhatExhaustsIt(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).Create(t, harness.Object{"runtime": runtime})
		sandbox.Run(t, "echo kept > witness")

		t.Run("endless output", func(t *testing.T) {
			result := sandbox.Exec(t, harness.Object{"command": "yes", "timeout_seconds": 2})
			assert.True(t, result.TimedOut)
			assert.LessOrEqual(t, len(result.Stdout), 1<<20)
			assert.True(t, result.Truncated || len(result.Stdout) < 1<<20)
		})
		t.Run("memory", func(t *testing.T) {
			result := sandbox.Exec(t, harness.Object{
				"argv":            []string{"python3", "-c", "held = [b'x' * 2**20 for _ in range(2048)]"},
				"timeout_seconds": int(harness.Patience.Seconds()),
			})
			assert.True(t, result.OOMKilled, "%+v", result)
		})
		assert.Equal(t, "kept\n", sandbox.Run(t, "cat witness"))
	})
}

func TestUploadToAFullDiskKeepsTheOldFile(t *testing.T) {
	sandbox := harness.Shared(t).Create(t, harness.Object{"runtime": "gvisor", "disk_mib": 1024})
	sandbox.Run(t, "echo old > file; head -c 8M /dev/zero > spare; cat /dev/zero > filler; rm spare")
	for range 5 { // The refusal races with the rest of the upload, at every hop.
		sandbox.Call(t, http.MethodPut, "/files?path=file", make([]byte, 64<<20)).Problem(t, http.StatusRequestEntityTooLarge, "disk_full")
	}
	assert.Equal(t, "old\n", sandbox.Run(t, "cat file"))

	sandbox.Call(t, http.MethodDelete, "/files?path=filler", nil).Expect(t, http.StatusNoContent)
	sandbox.Call(t, http.MethodPut, "/files?path=file", make([]byte, 64<<20)).Expect(t, http.StatusNoContent)
}
