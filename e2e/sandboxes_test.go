package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// newSandbox makes a sandbox on the shared stack, with the default size.
func newSandbox(t *testing.T, runtime string) *harness.Sandbox {
	t.Helper()
	return harness.Shared(t).Create(t, harness.Object{"runtime": runtime})
}

func objectOf(t *testing.T, response *harness.Response, status int) (decoded harness.Object) {
	t.Helper()
	response.Expect(t, status).Decode(t, &decoded)
	return decoded
}

// columnOf returns one field of each item of a list.
func columnOf(t *testing.T, response *harness.Response, field string) (values []any) {
	t.Helper()
	var list struct{ Items []harness.Object }
	response.Decode(t, &list)
	for _, item := range list.Items {
		values = append(values, item[field])
	}
	return values
}

func TestSandboxFromCreateToDelete(t *testing.T) {
	tenant := harness.Shared(t).NewTenant(t)
	made := objectOf(t, tenant.Call(t, http.MethodPost, "/v1/sandboxes", nil), http.StatusCreated)
	sandbox := tenant.Adopt(t, &harness.Sandbox{ID: made["id"].(string)}).Get(t)
	assert.Subset(t, made, harness.Object{
		"state": "running", "template": "base", "vcpus": 1.0, "memory_mib": 512.0, "disk_mib": 4096.0,
		"timeout_seconds": 900.0, "on_timeout": "delete", "auto_resume": false, "parent": nil, "snapshot": nil,
		"env": harness.Object{}, "labels": harness.Object{}, "network": harness.Object{"allow": []any{}},
		"profiles": []any{}, "secrets": []any{}, "filesystem": harness.Object{}, "commands": harness.Object{}, "monitor": harness.Object{},
	})
	assert.NotEqual(t, "emulated", sandbox.Isolation, "emulation is never a default")
	assert.Equal(t, "user /home/user "+sandbox.ID+"\n", sandbox.Run(t, `echo $(whoami) $(pwd) $(hostname)`))

	var changed harness.Sandbox
	sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 7200, "labels": harness.Object{"it's": "a=b & c"}}).
		Expect(t, http.StatusOK).Decode(t, &changed)
	assert.Greater(t, changed.ExpiresAt.Sub(*sandbox.ExpiresAt), time.Hour)
	for query, want := range map[string]int{"": 1, "state=running&label=it's=a=b+%26+c": 1, "state=paused": 0, "label=a=b": 0} {
		listed, err := tenant.ListSandboxes(t.Context(), query)
		require.NoError(t, err)
		assert.Len(t, listed, want, query)
	}

	sandbox.Delete(t)
	sandbox.Delete(t)
	ended := sandbox.Get(t)
	assert.Equal(t, "deleted", ended.State)
	assert.Contains(t, sandbox.Call(t, http.MethodPost, "/exec", `{"command": "true"}`).
		Problem(t, http.StatusConflict, "wrong_state").Detail, ended.Reason)
	assert.Empty(t, columnOf(t, tenant.Call(t, http.MethodGet, "/v1/sandboxes", nil), "id"))
}

func TestSandboxHasTheSizeAndVariablesThatWereAskedFor(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).Create(t, harness.Object{
			"runtime": runtime, "env": harness.Object{"GREETING": "it's \"$HOME\"\n"},
		})
		assert.Equal(t, "it's \"$HOME\"\n", sandbox.Run(t, `printf %s "$GREETING"`))
		assert.Equal(t, "1\n", sandbox.Run(t, "nproc"))
		memory, err := strconv.Atoi(strings.Fields(sandbox.Run(t, "free -m | grep Mem:"))[1])
		require.NoError(t, err)
		assert.InDelta(t, 512, memory, 100)
	})
}

func TestRepeatedRequestsActOnce(t *testing.T) {
	tenant := harness.Shared(t).NewTenant(t)
	together := func(path string, body any, status int) harness.Object {
		answers := make(chan *harness.Response)
		for range 4 {
			go func() {
				response, err := tenant.Do(t.Context(), http.MethodPost, path, body, "Idempotency-Key", path)
				assert.NoError(t, err)
				answers <- response
			}()
		}
		responses := []*harness.Response{<-answers, <-answers, <-answers, <-answers}
		first := objectOf(t, responses[0], status)
		for _, response := range responses {
			assert.Equal(t, first["id"], objectOf(t, response, status)["id"])
		}
		return first
	}

	sandbox := tenant.Adopt(t, &harness.Sandbox{ID: together("/v1/sandboxes", nil, http.StatusCreated)["id"].(string)})
	assert.Len(t, columnOf(t, tenant.Call(t, http.MethodGet, "/v1/sandboxes", nil), "id"), 1)
	together(sandbox.Path("/exec"), `{"command": "echo ran >> log"}`, http.StatusOK)
	assert.Equal(t, "ran\n", sandbox.Run(t, "cat log"))
	together(sandbox.Path("/processes"), `{"command": "sleep 999"}`, http.StatusCreated)
	assert.Len(t, columnOf(t, sandbox.Call(t, http.MethodGet, "/processes", nil), "id"), 1)

	sandbox.Call(t, http.MethodPost, "/exec", `{"command": "true"}`, "Idempotency-Key", "/v1/sandboxes").
		Problem(t, http.StatusUnprocessableEntity, "idempotency_mismatch")
}

func TestKeysStayWithinTheirTenantAndScopes(t *testing.T) {
	stack := harness.Shared(t)
	owner, stranger := stack.NewTenant(t), stack.NewTenant(t)
	sandbox := owner.Create(t, nil)
	sandbox.Run(t, "echo precious > secret")
	snapshot := objectOf(t, sandbox.Call(t, http.MethodPost, "/snapshots", nil), http.StatusCreated)["id"].(string)
	defer owner.Call(t, http.MethodDelete, "/v1/snapshots/"+snapshot, nil)

	fromSnapshot := harness.Object{"snapshot": snapshot}
	stranger.Call(t, http.MethodGet, sandbox.Path("/files?path=secret"), nil).Problem(t, http.StatusNotFound, "not_found")
	stranger.Call(t, http.MethodPost, "/v1/sandboxes", fromSnapshot).Problem(t, http.StatusNotFound, "not_found")
	stranger.Create(t, nil).Call(t, http.MethodPost, "/rollback", fromSnapshot).Problem(t, http.StatusNotFound, "not_found")
	assert.Empty(t, columnOf(t, stranger.Call(t, http.MethodGet, "/v1/snapshots", nil), "id"))

	keys := "/v1/admin/tenants/" + owner.TenantID + "/keys"
	key := objectOf(t, stack.Admin.Call(t, http.MethodPost, keys, `{"scopes": ["files:read"]}`), http.StatusCreated)
	assert.Contains(t, columnOf(t, stack.Admin.Call(t, http.MethodGet, keys, nil), "id"), key["id"])
	assert.Contains(t, columnOf(t, stack.Admin.Call(t, http.MethodGet, "/v1/admin/tenants", nil), "id"), owner.TenantID)

	reader := &harness.Client{URL: stack.URL, Key: key["key"].(string)}
	reader.Call(t, http.MethodGet, sandbox.Path("/files?path=secret"), nil).Expect(t, http.StatusOK)
	reader.Call(t, http.MethodDelete, sandbox.Path("/files?path=secret"), nil).Problem(t, http.StatusForbidden, "forbidden")
	stack.Admin.Call(t, http.MethodDelete, keys+"/"+key["id"].(string), nil).Expect(t, http.StatusNoContent)
	reader.Call(t, http.MethodGet, sandbox.Path("/files?path=secret"), nil).Problem(t, http.StatusUnauthorized, "unauthenticated")
}

func TestServiceRoutesNeedNoKey(t *testing.T) {
	anyone := &harness.Client{URL: harness.Shared(t).URL}
	anyone.Call(t, http.MethodGet, "/healthz", nil).Expect(t, http.StatusOK)
	anyone.Call(t, http.MethodGet, "/readyz", nil).Expect(t, http.StatusOK)
	assert.Contains(t, objectOf(t, anyone.Call(t, http.MethodGet, "/openapi.json", nil), http.StatusOK)["paths"], "/v1/sandboxes")
	anyone.Call(t, http.MethodGet, "/v1/sandboxes", nil).Problem(t, http.StatusUnauthorized, "unauthenticated")
}
