package gateway_test

import (
	"bufio"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

// lines opens a stream, and returns a function that reads its next line other than a keepalive.
func (c client) lines(path string) func() object {
	response, err := c.open("GET", path, nil)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { response.Body.Close() })
	require.Equal(c.t, 200, response.StatusCode)
	scanner := bufio.NewScanner(response.Body)
	scanner.Buffer(nil, 1<<20)
	return func() (line object) {
		for line == nil || line["type"] == "keepalive" {
			require.True(c.t, scanner.Scan())
			line = answer{t: c.t, body: scanner.Text()}.object()
		}
		return line
	}
}

func TestReadsAreRecordedAndFeedNobody(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	f.do("POST", "/v1/webhooks", `{"url": "https://example.com/", "events": ["audit.event"]}`).expect(201)
	plain, withReads := f.lines(auditEvents+"/follow?sandbox="+id), f.lines(auditEvents+"/follow?reads=true&sandbox="+id)

	f.do("GET", sandbox, "").expect(200)
	f.token(`{"actor": "other"}`).do("GET", sandbox, "").expect(200)
	assert.Equal(t, 2, f.count(`audit_events WHERE action = 'sandbox.get' AND outcome = 'succeeded' AND sandbox_id = $1`, id))
	f.do("POST", sandbox+"/exec", `{"command": "cat"}`).expect(200)
	require.NoError(t, audit.Seal(t.Context(), f.pool, f.tenantID))

	require.Equal(t, []any{"ready", "ready"}, []any{plain()["type"], withReads()["type"]})
	assert.Equal(t, "command.exec", plain()["event"].(object)["action"])
	other := withReads()["event"].(object)
	assert.Subset(t, other, object{"action": "sandbox.get", "read": true})
	assert.Regexp(t, ":other$", other["actor"])

	_, err := webhooks.NewQueue(f.pool).Dispatch(t.Context())
	require.NoError(t, err)
	const delivered = `webhook_deliveries d JOIN audit_events e ON e.id = d.event_id WHERE e.action = $1`
	assert.Equal(t, 1, f.count(delivered, "command.exec"))
	assert.Zero(t, f.count(delivered, "sandbox.get"))

	listed := f.do("GET", auditEvents, "").column("action")
	assert.Contains(t, listed, "sandbox.get")
	assert.Equal(t, listed, f.do("GET", auditEvents, "").column("action"), "polling adds nothing to what it sees")
	assert.Len(t, f.do("GET", auditEvents+"?action=audit.list", "").column("id"), 2)
	for _, spelling := range []string{"false", "False", "0"} {
		assert.NotContains(t, f.do("GET", auditEvents+"?reads="+spelling, "").column("action"), "sandbox.get")
	}
	assert.Len(t, f.do("GET", auditEvents+"/export?action=sandbox.get", "").events(), 2)

	f.sql(`UPDATE audit_events SET plain_read = true WHERE action = 'command.exec'`)
	assert.Equal(t, false, f.do("GET", auditEvents+"/verify", "").object()["intact"], "an event was hidden as a read")
}
