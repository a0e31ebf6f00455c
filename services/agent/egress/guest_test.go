package egress_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// patience is only ever waited out by a failing test.
const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// guest reaches a proxy over loopback. In place of the link's rules, each connection begins with its destination.
type guest struct {
	*egresstest.World
	t        *testing.T
	dir      string
	proxy    *egress.Sandbox
	address  string
	resolver *net.Resolver
}

func newGuest(t *testing.T, allow ...string) *guest {
	g := &guest{World: egresstest.New(t), t: t, dir: t.TempDir()}
	g.restart(g.Config())
	g.proxy.SetPolicy(g.Policy(allow...))
	return g
}

// restart replaces the proxy with a new one on the same folder.
func (g *guest) restart(config egress.Config) {
	if g.proxy != nil {
		g.proxy.Detach()
	}
	streams, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(g.t, err)
	queries, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(g.t, err)
	g.address, g.resolver = streams.Addr().String(), egress.ResolverAt(queries.LocalAddr().(*net.UDPAddr).AddrPort())
	g.proxy = egress.NewSandbox(config, "sandbox", g.dir)
	g.proxy.Attach(link{streams}, queries)
	g.t.Cleanup(g.proxy.Detach)
}

type link struct{ net.Listener }

type intercepted struct {
	*net.TCPConn
	destination netip.AddrPort
}

func (c intercepted) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(c.destination) }

func (l link) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	accepted, destination := intercepted{TCPConn: conn.(*net.TCPConn)}, make([]byte, 6)
	if _, err := io.ReadFull(conn, destination); err != nil {
		return nil, err
	}
	return accepted, accepted.destination.UnmarshalBinary(destination)
}

func (g *guest) lookUp(name string) netip.Addr {
	found, err := g.resolver.LookupNetIP(g.t.Context(), "ip", name+".")
	require.NoError(g.t, err)
	require.Len(g.t, found, 1)
	return found[0].Unmap()
}

func (g *guest) dial(target string) *net.TCPConn {
	destination, err := netip.ParseAddrPort(target)
	if name, port, _ := net.SplitHostPort(target); err != nil {
		destination = netip.MustParseAddrPort(g.lookUp(name).String() + ":" + port)
	}
	conn, err := net.Dial("tcp4", g.address)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(g.t, conn.SetDeadline(time.Now().Add(patience)))
	encoded, _ := destination.MarshalBinary()
	_, err = conn.Write(encoded)
	require.NoError(g.t, err)
	return conn.(*net.TCPConn)
}

// say sends text, closes for writing, and returns all that comes back.
func (g *guest) say(target, text string) string {
	conn := g.dial(target)
	_, _ = io.WriteString(conn, text)
	_ = conn.CloseWrite()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// hold returns a connection to the echo server that has been let through.
func (g *guest) hold(host string) net.Conn {
	conn := g.dial(host + ":22")
	banner, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(g.t, err)
	require.Equal(g.t, egresstest.Banner, banner)
	return conn
}

func requireOpen(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.WriteString(conn, "\x00")
	require.NoError(t, err)
	_, err = conn.Read(make([]byte, 1))
	require.NoError(t, err)
}

func requireReset(t *testing.T, conn io.Reader) {
	t.Helper()
	_, err := io.Copy(io.Discard, conn)
	require.ErrorContains(t, err, "reset")
}

func (g *guest) tlsConfig(serverName string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(g.Public.Certificate)
	roots.AddCert(g.Tenant.Certificate)
	return &tls.Config{RootCAs: roots, ServerName: serverName}
}

func (g *guest) client(http2 bool) *http.Client {
	transport := &http.Transport{
		DialContext:     func(_ context.Context, _, target string) (net.Conn, error) { return g.dial(target), nil },
		TLSClientConfig: g.tlsConfig(""), Protocols: new(http.Protocols), DisableCompression: true,
	}
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetHTTP2(http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	return &http.Client{Transport: transport}
}

type answer struct {
	*http.Response
	text string
}

func (a answer) reason() string { return a.Header.Get("Glovebox-Reason") }

// send takes "METHOD URL" or a URL, and headers' names and values in turn.
func (g *guest) send(client *http.Client, line string, headers ...string) answer {
	g.t.Helper()
	method, url, found := strings.Cut(line, " ")
	if !found {
		method, url = http.MethodGet, line
	}
	request, err := http.NewRequest(method, url, nil)
	require.NoError(g.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	require.NoError(g.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(g.t, err)
	return answer{response, string(text)}
}

// get is send on a connection of its own.
func (g *guest) get(line string, headers ...string) answer {
	g.t.Helper()
	client := g.client(false)
	defer client.CloseIdleConnections()
	return g.send(client, line, headers...)
}

func (g *guest) opened(a answer) bool { return a.TLS.VerifiedChains[0][1].Equal(g.Tenant.Certificate) }

// recorded lists the decisions of a kind, as "host:port METHOD /path reason secret approval" without what is empty.
func (g *guest) recorded(kind schedulerv1.Decision_Kind) (lines []string) {
	for _, d := range g.Decisions() {
		if d.GetKind() == kind && !d.GetSummary() {
			line := fmt.Sprint(d.GetHost(), ":", d.GetPort(), " ", d.GetMethod(), " ", d.GetPath(), " ", d.GetReason(), " ", d.GetSecret(), " ", d.GetApprovalId())
			lines = append(lines, strings.Join(strings.Fields(strings.TrimPrefix(line, ":0")), " "))
		}
	}
	return lines
}

func eachVersion(t *testing.T, test func(t *testing.T, http2 bool)) {
	t.Run("HTTP 1", func(t *testing.T) { test(t, false) })
	t.Run("HTTP 2", func(t *testing.T) { test(t, true) })
}
