package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// created posts JSON text, and returns the path of what that made.
func created(t *testing.T, client *harness.Client, path, body string) string {
	t.Helper()
	var made struct{ ID string }
	client.Call(t, http.MethodPost, path, body).Expect(t, http.StatusCreated).Decode(t, &made)
	return path + "/" + made.ID
}

// reachable returns which of a, b and c below example.com the sandbox can fetch a page from.
func reachable(t *testing.T, sandbox *harness.Sandbox, web harness.Upstream) string {
	t.Helper()
	return sandbox.Run(t, `for name in a b c; do curl -sf -o /dev/null `+web.URL("$name.example.com")+` && printf $name; done; true`)
}

func TestProfilesCeilingsAndForksGovernRunningSandboxes(t *testing.T) {
	stack := harness.Shared(t)
	web := harness.ServeHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant, packages := stack.NewTenant(t), "packages-"+strings.ToLower(rand.Text())
		ceiling := "/v1/admin/tenants/" + tenant.TenantID + "/ceiling"
		shared := created(t, stack.Admin, "/v1/admin/profiles", `{"name": "`+packages+`", "policy": {"network": {"allow": ["a.example.com"]}}}`)
		created(t, tenant, "/v1/profiles", `{"name": "default", "policy": {"profiles": ["`+packages+`"],
			"filesystem": {"read_only_root": true, "writable": ["/home/user"], "no_root": true}}}`)
		sandbox := tenant.Create(t, harness.Object{"runtime": runtime})
		require.Equal(t, "a", reachable(t, sandbox, web))
		const confinement = `touch ~/mine && ! touch /var/tmp/theirs 2>/dev/null && ! sudo -n true 2>/dev/null`
		sandbox.Run(t, confinement)

		stack.Admin.Call(t, http.MethodPatch, shared, `{"policy": {"network": {"allow": ["a.example.com", "b.example.com"]}}}`).Expect(t, http.StatusOK)
		require.Equal(t, "ab", reachable(t, sandbox, web))

		own, _ := delegate(t, tenant, harness.Object{"sandboxes": []string{sandbox.ID}})
		own.Call(t, http.MethodPatch, sandbox.Path(""), `{"network": {"allow": ["c.example.com"]}}`).Problem(t, http.StatusForbidden, "forbidden")
		own.Call(t, http.MethodPatch, sandbox.Path(""), `{"network": {"deny": ["a.example.com"]}}`).Expect(t, http.StatusOK)
		own.Call(t, http.MethodPatch, sandbox.Path(""), `{"network": {}}`).Problem(t, http.StatusForbidden, "forbidden")
		assert.Contains(t, sandbox.Call(t, http.MethodPatch, "", `{"network": {"allow": ["c.example.com", "*"]}}`).
			Problem(t, http.StatusForbidden, "policy_denied").Detail, "network.allow[1]")
		assert.Contains(t, sandbox.Call(t, http.MethodPatch, "", `{"network": {"allow": ["c.example.com", "c.example.com/path"]}}`).
			Problem(t, http.StatusBadRequest, "invalid_request").Detail, "network.allow[1]")
		sandbox.Call(t, http.MethodPatch, "", `{"filesystem": {}}`).Problem(t, http.StatusBadRequest, "invalid_request")
		require.Equal(t, "b", reachable(t, sandbox, web))

		var forks struct{ Items []*harness.Sandbox }
		sandbox.Call(t, http.MethodPost, "/forks", `{"network": {"allow": ["c.example.com"]}, "monitor": {"profiles": ["`+packages+`"]}}`).
			Expect(t, http.StatusCreated).Decode(t, &forks)
		child := tenant.Adopt(t, forks.Items[0])
		require.Equal(t, "abc", reachable(t, child, web))
		child.Run(t, confinement)
		var reported struct {
			Items []struct{ Details struct{ Host string } }
		}
		harness.Eventually(t, func() error {
			tenant.Call(t, http.MethodGet, "/v1/audit-events?action=network.would_block&sandbox="+child.ID, nil).Expect(t, http.StatusOK).Decode(t, &reported)
			if len(reported.Items) == 0 {
				return fmt.Errorf("the monitor has reported nothing of sandbox %s", child.ID)
			}
			return nil
		})
		for _, event := range reported.Items {
			assert.Equal(t, "c.example.com", event.Details.Host)
		}

		sandbox.Pause(t, nil)
		stack.Admin.Call(t, http.MethodPut, ceiling, `{"network": {"allow": ["a.example.com", "c.example.com"]}, "commands": {"deny": ["whoami"]}}`).
			Expect(t, http.StatusOK)
		assert.Equal(t, "ac", reachable(t, child, web))
		child.Call(t, http.MethodPost, "/exec", `{"command": "whoami"}`).Problem(t, http.StatusForbidden, "policy_denied")
		sandbox.Resume(t, nil)
		assert.Empty(t, reachable(t, sandbox, web))
	})
}

func TestARestoreKeepsItsFilesystemPolicyUnlessItBootsAfresh(t *testing.T) {
	stack := harness.Shared(t)
	const rootWrites = `sudo -n touch /etc/written 2>/dev/null && printf yes || printf no`
	source := stack.Create(t, harness.Object{"runtime": "gvisor", "network": harness.Object{"allow": []string{"*"}}})
	require.Equal(t, "yes", source.Run(t, rootWrites))
	request := harness.Object{"snapshot": source.Snapshot(t, nil).ID, "filesystem": harness.Object{"read_only_root": true}}
	stack.Call(t, http.MethodPost, "/v1/sandboxes", request).Problem(t, http.StatusBadRequest, "invalid_request")
	request["memory"] = false
	locked := stack.Create(t, request)
	require.Equal(t, "no", locked.Run(t, "test -e /etc/written && ("+rootWrites+")"))

	writer, _ := delegate(t, stack.Client, harness.Object{"scopes": []string{"sandboxes:write", "commands:write"}})
	request = harness.Object{"snapshot": locked.Snapshot(t, nil).ID, "memory": false, "filesystem": harness.Object{}}
	writer.Call(t, http.MethodPost, "/v1/sandboxes", request).Problem(t, http.StatusForbidden, "forbidden")
	delete(request, "filesystem")
	assert.Equal(t, "no", writer.Create(t, request).Run(t, rootWrites))
}

func TestSecretsOutliveTheirEncryptionKey(t *testing.T) {
	stack := harness.Shared(t)
	tenant, value := stack.NewTenant(t), rand.Text()
	api := harness.ServeHTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{value + "-1": "first", value + "-2": "second"}[r.Header.Get("X-Token")])
	}))
	secret := created(t, tenant, "/v1/secrets", `{"name": "TOKEN", "value": "`+value+`-1", "hosts": ["api.example.com"]}`)
	start := func() *harness.Sandbox {
		return tenant.Create(t, harness.Object{
			"runtime": "gvisor", "secrets": []string{"TOKEN"}, "network": harness.Object{"allow": []string{"api.example.com"}},
		})
	}
	use := `curl -sS -H "X-Token: $TOKEN" ` + api.URL("api.example.com")
	earlier := start()
	require.Equal(t, "first", earlier.Run(t, use))

	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	file, database := filepath.Join(stack.Dir, "encryption-keys"), stack.Database(t).Config().ConnString()
	encryption := func(command, keys string) (string, error) {
		run := exec.Command(program, "encryption", command)
		run.Env = []string{"GLOVEBOX_DATABASE_URL=" + database, "GLOVEBOX_ENCRYPTION_KEYS=" + keys}
		output, err := run.CombinedOutput()
		return string(output), err
	}
	restartWith := func(keys string) {
		require.NoError(t, os.WriteFile(file, []byte(keys), 0o600))
		stack.Kill(t, harness.Scheduler)
		stack.Kill(t, harness.Gateway)
	}
	oldKey, err := os.ReadFile(file)
	require.NoError(t, err)
	newKey, err := encryption("new-key", "")
	require.NoError(t, err)
	output, err := encryption("rotate", newKey)
	require.Error(t, err)
	assert.Contains(t, output, "an encryption key is missing")

	restartWith(newKey + string(oldKey))
	output, err = encryption("rotate", newKey+string(oldKey))
	require.NoError(t, err, output)
	assert.Regexp(t, `Key 2 \(\w+\) holds none. It can go`, output)
	restartWith(newKey)
	assert.Equal(t, "first", start().Run(t, use))

	tenant.Call(t, http.MethodPatch, secret, harness.Object{"value": value + "-2"}).Expect(t, http.StatusOK)
	assert.Equal(t, "second", earlier.Run(t, use))

	logs, err := filepath.Glob(filepath.Join(stack.Dir, "logs", "*.log"))
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, path := range logs {
		log, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(log), value) || strings.Contains(string(log), strings.TrimSpace(newKey)), path)
	}
}
