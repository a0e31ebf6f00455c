package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

var recordRelease = flag.String("record-release", "", "the version under which to record an installation in releases/")

// What every release's installation holds. Add to it, and change nothing.
const (
	keptKey      = "gb_0000000000000000000000000000000000000003"
	keptEmail    = "owner@example.com"
	keptPassword = "a fake password"
	keptSecret   = "a-fake-secret"
	keptText     = "kept for ever: \x00 é\n"
)

// keptRuntimes have a format each. Kata's disk is qemu's.
var keptRuntimes = []string{"gvisor", "qemu"}

// TestUpgrade starts today's product on what each release stored. docs/compatibility.md describes it.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	if *recordRelease != "" {
		require.True(t, t.Run("record", func(t *testing.T) { recordInstallation(t, filepath.Join("../releases", *recordRelease)) }))
	}
	runtimes := keptRuntimes[:1]
	if harness.Thorough || *recordRelease != "" {
		runtimes = keptRuntimes
	}
	releases, err := filepath.Glob("../releases/*")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			stack := keptStack(t, runtimes)
			restoreInstallation(t, stack, release)
			require.NoError(t, stack.Start())
			tenant := &harness.Client{URL: stack.URL, Key: keptKey}
			checkKeptAccess(t, stack, tenant)
			checkKeptRecords(t, stack, tenant)
			checkKeptSecrets(t, tenant)
			for _, runtime := range runtimes {
				checkKeptStates(t, tenant, runtime)
			}
			checkKeptVolumes(t, tenant)
			assert.Empty(t, faultsOf(t, stack, "30s"))
		})
	}
}

// only returns the one item of a list.
func only(t *testing.T, client *harness.Client, path string) harness.Object {
	t.Helper()
	var page struct{ Items []harness.Object }
	client.Call(t, http.MethodGet, path, nil).Expect(t, http.StatusOK).Decode(t, &page)
	require.Len(t, page.Items, 1, path)
	return page.Items[0]
}

func checkKeptAccess(t *testing.T, stack *harness.Stack, tenant *harness.Client) {
	assert.Equal(t, []string{fakeKey(1), fakeKey(2)}, []string{stack.Key, stack.Admin.Key}, "dev keeps its keys")
	only(t, stack.Admin, "/v1/admin/hosts")
	(&harness.Client{URL: stack.URL}).Call(t, http.MethodPost, "/v1/sign-in", harness.Object{"email": keptEmail, "password": keptPassword}).
		Expect(t, http.StatusCreated)
	assert.Equal(t, "owner", only(t, tenant, "/v1/members")["role"])
	(&harness.Client{URL: stack.URL, Key: fakeKey(4)}).Call(t, http.MethodGet, "/v1/me", nil).Problem(t, http.StatusUnauthorized, "unauthenticated")
	holder, _ := delegate(t, tenant, harness.Object{})
	holder.Call(t, http.MethodGet, "/v1/me", nil).Expect(t, http.StatusOK)
}

func checkKeptRecords(t *testing.T, stack *harness.Stack, tenant *harness.Client) {
	// It ran when the installation was recorded, and its host had yet to report what it sent and what was blocked.
	database := stack.Database(t)
	running := &harness.Sandbox{Client: tenant, ID: column(t, database, `SELECT id FROM sandboxes WHERE labels ->> 'name' = 'running'`)[0]}
	harness.Eventually(t, func() error {
		if len(column(t, database, `SELECT id FROM sandboxes JOIN egress_counters ON sandbox_id = id WHERE ended_at IS NOT NULL AND sent_bytes > 0`)) == 0 {
			return fmt.Errorf("the sandbox is %s, or its traffic is not counted", running.Get(t).State)
		}
		return nil
	})
	awaitEvents(t, tenant, running.ID, "network.blocked", "host:unreported.example.com", "sandbox.created", "state:running")
	for client, path := range map[*harness.Client]string{tenant: "/v1/audit-events/verify", stack.Admin: "/v1/admin/audit-events/verify"} {
		assert.Subset(t, objectOf(t, client.Call(t, http.MethodGet, path, nil), http.StatusOK), harness.Object{"intact": true, "pruned_events": 0.0})
	}
	day := running.Get(t).CreatedAt.UTC().Format("2006-01-02")
	assert.Positive(t, only(t, tenant, "/v1/usage?from="+day+"&to="+day)["vcpu_seconds"])
	assert.Contains(t, string(tenant.Call(t, http.MethodGet, "/v1/quota", nil).Expect(t, http.StatusOK).Body), `"sandboxes":7`)
}

func checkKeptSecrets(t *testing.T, tenant *harness.Client) {
	server := harness.ServeHTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer "+keptSecret)
	}))
	sandbox := tenant.Create(t, harness.Object{"runtime": "gvisor", "profiles": []string{"kept"}})
	assert.Equal(t, "true", sandbox.Run(t, `curl -fsS -H "Authorization: Bearer $TOKEN" `+server.URL("private.example.com")))

	signatures := make(chan string, 1)
	receiver := harness.ServeHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { signatures <- r.Header.Get("Webhook-Signature") }))
	webhook := "/v1/webhooks/" + only(t, tenant, "/v1/webhooks")["id"].(string)
	tenant.Call(t, http.MethodPatch, webhook, harness.Object{"url": receiver.URL(harness.OpenAddress)}).Expect(t, http.StatusOK)
	require.NoError(t, tenant.JSON(t.Context(), http.MethodPost, webhook+"/test", nil, nil))
	harness.Eventually(t, func() error {
		if len(signatures) == 0 {
			return fmt.Errorf("nothing is delivered: %s", tenant.Call(t, http.MethodGet, webhook+"/deliveries", nil).Body)
		}
		return nil
	})
	assert.True(t, strings.HasPrefix(<-signatures, "v1,"))
}

func checkKeptStates(t *testing.T, tenant *harness.Client, runtime string) {
	read := func(sandbox *harness.Sandbox, path string) string {
		return string(sandbox.Call(t, http.MethodGet, "/files?path="+path, nil).Expect(t, http.StatusOK).Body)
	}
	fresh := tenant.Create(t, harness.Object{"template": "kept:stable", "runtime": runtime})
	assert.Equal(t, keptText, read(fresh, "/from-template"))
	fresh.Delete(t)
	for _, storage := range []string{"host", "shared"} {
		name := runtime + "-" + storage
		snapshot := only(t, tenant, "/v1/snapshots?name="+name)
		paused := &harness.Sandbox{Client: tenant, ID: only(t, tenant, "/v1/sandboxes?label=name="+name)["id"].(string)}
		assert.Equal(t, storage, snapshot["storage"])
		paused.Resume(t, nil)
		assert.Contains(t, string(paused.Call(t, http.MethodGet, "/policy", nil).Body), "granted.example.com")
		for want, sandbox := range map[string]*harness.Sandbox{"paused": paused, "snapshot": tenant.Create(t, harness.Object{"snapshot": snapshot["id"]})} {
			assert.Equal(t, keptText, read(sandbox, "/from-template"), name)
			assert.Equal(t, want+keptText, read(sandbox, "/folder/written"), name)
			sandbox.Call(t, http.MethodGet, "/files?path=/removed", nil).Problem(t, http.StatusNotFound, "file_not_found")
			sandbox.Delete(t)
		}
	}
}

func checkKeptVolumes(t *testing.T, tenant *harness.Client) {
	sandbox := tenant.Create(t, harness.Object{"runtime": "gvisor", "volumes": []harness.Object{
		{"volume": "host", "path": "/mnt/host"}, {"volume": "shared", "path": "/mnt/shared"},
	}})
	for _, volume := range []string{"host", "shared"} {
		assert.Equal(t, "640 1000 2\n"+keptText, sandbox.Run(t, "cd /mnt/"+volume+" && stat -c '%a %u %h' folder/file && cat link"), volume)
	}
}
