package gateway_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// follow opens a stream as soon as there is room, since a request counts until just after its answer.
func (c client) follow() (stream *http.Response) {
	require.Eventually(c.t, func() bool {
		var err error
		if stream, err = c.open("GET", "/v1/sandboxes/follow", nil); err != nil {
			return false
		}
		c.t.Cleanup(func() { _ = stream.Body.Close() })
		return stream.StatusCode == http.StatusOK
	}, patience, tick)
	return stream
}

func TestATenantsOpenRequestsAreLimited(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Capacity.TenantRequests = 3 })
	id, _ := f.sandbox("")
	e2b, person, address := f.e2bHeaders(id), f.newSession(f.tenantID, "owner"), strings.TrimPrefix(f.url, "http://")
	f.follow()
	f.follow()
	last := f.follow()

	assert.Contains(t, f.do("GET", "/v1/me", "").problem(429, "rate_limited"), "3 requests and streams")
	assert.Regexp(t, `^429 `, f.mcp(listTools))
	for _, head := range []string{f.rawHead("GET /health", e2b), f.rawHead("GET /", toPort(id, closedPort)), f.rawHead("GET /sandboxes", "")} {
		status, err := bufio.NewReader(sendRaw(t, address, head)).ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, status, " 429 ", head)
	}
	person.do("GET", "/v1/sandboxes", "").expect(200)
	f.newKey(f.newTenant(), nil).do("GET", "/v1/sandboxes", "").expect(200)

	require.NoError(t, last.Body.Close())
	require.Eventually(t, func() bool { return strings.Contains(f.mcp(toolCall("list_sandboxes", `{}`)), id) }, patience, tick,
		"an adapter's own calls take no further room")
}

func TestStrangersConnectionsMakeWay(t *testing.T) {
	const limit = 8
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Capacity.Connections = limit })
	stream := f.follow()
	var held []net.Conn
	for range 2 * limit {
		held = append(held, sendRaw(t, strings.TrimPrefix(f.url, "http://"), "GET / HTTP/1.1\r\n"))
	}
	for _, conn := range held[:limit] {
		assert.Empty(t, awaitClose(t, conn))
	}
	id, _ := f.sandbox("")
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), id); {
		require.True(t, lines.Scan(), "the stream was cut")
	}

	for range limit/2 - 1 {
		f.follow()
	}
	f.do("GET", "/v1/me", "").problem(429, "rate_limited")
	f.newKey(f.newTenant(), nil).follow()
}

func TestAFloodOfWrongKeysLocksNobodyOut(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Capacity.StrangerRate = 1 })
	var pending []<-chan answer
	for range 20 {
		pending = append(pending, client{t: t, url: f.url, key: auth.NewSecret().Key()}.start("GET", "/v1/me", ""))
	}
	pending = append(pending, f.start("GET", "/v1/me", ""), f.admin.start("GET", "/v1/me", ""))
	assert.Equal(t, map[int]int{200: 2, 401: 20}, statuses(pending))
}

func TestAFloodOfWrongSignaturesLocksNobodyOut(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Capacity.StrangerRate = 1 })
	id, sandbox := f.sandbox("")
	f.do("PUT", sandbox+"/files?path=/a", "signed for").expect(204)
	download := func(token string) <-chan answer {
		sum := sha256.Sum256([]byte("/a:read::" + token))
		return client{t: t, url: f.url}.start("GET", "/files?path=/a&signature=v1_"+url.QueryEscape(base64.RawStdEncoding.EncodeToString(sum[:])), "")
	}
	token := f.e2bToken(id)
	wrong := []<-chan answer{download("a"), download("b"), download("c")}
	assert.Equal(t, "signed for", (<-download(token)).expect(200).body)
	assert.Equal(t, map[int]int{401: 3}, statuses(wrong))
}
