package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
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

// receiver keeps the bodies of the deliveries whose signatures hold.
type receiver struct {
	mutex    sync.Mutex
	verifier *standardwebhooks.Webhook
	bodies   strings.Builder
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if body, err := io.ReadAll(request.Body); err == nil && r.verifier.Verify(body, request.Header) == nil {
		r.bodies.Write(body)
	}
}

func newReceiver(t *testing.T, client *harness.Client, events ...string) *receiver {
	listener, err := net.Listen("tcp", harness.OpenAddress+":0")
	require.NoError(t, err)
	var hook struct{ Secret string }
	client.Call(t, http.MethodPost, "/v1/webhooks", harness.Object{"url": "http://" + listener.Addr().String(), "events": events}).
		Expect(t, http.StatusCreated).Decode(t, &hook)
	r := &receiver{}
	r.verifier, err = standardwebhooks.NewWebhook(hook.Secret)
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: r}}
	server.Start()
	t.Cleanup(server.Close)
	return r
}

// awaitText waits until what has arrived at a test's server holds text.
func awaitText(t *testing.T, mutex *sync.Mutex, arrived *strings.Builder, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		mutex.Lock()
		defer mutex.Unlock()
		if !strings.Contains(arrived.String(), text) {
			return fmt.Errorf("nothing has arrived that holds %q", text)
		}
		return nil
	})
}

func TestAuditAndWebhooks(t *testing.T) {
	stack := harness.Shared(t)
	client := stack.NewTenant(t)
	events := func(query string) []auditEvent {
		var page struct{ Items []auditEvent }
		client.Call(t, http.MethodGet, "/v1/audit-events?"+query, nil).Expect(t, http.StatusOK).Decode(t, &page)
		return page.Items
	}
	hook := newReceiver(t, client, "sandbox.deleted")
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
	})

	t.Run("an expiry reaches a webhook", func(t *testing.T) {
		sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 1}).Expect(t, http.StatusOK)
		awaitText(t, &hook.mutex, &hook.bodies, `"reason":"its timeout passed"`)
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

		reverseActor := func() {
			_, err := database.Exec(t.Context(), `UPDATE audit_events SET actor = reverse(actor) WHERE tenant_id = $1 AND sequence = 3`, client.TenantID)
			require.NoError(t, err)
		}
		reverseActor()
		defer reverseActor()
		output, err = verify()
		assert.Error(t, err)
		assert.Contains(t, output, client.TenantID+": BROKEN: event 3 was changed")
		assert.Contains(t, output, "platform: intact")
	})
}
