package egress_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func TestWhatIsNotAllowedIsExplainedAndNeverLookedUp(t *testing.T) {
	g := newGuest(t, "one.example.com:443", "203.0.113.0/25:22")
	for _, url := range []string{"http://two.example.com", "https://two.example.com", "http://one.example.com", "https://" + egresstest.Address} {
		for _, http2 := range []bool{false, true} {
			refused := g.send(g.client(http2), url)
			require.Equal(t, http.StatusForbidden, refused.StatusCode, url)
			require.Equal(t, "not_allowed", refused.reason())
			require.Contains(t, refused.text, "Ask for an approval")
		}
	}
	require.Contains(t, g.say("two.example.com:22", "SSH-2.0-client\r\n"), "does not allow two.example.com:22", "a range allows no name")
	silent, err := io.ReadAll(g.dial("two.example.com:3306"))
	require.NoError(t, err)
	require.Contains(t, string(silent), "does not allow two.example.com:3306")

	require.Empty(t, g.Queries())
	require.Empty(t, g.Dials())
	require.Zero(t, g.proxy.SentBytes())
	require.Contains(t, g.recorded(pb.Decision_KIND_BLOCKED), "two.example.com:443 not_allowed")
}

func TestWhatIsAllowedPassesUnopened(t *testing.T) {
	g := newGuest(t, "*.example.com", "203.0.113.0/24:22")
	for _, host := range []string{"one.example.com", egresstest.Address} {
		for _, text := range []string{"", "ping", "SET key http://example.com\r\n", "\x16\x01\x00\x00\x07\x00", "\x16", strings.Repeat("x", 200<<10)} {
			before := g.proxy.SentBytes()
			require.True(t, egresstest.Banner+text+egresstest.Farewell == g.say(host+":22", text), "%.20q", text)
			require.Eventually(t, func() bool { return g.proxy.SentBytes()-before == int64(len(text)) }, patience, time.Millisecond)
		}
	}
	waiting := g.hold("one.example.com")
	_, err := io.WriteString(waiting, "ping")
	require.NoError(t, err)
	_, err = io.ReadFull(waiting, make([]byte, 4))
	require.NoError(t, err, "what could still become HTTP is not held back")
	// These come after the counting, since their connections may send more at any time.
	eachVersion(t, func(t *testing.T, http2 bool) {
		require.Equal(t, "hello from one.example.com\n", g.send(g.client(http2), "http://one.example.com").text)
		require.Equal(t, http2, g.LastRequest().ProtoMajor == 2)
		require.False(t, g.opened(g.send(g.client(http2), "https://ONE.example.com")))
	})
	require.Equal(t, []string{"one.example.com:22", "203.0.113.7:22", "one.example.com:80", "one.example.com:443"}, g.recorded(pb.Decision_KIND_ALLOWED))
}

func TestAnotherNameOnTheSameAddressIsOutOfReach(t *testing.T) {
	g := newGuest(t, "one.example.com")
	const first = "GET / HTTP/1.1\r\nHost: one.example.com\r\n\r\n"
	for _, text := range []string{
		"GET / HTTP/1.1\r\nHost: two.example.com\r\n\r\n",
		"get / HTTP/1.1\r\nHost: two.example.com:80\r\n\r\n",
		"GET http://two.example.com/ HTTP/1.1\r\nHost: one.example.com\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: " + egresstest.Address + "\r\n\r\n",
		"CONNECT two.example.com:80 HTTP/1.1\r\nHost: one.example.com\r\n\r\n",
		"CONNECT one.example.com:80 HTTP/1.1\r\nHost: one.example.com\r\n\r\n",
		"GET /" + strings.Repeat("a", 9000) + " HTTP/1.1\r\nHost: two.example.com\r\n\r\n",
	} {
		require.Contains(t, g.say("one.example.com:80", text), "403 Forbidden", "%.60s", text)
		require.Regexp(t, `(?s)200 OK.*403 Forbidden`, g.say("one.example.com:80", first+text))
	}
	for _, text := range []string{
		"\r\n\r\nGET / HTTP/1.1\r\nHost: two.example.com\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: one.example.com\r\nHost: two.example.com\r\n\r\n",
		strings.Repeat("G", 100<<10) + " / HTTP/1.1\r\nHost: two.example.com\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: one.example.com\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n",
	} {
		g.say("one.example.com:80", text)
	}
	require.Equal(t, "name_mismatch", g.send(g.client(true), "http://one.example.com", "Host", "two.example.com").reason())

	conn := tls.Client(g.dial("one.example.com:443"), g.tlsConfig("two.example.com"))
	fmt.Fprint(conn, first)
	refused, _ := io.ReadAll(conn)
	require.Contains(t, string(refused), `but names "two.example.com"`)
	nameless := tls.Client(g.dial("one.example.com:443"), &tls.Config{InsecureSkipVerify: true})
	require.NoError(t, nameless.Handshake())
	require.NoError(t, nameless.ConnectionState().PeerCertificates[0].CheckSignatureFrom(g.Tenant.Certificate), "it is the proxy that answers")
	afterWarning := g.dial("one.example.com:443")
	_, _ = afterWarning.Write([]byte{21, 0, 0, 0, 2, 1, 90})
	require.Error(t, tls.Client(afterWarning, &tls.Config{ServerName: "two.example.com", NextProtos: []string{"other"}}).Handshake())

	for _, request := range g.Requests() {
		require.Equal(t, "one.example.com", request.Host)
		require.Empty(t, request.Header.Get("Upgrade"))
	}
	require.NotContains(t, g.Queries(), "two.example.com")
}

func TestARuleThatDeniesHoldsUnderEitherName(t *testing.T) {
	g := newGuest(t)
	policy := g.Policy("*")
	policy.Network.Deny = egresstest.Rules("two.example.com", "203.0.113.0/24:22")
	g.proxy.SetPolicy(policy)
	require.Equal(t, "denied", g.get("http://two.example.com").reason())
	require.Equal(t, "denied", g.get("http://"+egresstest.Address, "Host", "TWO.example.com.").reason())
	require.ErrorContains(t, tls.Client(g.dial(egresstest.Address+":443"), &tls.Config{ServerName: "two.example.com", NextProtos: []string{"other"}}).Handshake(), "access denied")
	require.Contains(t, g.say("one.example.com:22", "\x00"), "denies this host")
	require.NotContains(t, g.Dials(), egresstest.Address+":22")
	require.Equal(t, http.StatusOK, g.get("http://"+egresstest.Address, "Host", "one.example.com").StatusCode)

	policy = g.Policy("*")
	policy.Network.Deny = egresstest.Rules("DELETE *")
	g.proxy.SetPolicy(policy)
	require.Equal(t, http.StatusOK, g.get("https://one.example.com").StatusCode)
	require.Equal(t, "denied", g.get("DELETE https://one.example.com").reason())
}

func TestAFailingUpstreamIsExplained(t *testing.T) {
	g := newGuest(t, "*", "GET one.example.com")
	require.Contains(t, g.get("https://missing.example.org").text, "the name does not exist")
	require.Contains(t, g.get("http://one.example.com:81").text, "refused the connection")
	g.Forget()
	require.Equal(t, "closed_address", g.get("https://closed.example.com").reason())
	require.Empty(t, g.Dials())
	require.Equal(t, []string{"closed.example.com:443 closed_address"}, g.recorded(pb.Decision_KIND_BLOCKED))
}

func TestRulesForMethodsAndPaths(t *testing.T) {
	eachVersion(t, func(t *testing.T, http2 bool) {
		g := newGuest(t)
		policy := g.Policy("GET one.example.com /public/*", "two.example.com", "GET "+egresstest.Address)
		policy.Network.Deny = egresstest.Rules("DELETE two.example.com")
		g.proxy.SetPolicy(policy)
		client := g.client(http2)
		for _, scheme := range []string{"http", "https"} {
			for line, want := range map[string]string{
				"GET ://one.example.com/public/a%2fb?x=;y": "", "PUT ://two.example.com/": "", "GET ://" + egresstest.Address: "",
				"POST ://one.example.com/public/a": "not_allowed", "GET ://one.example.com/private": "not_allowed",
				"GET ://one.example.com/public/../private": "not_allowed", "GET ://one.example.com/public/%2e%2e%2fprivate": "not_allowed",
				"DELETE ://two.example.com/": "denied", "delete ://two.example.com/": "denied",
			} {
				g.Forget()
				got := g.send(client, strings.Replace(line, "://", scheme+"://", 1), "X-HTTP-Method-Override", "DELETE")
				require.Equal(t, want, got.reason(), "%s: %s", line, got.text)
				require.Equal(t, want == "", len(g.Requests()) == 1, line)
				if want == "" {
					require.Equal(t, got.Request.URL.RequestURI(), g.LastRequest().RequestURI)
					require.Empty(t, g.LastRequest().Header.Get("X-HTTP-Method-Override"))
				}
			}
		}
		require.Equal(t, "name_mismatch", g.send(client, "https://one.example.com/public/a", "Host", "two.example.com").reason())
		require.Contains(t, g.say("two.example.com:22", "SSH-2.0-client\r\n"), "denies", "what cannot be read could be any request")
		require.Contains(t, g.send(client, "https://one.example.com:8443/public/a").text, "has a certificate that is not valid")
	})
}

func TestBodiesStreamBothWays(t *testing.T) {
	eachVersion(t, func(t *testing.T, http2 bool) {
		g := newGuest(t, "POST one.example.com")
		g.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			controller := http.NewResponseController(w)
			_ = controller.EnableFullDuplex()
			for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = controller.Flush() {
				fmt.Fprintln(w, lines.Text())
			}
		})
		upload, write := io.Pipe()
		go fmt.Fprintln(write, "first")
		response, err := g.client(http2).Post("https://one.example.com", "", upload)
		require.NoError(t, err)
		defer response.Body.Close()
		lines := bufio.NewScanner(response.Body)
		require.True(t, lines.Scan())
		fmt.Fprintln(write, "second")
		require.True(t, lines.Scan())
		require.Equal(t, "second", lines.Text())
		require.NoError(t, write.Close())
		require.False(t, lines.Scan())
		require.NoError(t, lines.Err())
	})
}

func (g *guest) serveEndlessly() {
	g.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
}

func (g *guest) openEndless(url string, header http.Header) io.Reader {
	request, err := http.NewRequest(http.MethodGet, url+"/endless", nil)
	require.NoError(g.t, err)
	request.Header = header
	response, err := g.client(false).Do(request)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(g.t, http.StatusOK, response.StatusCode)
	return response.Body
}

func TestAChangeEndsJustWhatItNoLongerAllows(t *testing.T) {
	g := newGuest(t, "one.example.com", "two.example.com:22", "three.example.com", "GET four.example.com")
	g.serveEndlessly()
	kept, withdrawn, narrowed := g.hold("one.example.com"), g.hold("two.example.com"), g.hold("three.example.com")
	request := g.openEndless("https://four.example.com", http.Header{})
	g.proxy.SetPolicy(g.Policy("one.example.com", "GET three.example.com", "PUT four.example.com"))
	requireOpen(t, kept)
	requireReset(t, withdrawn)
	requireReset(t, narrowed)
	requireReset(t, request)

	policy := g.Policy("one.example.com", "203.0.113.0/24")
	policy.Network.Deny = egresstest.Rules(egresstest.Address)
	g.proxy.SetPolicy(policy)
	requireReset(t, kept)

	g.proxy.SetPolicy(g.Policy("one.example.com"))
	g.proxy.SetPolicy(policy)
	last := g.hold("one.example.com")
	g.proxy.Detach()
	requireReset(t, last)
}

func granted(policy *agentv1.Policy, grant *agentv1.Grant, rule string) *agentv1.Policy {
	policy.Network.Allow = append(policy.Network.Allow, egresstest.Rules(rule)...)
	policy.Network.Allow[len(policy.Network.Allow)-1].Grant = grant
	return policy
}

func TestAGrantExpiresByItself(t *testing.T) {
	g := newGuest(t, "one.example.com")
	held := g.hold("one.example.com")
	g.proxy.SetPolicy(granted(g.Policy(), &agentv1.Grant{ExpiresAt: timestamppb.New(time.Now().Add(time.Hour))}, "one.example.com"))
	requireOpen(t, held)
	g.proxy.SetPolicy(granted(g.Policy(), &agentv1.Grant{ExpiresAt: timestamppb.New(time.Now().Add(50 * time.Millisecond))}, "one.example.com"))
	requireReset(t, held)
	require.Equal(t, "not_allowed", g.get("http://one.example.com").reason())
}

func TestAskingAndAGrantThatIsGoodOnce(t *testing.T) {
	g := newGuest(t)
	asking := func() *agentv1.Policy {
		policy := g.Policy("two.example.com")
		policy.Network.Ask = egresstest.Rules("one.example.com", "POST three.example.com")
		return policy
	}
	g.proxy.SetPolicy(asking())
	require.Equal(t, "approval_required", g.get("http://one.example.com/a").reason())
	require.Equal(t, "approval_required", g.get("POST https://three.example.com/a?private").reason())
	require.Equal(t, []string{"one.example.com:80 approval_required", "three.example.com:443 POST /a approval_required"}, g.recorded(pb.Decision_KIND_ASKED))
	require.Empty(t, g.Queries())

	g.Forget()
	policy := granted(asking(), &agentv1.Grant{ApprovalId: "once", Once: true}, "*.example.com")
	g.proxy.SetPolicy(policy)
	g.hold("two.example.com")
	require.Empty(t, g.recorded(pb.Decision_KIND_GRANT_SPENT), "a standing rule comes first")
	held := g.hold("one.example.com")
	require.Equal(t, "approval_required", g.get("http://one.example.com").reason())
	require.Len(t, g.recorded(pb.Decision_KIND_ASKED), 1)
	require.Equal(t, []string{"once"}, g.recorded(pb.Decision_KIND_GRANT_SPENT))
	g.proxy.SetPolicy(policy)
	requireOpen(t, held)

	parent := g.proxy
	g.restart(g.Config())
	g.proxy.SetPolicy(policy)
	require.Equal(t, "approval_required", g.get("http://one.example.com").reason())
	g.dir = t.TempDir()
	g.restart(g.Config())
	require.NoError(t, g.proxy.Inherit(parent))
	g.proxy.SetPolicy(policy)
	require.Equal(t, "approval_required", g.get("http://one.example.com").reason())
}

func TestTheCeilingMustAllowAsWell(t *testing.T) {
	g := newGuest(t)
	policy := g.Policy("*")
	policy.Ceiling = &agentv1.NetworkRules{Allow: egresstest.Rules("GET one.example.com"), Ask: egresstest.Rules("two.example.com")}
	g.proxy.SetPolicy(policy)
	for line, want := range map[string]string{
		"https://one.example.com": "", "https://two.example.com": "", "PUT https://one.example.com": "above_ceiling", "https://three.example.com": "above_ceiling",
	} {
		require.Equal(t, want, g.get(line).reason(), line)
	}
	require.NotContains(t, g.Queries(), "three.example.com")
}

func TestARuleThatCannotBeReadDeniesAll(t *testing.T) {
	g := newGuest(t)
	policy := g.Policy("*")
	policy.Network.Deny = egresstest.Rules("a?b")
	g.proxy.SetPolicy(policy)
	require.Equal(t, "denied", g.get("http://one.example.com").reason())
}

func TestMonitoringReportsAndBlocksNothing(t *testing.T) {
	g := newGuest(t)
	policy := g.Policy("*.example.com")
	policy.Monitor = &agentv1.NetworkRules{Allow: egresstest.Rules("one.example.com", "GET two.example.com")}
	g.proxy.SetPolicy(policy)
	for line, opened := range map[string]bool{
		"PUT https://one.example.com": false, "https://two.example.com/a": true, "PUT https://two.example.com/a": true, "https://three.example.com": false,
	} {
		got := g.get(line)
		require.Equal(t, http.StatusOK, got.StatusCode)
		require.Equal(t, opened, g.opened(got), line)
	}
	requireOpen(t, g.hold("two.example.com"))
	require.ElementsMatch(t, []string{"two.example.com:443 PUT /a not_allowed", "three.example.com:443 not_allowed", "two.example.com:22 not_allowed"},
		g.recorded(pb.Decision_KIND_WOULD_BLOCK))
}

func TestLimitsOnConnectionsAndBandwidth(t *testing.T) {
	g := newGuest(t)
	config := g.Config()
	config.MaxConnections = 2
	g.restart(config)
	policy := g.Policy("one.example.com")
	policy.MaxConnections, policy.MaxBytesPerSecond = 100, 256<<10
	g.proxy.SetPolicy(policy)
	first := g.hold("one.example.com")
	g.hold("one.example.com")
	require.Equal(t, http.StatusTooManyRequests, g.get("https://one.example.com").StatusCode, "the operator's limit bounds the policy's")
	require.NoError(t, first.Close())

	// A busy machine can only make it slower.
	text, began := strings.Repeat("\x00", 96<<10), time.Time{}
	for echoed := ""; !strings.Contains(echoed, text); echoed = g.say("one.example.com:22", text) {
		began = time.Now()
	}
	require.GreaterOrEqual(t, time.Since(began), 200*time.Millisecond)
}

func TestAFloodIsSummarisedAndHidesNothingElse(t *testing.T) {
	const flood = 300
	g := newGuest(t, "one.example.com")
	for i := range flood {
		g.say(fmt.Sprintf("n%d.example.com:80", i%100), "\x00")
	}
	g.hold("one.example.com")
	require.Len(t, g.recorded(pb.Decision_KIND_ALLOWED), 1)
	g.proxy.Detach()
	var counted uint64
	for _, decision := range g.Decisions() {
		if decision.GetKind() == pb.Decision_KIND_BLOCKED {
			counted += decision.GetCount()
		}
	}
	require.EqualValues(t, flood, counted)
	require.Less(t, len(g.Decisions()), flood/2)
}

func TestAddressesOutlastTheTable(t *testing.T) {
	g := newGuest(t)
	one, two := g.lookUp("one.example.com").String(), g.lookUp("two.example.com").String()
	g.restart(g.Config())
	g.proxy.SetPolicy(g.Policy("*.example.com"))
	g.hold(two)

	require.NoError(t, os.WriteFile(filepath.Join(g.dir, "names"), []byte("damaged"), 0o600))
	g.restart(g.Config())
	g.proxy.SetPolicy(g.Policy("one.example.com:22", "*.example.com"))
	g.hold(one)
	require.Equal(t, "hello from two.example.com\n", g.get("http://"+two, "Host", "two.example.com").text)
	require.NoError(t, tls.Client(g.dial(two+":443"), g.tlsConfig("two.example.com")).Handshake())
	require.Equal(t, "not_allowed", g.get("http://"+two, "Host", "example.org").reason())
	require.Contains(t, g.say(two+":22", "\x00"), "Look the name up again")
}

func TestDNSHasOnlyAddresses(t *testing.T) {
	g := newGuest(t, "*")
	stream := &dns.Conn{Conn: g.dial(egresstest.Address + ":53")}
	ask := func(name string, kind uint16) *dns.Msg {
		require.NoError(t, stream.WriteMsg(new(dns.Msg).SetQuestion(name, kind)))
		reply, err := stream.ReadMsg()
		require.NoError(t, err)
		return reply
	}
	require.Equal(t, g.lookUp("one.example.com").String(), ask("ONE.Example.com.", dns.TypeA).Answer[0].(*dns.A).A.String())
	for _, kind := range []uint16{dns.TypeAAAA, dns.TypeHTTPS, dns.TypeTXT} {
		reply := ask("one.example.com.", kind)
		require.Equal(t, dns.RcodeSuccess, reply.Rcode)
		require.Empty(t, reply.Answer)
	}
	for _, name := range []string{`one\.example.com.`, `a\000.example.com.`, ".", "7.113.0.203.in-addr.arpa."} {
		require.Equal(t, dns.RcodeNameError, ask(name, dns.TypeA).Rcode, name)
	}
	require.Empty(t, g.Queries())
	require.Empty(t, g.Dials())
}
