package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// recordInstallation fills an installation through the API, and copies it while it runs, as a crash would leave it.
func recordInstallation(t *testing.T, release string) {
	stack := keptStack(t, keptRuntimes)
	plantFakeSecrets(t, stack.Dir)
	require.NoError(t, stack.Start())
	database := stack.Database(t)
	tenant := fillAccess(t, stack, database)
	tenant.Build(t, harness.Object{"template": "kept", "tags": []string{"latest", "stable"}, "runtime": "gvisor", "upload": tenant.Upload(t,
		imageLayout(t, nil, imageTar(t, imageFile("from-template", keptText)), imageTar(t, imageFile("removed", ""))))})

	// A drain uploads all that is there. The host's copies of that are left out, so that they must be fetched.
	fillStates(t, tenant, "shared")
	writer, _ := fillVolume(t, tenant, "shared")
	writer.Delete(t)
	host := "/v1/admin/hosts/" + only(t, stack.Admin, "/v1/admin/hosts")["id"].(string)
	require.NoError(t, stack.Admin.JSON(t.Context(), http.MethodPost, host+"/drain", nil, nil))
	harness.Eventually(t, func() error {
		if held := column(t, database, `SELECT held_only_by(id)::text FROM hosts`); held[0] != "0" {
			return fmt.Errorf("the host alone has %s", held)
		}
		return nil
	})
	require.NoError(t, stack.Admin.JSON(t.Context(), http.MethodPost, host+"/uncordon", nil, nil))
	paths := fillStates(t, tenant, "host")
	running, volume := fillVolume(t, tenant, "host")
	running.Call(t, http.MethodPatch, "", harness.Object{"labels": harness.Object{"name": "running"}, "profiles": []string{"kept"}}).
		Expect(t, http.StatusOK)
	server := harness.ServeHTTP(t, http.NotFoundHandler())

	// While the scheduler is stopped, what the host has to report stays in its folder.
	scheduler, err := stack.PID(harness.Scheduler)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(scheduler, syscall.SIGSTOP))
	defer func() { require.NoError(t, syscall.Kill(scheduler, syscall.SIGCONT)) }()
	running.Run(t, "curl -s unreported.example.com; curl -sS "+server.URL("public.example.com")) // A secret's host would wait for the scheduler.
	harness.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(stack.Dir, "host/usage", running.ID))
		return err
	})

	// The base template is Debian's, so its blobs and its sandbox's machine are left out.
	paths = slices.Concat(paths, column(t, database, `SELECT DISTINCT 'objects/blobs/' || replace(digest, ':', '/') FROM blob_holds WHERE tenant_id IS NOT NULL`), []string{
		"layout", "secrets.json", "encryption-keys", "identity", "objects/v1",
		"host/version", "host/usage", "host/decisions", "host/volumes/" + volume.ID, "host/sandboxes/" + running.ID + "/record.json",
	})
	saveInstallation(t, stack, database, release, paths)
}

func column(t *testing.T, database *pgx.Conn, query string) []string {
	rows, _ := database.Query(t.Context(), query)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

// plantFakeSecrets makes those that a first start would draw, so that what is recorded guards nothing.
func plantFakeSecrets(t *testing.T, dir string) {
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), append(make([]byte, 31), 1))
	require.NoError(t, err)
	encodedKey, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	identity, err := json.Marshal(harness.Object{"version": 1, "key": encodedKey, "postgres_password": fakePassword, "redis_password": fakePassword})
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "identity"), 0o700))
	for name, contents := range map[string]string{
		"layout":             "1\n",
		"encryption-keys":    strings.Repeat("0", 64) + "\n",
		"secrets.json":       fmt.Sprintf(`{"postgres_password": %q, "services_password": %[1]q}`, fakePassword),
		"identity/host.json": string(identity),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
}

const fakePassword = "FakeFakeFakeFakeFakeFakeFakeFake"

func fakeKey(number int) string { return fmt.Sprintf("gb_%040d", number) }

// swapKey puts a fake key in the place of a drawn one, which it finds by the hash that the product stored.
func swapKey(t *testing.T, database *pgx.Conn, client *harness.Client, fake string) {
	hash := func(key string) []byte {
		secret, err := hex.DecodeString(strings.TrimPrefix(key, "gb_"))
		require.NoError(t, err)
		sum := sha256.Sum256(secret)
		return sum[:]
	}
	swapped, err := database.Exec(t.Context(), `UPDATE api_keys SET hash = $2 WHERE hash = $1`, hash(client.Key), hash(fake))
	require.NoError(t, err)
	require.EqualValues(t, 1, swapped.RowsAffected())
	client.Key = fake
}

// fillAccess returns a tenant with a quota, a ceiling, keys, a token, an owner, a secret, a profile and a webhook.
func fillAccess(t *testing.T, stack *harness.Stack, database *pgx.Conn) *harness.Client {
	secrets, err := os.ReadFile(filepath.Join(stack.Dir, "secrets.json"))
	require.NoError(t, err)
	for i, client := range []*harness.Client{stack.Client, stack.Admin} {
		secrets = bytes.ReplaceAll(secrets, []byte(client.Key), []byte(fakeKey(i+1)))
		swapKey(t, database, client, fakeKey(i+1))
	}
	require.NoError(t, os.WriteFile(filepath.Join(stack.Dir, "secrets.json"), secrets, 0o600))
	pool, err := stack.BasePool(t.Context())
	require.NoError(t, err)
	tenant := stack.NewTenant(t)
	swapKey(t, database, tenant, keptKey)
	revoked := objectOf(t, tenant.Call(t, http.MethodPost, "/v1/keys", harness.Object{"name": "revoked"}), http.StatusCreated)
	swapKey(t, database, &harness.Client{Key: revoked["key"].(string)}, fakeKey(4))
	user := objectOf(t, stack.Admin.Call(t, http.MethodPost, "/v1/admin/users", harness.Object{"email": keptEmail, "password": keptPassword}), http.StatusCreated)
	delegate(t, tenant, harness.Object{})

	admin := "/v1/admin/tenants/" + tenant.TenantID
	for _, call := range []struct {
		client             *harness.Client
		method, path, body string
	}{
		{stack.Admin, http.MethodPatch, pool.Path(), `{"minimum": 0}`},
		{stack.Admin, http.MethodPut, admin + "/quota", `{"sandboxes": 7}`},
		{stack.Admin, http.MethodPut, admin + "/ceiling", `{"network": {"allow": ["*.example.com"]}}`},
		{stack.Admin, http.MethodPut, admin + "/members/" + user["id"].(string), `{"role": "owner"}`},
		{tenant, http.MethodPost, "/v1/secrets", `{"name": "TOKEN", "value": "` + keptSecret + `", "hosts": ["private.example.com"]}`},
		{tenant, http.MethodPost, "/v1/profiles", `{"name": "kept", "policy": {"network": {"allow": ["private.example.com", "public.example.com"]}, "secrets": ["TOKEN"]}}`},
		{tenant, http.MethodPost, "/v1/webhooks", `{"url": "http://` + harness.OpenAddress + `", "events": ["volume.lost"]}`},
	} {
		require.NoError(t, call.client.JSON(t.Context(), call.method, call.path, call.body, nil))
	}
	tenant.Call(t, http.MethodDelete, "/v1/keys/"+revoked["id"].(string), nil).Expect(t, http.StatusNoContent)
	return tenant
}

// fillStates makes a snapshot and a paused sandbox of each runtime, and returns their folders. They have no memory,
// which would hold the runtime's own code, and fits only its build.
func fillStates(t *testing.T, tenant *harness.Client, storage string) (paths []string) {
	for _, runtime := range keptRuntimes {
		name := runtime + "-" + storage
		sandbox := tenant.Create(t, harness.Object{
			"template": "kept", "runtime": runtime, "memory_mib": 128, "disk_mib": 16, "labels": harness.Object{"name": name},
			"env": harness.Object{"NAME": name}, "profiles": []string{"kept"}, "commands": harness.Object{"deny": []string{"@destructive"}},
		})
		asker, _ := delegate(t, tenant, harness.Object{"sandboxes": []string{sandbox.ID}})
		approval := objectOf(t, asker.Call(t, http.MethodPost, sandbox.Path("/approvals"), `{"host": "granted.example.com", "reason": "kept"}`), http.StatusCreated)
		approver := &harness.Client{URL: tenant.URL}
		approver.Key = objectOf(t, tenant.Call(t, http.MethodPost, "/v1/keys", harness.Object{"name": "approver"}), http.StatusCreated)["key"].(string)
		approver.Call(t, http.MethodPost, "/v1/approvals/"+approval["id"].(string)+"/decision", `{"decision": "always"}`).Expect(t, http.StatusOK)

		sandbox.Call(t, http.MethodDelete, "/files?path=/removed", nil).Expect(t, http.StatusNoContent)
		sandbox.Call(t, http.MethodPut, "/files?path=/folder/written", []byte("snapshot"+keptText)).Expect(t, http.StatusNoContent)
		snapshot := sandbox.Snapshot(t, harness.Object{"name": name, "memory": false})
		sandbox.Call(t, http.MethodPut, "/files?path=/folder/written", []byte("paused"+keptText)).Expect(t, http.StatusNoContent)
		sandbox.Pause(t, harness.Object{"memory": false})
		paths = append(paths, "host/sandboxes/"+sandbox.ID, "host/snapshots/"+snapshot.ID)
	}
	return paths
}

// fillVolume returns a volume with a file, a hard link and a symbolic one, and the sandbox that still runs with it.
func fillVolume(t *testing.T, tenant *harness.Client, name string) (*harness.Sandbox, *apiVolume) {
	volume := newVolume(t, tenant, name, 1)
	sandbox := tenant.Create(t, harness.Object{"runtime": "gvisor", "volumes": []harness.Object{{"volume": name, "path": "/mnt/volume"}}})
	result := sandbox.Exec(t, harness.Object{"stdin": keptText,
		"command": "set -e; cd /mnt/volume; mkdir folder; cat >folder/file; chmod 640 folder/file; ln folder/file twin; ln -s twin link"})
	require.Zero(t, result.ExitCode, result.Stderr)
	return sandbox, volume
}
