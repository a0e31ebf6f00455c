package e2e

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// webServer shows a request's headers, echoes a body or one short WebSocket message, and holds an event stream open.
const webServer = `
import base64, hashlib, socketserver
class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline().removeprefix(b"\r\n"), b""))
        fields = dict(line.split(b": ", 1) for line in head.splitlines()[1:])
        if key := fields.get(b"Sec-Websocket-Key"):
            accept = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
            self.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n\r\n" % accept)
            length, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
            self.wfile.write(bytes([129, length, *(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(length)))]))
        elif b"/events" in head:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: first\n")
            self.rfile.read()
        else:
            body = self.rfile.read(int(fields.get(b"Content-Length", -1 if b"/raw" in head else 0)))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + (body or head))
socketserver.ThreadingTCPServer(("127.0.0.1", 8000), Handler).serve_forever()
`

// newBrowser returns a client with cookies, for which every name leads to the gateway.
func newBrowser(t *testing.T, gatewayURL string) *http.Client {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &http.Client{Jar: jar, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(gatewayURL, "http://"))
		},
	}}
}

func TestServiceURLs(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
		defer cancel()
		tenant := harness.Shared(t).NewTenant(t)
		sandbox := tenant.Create(t, harness.Object{"runtime": runtime, "auto_resume": true})
		byHeader := []string{"Glovebox-Sandbox", sandbox.ID, "Glovebox-Port", "8000"}
		tenant.Call(t, "GET", "/", nil, byHeader...).Problem(t, 502, "port_closed")
		sandbox.Call(t, "POST", "/processes", harness.Object{"argv": []string{"python3", "-S", "-c", webServer}}).Expect(t, 201)
		harness.Eventually(t, func() error { return tenant.JSON(ctx, "POST", "/", "{}", &harness.Object{}, byHeader...) })
		large := []byte(strings.Repeat("0123456789abcdef", 1<<17))
		assert.Equal(t, large, tenant.Call(t, "PUT", "/", large, byHeader...).Expect(t, 200).Body)

		var port, link struct{ ID, URL string }
		sandbox.Call(t, "GET", "/ports/8000", nil).Expect(t, 200).Decode(t, &port)
		sandbox.Call(t, "POST", "/ports/8000/links", nil).Expect(t, 201).Decode(t, &link)
		browser := newBrowser(t, tenant.URL)
		open := func(url string, status int) io.Reader {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
			require.NoError(t, err)
			request.Header.Set("Accept", "text/html")
			response, err := browser.Do(request)
			require.NoError(t, err)
			t.Cleanup(func() { _ = response.Body.Close() })
			require.Equal(t, status, response.StatusCode, url)
			return response.Body
		}
		open(port.URL, 401)
		seen, err := io.ReadAll(open(link.URL, 200))
		require.NoError(t, err)
		assert.Contains(t, string(seen), "Host: 8000-"+sandbox.ID+".localhost")
		assert.NotRegexp(t, "(?i)glovebox|gbl_", string(seen))

		socket, _, err := websocket.Dial(ctx, port.URL, &websocket.DialOptions{HTTPClient: browser})
		require.NoError(t, err)
		defer func() { _ = socket.CloseNow() }()
		require.NoError(t, socket.Write(ctx, websocket.MessageText, []byte("echo")))
		_, echo, err := socket.Read(ctx)
		require.NoError(t, err)
		assert.Equal(t, "echo", string(echo))

		// The server answers this one only after the client's half-close.
		raw := attachTo(t, sandbox, "/ports/8000/tunnel")
		raw.send(websocket.MessageBinary, "GET /raw\r\n\r\nall of it")
		raw.send(websocket.MessageBinary, "")
		answer, err := io.ReadAll(websocket.NetConn(ctx, raw.socket, websocket.MessageBinary))
		require.NoError(t, err)
		assert.Equal(t, "HTTP/1.0 200 OK\r\n\r\nall of it", string(answer))

		requireStreamIsCutBy := func(end func()) {
			events := bufio.NewReader(open(port.URL+"/events", 200))
			first, _ := events.ReadString('\n')
			require.Equal(t, "data: first\n", first)
			end()
			_, err := io.ReadAll(events)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		}
		requireStreamIsCutBy(func() { sandbox.Call(t, "DELETE", "/ports/8000/links/"+link.ID, nil).Expect(t, 204) })
		open(port.URL, 401)
		sandbox.Call(t, "PUT", "/ports/8000/share", nil).Expect(t, 200)
		open(strings.Replace(port.URL, sandbox.ID, sandbox.Fork(t, 1)[0].ID, 1), 401)
		requireStreamIsCutBy(func() { sandbox.Pause(t, nil) })
		if runtime == "kata" {
			open(port.URL, 502) // It wakes, without its processes.
		} else {
			open(port.URL, 200)
		}
	})
}
