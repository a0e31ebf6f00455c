package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type auditEvent struct {
	Action, Outcome string
	Details         harness.Object
}

// inbox is a loopback server that keeps the bodies which accept lets in.
type inbox struct {
	url    string
	mutex  sync.Mutex
	bodies strings.Builder
}

func newInbox(t *testing.T, accept func(*http.Request, []byte) bool) *inbox {
	i := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		i.mutex.Lock()
		defer i.mutex.Unlock()
		if body, err := io.ReadAll(r.Body); err == nil && accept(r, body) {
			i.bodies.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *inbox) await(t *testing.T, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		i.mutex.Lock()
		defer i.mutex.Unlock()
		if !strings.Contains(i.bodies.String(), text) {
			return fmt.Errorf("nothing has arrived that holds %q", text)
		}
		return nil
	})
}

func TestAuditAndWebhooks(t *testing.T) {
	var verifier *standardwebhooks.Webhook
	receiver := newInbox(t, func(r *http.Request, body []byte) bool { return verifier.Verify(body, r.Header) == nil })
	siem := newInbox(t, func(r *http.Request, _ []byte) bool { return r.URL.Path == "/v1/logs" })
	stack := harness.Private(t, harness.Options{Env: []string{
		"GLOVEBOX_RUNTIMES=gvisor", "GLOVEBOX_OPEN_RANGES=127.0.0.1", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=" + siem.url + "/v1/logs",
	}})
	require.NoError(t, stack.Start())
	client := stack.NewTenant(t)
	events := func(query string) []auditEvent {
		var page struct{ Items []auditEvent }
		client.Call(t, http.MethodGet, "/v1/audit-events?"+query, nil).Expect(t, http.StatusOK).Decode(t, &page)
		return page.Items
	}
	var hook struct{ Secret string }
	client.Call(t, http.MethodPost, "/v1/webhooks", harness.Object{"url": receiver.url, "events": []string{"sandbox.deleted"}}).
		Expect(t, http.StatusCreated).Decode(t, &hook)
	made, err := standardwebhooks.NewWebhook(hook.Secret)
	require.NoError(t, err)
	receiver.mutex.Lock()
	verifier = made
	receiver.mutex.Unlock()
	sandbox := client.Create(t, harness.Object{"runtime": "gvisor"})

	t.Run("an answered command is in the log after Postgres is killed", func(t *testing.T) {
		sandbox.Exec(t, harness.Object{"command": "exit 3", "user": "root"})
		assert.Subset(t, events("action=command.exec")[0].Details, harness.Object{"command": "exit 3", "user": "root", "exit_code": 3.0})
		sandbox.Run(t, "echo last")
		stack.Kill(t, harness.Postgres)
		harness.Eventually(t, func() error { return client.JSON(t.Context(), http.MethodGet, "/v1/audit-events", nil, nil) })
		assert.Equal(t, "echo last", events("action=command.exec")[0].Details["command"])
	})

	t.Run("a command that outlives its gateway leaves a trace", func(t *testing.T) {
		const command = "touch begun; sleep 99"
		go client.Do(context.Background(), http.MethodPost, sandbox.Path("/exec"), harness.Object{"command": command}) //nolint:errcheck // Its gateway dies.
		harness.Eventually(t, func() error {
			return client.JSON(t.Context(), http.MethodGet, sandbox.Path("/files/stat?path=begun"), nil, nil)
		})
		stack.Kill(t, harness.Gateway)
		left := events("action=command.exec&outcome=started")
		require.NotEmpty(t, left)
		assert.Equal(t, command, left[0].Details["command"])
		siem.await(t, `"command":"exit 3"`)
	})

	t.Run("an expiry reaches a webhook", func(t *testing.T) {
		sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 1}).Expect(t, http.StatusOK)
		receiver.await(t, `"reason":"its timeout passed"`)
	})

	t.Run("the verify command names a changed event", func(t *testing.T) {
		program, err := harness.Bin("gloveboxd")
		require.NoError(t, err)
		database := stack.Database(t)
		verify := func() (string, error) {
			command := exec.Command(program, "audit", "verify")
			command.Env = append(os.Environ(), "GLOVEBOX_DATABASE_URL="+database.Config().ConnString())
			output, err := command.CombinedOutput()
			return string(output), err
		}
		output, err := verify()
		require.NoError(t, err, output)
		assert.Contains(t, output, client.TenantID+": intact")

		_, err = database.Exec(t.Context(), `UPDATE audit_events SET actor = 'key:other' WHERE tenant_id = $1 AND sequence = 3`, client.TenantID)
		require.NoError(t, err)
		output, err = verify()
		assert.Error(t, err)
		assert.Contains(t, output, client.TenantID+": BROKEN: event 3 was changed")
		assert.Contains(t, output, "platform: intact")
	})
}
