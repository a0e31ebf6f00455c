// Package egresstest stands in for the internet and the scheduler around an egress proxy, on loopback alone.
package egresstest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	// Address is that of every name below example.com. The world's dialer leads it to loopback, so no packet carries it.
	Address = "203.0.113.7"
	// Banner is what the server on port 22 says first. It then echoes until its input ends, and says Farewell.
	Banner, Farewell = "SSH-2.0-test\r\n", "bye\n"
	// Placeholder stands for the secret of Bind.
	Placeholder = "glovebox_secret_token"
)

// World has a DNS server, and servers on the ports 22, 80, 443 and 8443. The last has a certificate that nobody trusts.
type World struct {
	*http.ServeMux
	// Public issues the servers' certificates, and Tenant the proxy's.
	Public, Tenant *Authority

	resolver netip.AddrPort
	ports    map[uint16]string

	mutex     sync.Mutex
	version   uint64
	secret    *schedulerv1.SecretValue
	queries   []string
	dials     []string
	requests  []*http.Request
	decisions []*schedulerv1.Decision
}

// New starts a world whose HTTP servers greet with "hello from HOST", except at the paths that the test handles.
func New(t *testing.T) *World {
	t.Helper()
	w := &World{ServeMux: http.NewServeMux(), Public: NewAuthority(t), Tenant: NewAuthority(t), ports: map[uint16]string{}}
	for port, issuer := range map[uint16]*Authority{80: nil, 443: w.Public, 8443: NewAuthority(t)} {
		server := httptest.NewUnstartedServer(w)
		server.Config.ErrorLog, server.Config.Protocols = log.New(io.Discard, "", 0), new(http.Protocols)
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetHTTP2(true)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		if issuer == nil {
			server.Start()
		} else {
			server.TLS = &tls.Config{Certificates: []tls.Certificate{issuer.issue(t)}, NextProtos: []string{"h2", "http/1.1"}}
			server.StartTLS()
		}
		t.Cleanup(server.Close)
		t.Cleanup(server.CloseClientConnections)
		w.ports[port] = server.Listener.Addr().String()
	}
	w.ports[22] = serveEcho(t)

	packets, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = packets.Close() })
	go dns.ActivateAndServe(nil, packets, dns.HandlerFunc(w.resolve)) //nolint:errcheck // It ends when the socket is closed.
	w.resolver = packets.LocalAddr().(*net.UDPAddr).AddrPort()
	return w
}

func serveEcho(t *testing.T) string {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(Banner), conn, strings.NewReader(Farewell)))
			}()
		}
	}()
	return listener.Addr().String()
}

func (w *World) ServeHTTP(response http.ResponseWriter, r *http.Request) {
	w.mutex.Lock()
	w.requests = append(w.requests, r.Clone(context.Background()))
	w.mutex.Unlock()
	if _, pattern := w.Handler(r); pattern != "" {
		w.ServeMux.ServeHTTP(response, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprintln(response, "hello from", r.Host)
}

// resolve gives closed.example.com an address outside the opened range.
func (w *World) resolve(response dns.ResponseWriter, query *dns.Msg) {
	question, reply := query.Question[0], new(dns.Msg).SetReply(query)
	w.mutex.Lock()
	w.queries = append(w.queries, strings.TrimSuffix(question.Name, "."))
	w.mutex.Unlock()
	address := net.ParseIP(Address)
	if question.Name == "closed.example.com." {
		address = net.IPv4(127, 0, 0, 1)
	}
	if reply.RecursionAvailable = true; !strings.HasSuffix(question.Name, ".example.com.") {
		reply.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: address}}
	}
	_ = response.WriteMsg(reply)
}

// Config returns the settings of a proxy in this world.
func (w *World) Config() egress.Config {
	roots := x509.NewCertPool()
	roots.AddCert(w.Public.Certificate)
	return egress.Config{
		Roots: roots,
		Dialer: addresses.Dialer{
			Rules: func(context.Context) (addresses.Rules, error) {
				return addresses.Rules{Open: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24")}}, nil
			},
			Resolve: egress.ResolverAt(w.resolver).LookupNetIP,
			Dial:    w.dial,
		},
		Secrets: func(context.Context, *schedulerv1.GetSecretsRequest) (*schedulerv1.GetSecretsResponse, error) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			return &schedulerv1.GetSecretsResponse{CaKey: w.Tenant.pkcs8, Secrets: []*schedulerv1.SecretValue{w.secret}}, nil
		},
		Record: func(decision *schedulerv1.Decision) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.decisions = append(w.decisions, decision)
		},
	}
}

func (w *World) dial(ctx context.Context, network, address string) (net.Conn, error) {
	w.mutex.Lock()
	w.dials = append(w.dials, address)
	w.mutex.Unlock()
	server, listening := w.ports[netip.MustParseAddrPort(address).Port()]
	if !listening {
		return nil, syscall.ECONNREFUSED
	}
	return new(net.Dialer).DialContext(ctx, network, server)
}

// Rules reads rules such as "example.com" and "GET,HEAD example.com /a/* /b".
func Rules(texts ...string) (rules []*agentv1.NetworkRule) {
	for _, text := range texts {
		rule, fields := &agentv1.NetworkRule{}, strings.Fields(text)
		if len(fields) > 1 && !strings.HasPrefix(fields[1], "/") {
			rule.Methods, fields = strings.Split(fields[0], ","), fields[1:]
		}
		rule.Host, rule.Paths = fields[0], fields[1:]
		rules = append(rules, rule)
	}
	return rules
}

// Policy returns one that is newer than any before.
func (w *World) Policy(allow ...string) *agentv1.Policy {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.version++
	return &agentv1.Policy{Version: w.version, CaCertificate: w.Tenant.PEM, Network: &agentv1.NetworkRules{Allow: Rules(allow...)}}
}

// Bind gives the world's one secret a new value, and binds it to hosts in a policy, as the variable TOKEN.
func (w *World) Bind(policy *agentv1.Policy, value string, hosts ...string) *agentv1.Policy {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.secret = &schedulerv1.SecretValue{SecretId: "secret", Version: w.secret.GetVersion() + 1, Value: []byte(value)}
	policy.Secrets = []*agentv1.SecretBinding{{
		SecretId: "secret", Name: "token", Version: w.secret.GetVersion(), Env: "TOKEN", Placeholder: Placeholder, Hosts: hosts,
	}}
	return policy
}

// Forget clears what the world has seen.
func (w *World) Forget() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.queries, w.dials, w.requests, w.decisions = nil, nil, nil, nil
}

func copyOf[T any](w *World, list *[]T) []T {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(*list)
}

// Queries returns the names that the DNS server has been asked for.
func (w *World) Queries() []string { return copyOf(w, &w.queries) }

// Dials returns the addresses that the proxy has dialled.
func (w *World) Dials() []string { return copyOf(w, &w.dials) }

// Requests returns what has reached the HTTP servers.
func (w *World) Requests() []*http.Request { return copyOf(w, &w.requests) }

// LastRequest returns the latest of them.
func (w *World) LastRequest() *http.Request {
	requests := w.Requests()
	return requests[len(requests)-1]
}

// Decisions returns what the proxy has recorded.
func (w *World) Decisions() []*schedulerv1.Decision { return copyOf(w, &w.decisions) }
