package egress_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func TestARequestWithNoVersionIsNotRelayed(t *testing.T) {
	g := newGuest(t, "one.example.com")
	// The server on port 22 echoes whatever reaches it.
	for _, text := range []string{"GET http://two.example.com/\r\n", "\r\nPOST  /\nHost: two.example.com\n\n", "GET / RTSP/1.0\r\nHost: two.example.com\r\n\r\n"} {
		got := g.say("one.example.com:22", text)
		require.Contains(t, got, "its name cannot be read", text)
		require.NotContains(t, got, "two.example.com")
	}
	for _, text := range []string{"GET key\r\n", "get /key\r\n", "OPTIONS rtsp://one.example.com/ RTSP/1.0\r\n"} {
		require.Equal(t, egresstest.Banner+text+egresstest.Farewell, g.say("one.example.com:22", text))
		require.Contains(t, g.say("one.example.com:80", text), "carries only HTTP")
	}
}

func TestAnotherSpellingIsAnotherName(t *testing.T) {
	g := newGuest(t, "kit.example.com")
	for _, name := range []string{"\uff4bit.example.com", "\u212ait.example.com", "kit\u3002example.com", "k\u00adit.example.com", "xn--kit-.example.com"} {
		conn := tls.Client(g.dial("kit.example.com:443"), &tls.Config{ServerName: name, InsecureSkipVerify: true, NextProtos: []string{"other"}})
		require.ErrorContains(t, conn.Handshake(), "access denied", "%+q", name)
	}
	require.Equal(t, http.StatusOK, g.get("http://kit.example.com", "Host", "KIT.example.com.:80").StatusCode)
}

func TestASecretsHostIsOpenedWhateverProtocolIsOffered(t *testing.T) {
	g := newGuestWithSecret(t)
	offerOther := func(name string) {
		conn := tls.Client(g.dial(name+":443"), &tls.Config{ServerName: name, NextProtos: []string{"other"}})
		require.ErrorContains(t, conn.Handshake(), "no application protocol")
	}
	offerOther("one.example.com")
	require.Zero(t, g.proxy.SentBytes())
	offerOther("two.example.com")
	require.Eventually(t, func() bool { return g.proxy.SentBytes() > 0 }, patience, time.Millisecond)
}

func TestPlaceholdersCannotSwellARequest(t *testing.T) {
	g := newGuest(t)
	value := strings.Repeat("0123456789abcdef", 512)
	g.proxy.SetPolicy(g.Bind(g.Policy("one.example.com"), value, "one.example.com"))
	require.Contains(t, g.get("https://one.example.com", "X-Key", strings.Repeat(placeholder, 9)).text, "more than 64 KiB of secrets")
	require.Empty(t, g.Requests())
	require.Equal(t, http.StatusOK, g.get("https://one.example.com?key="+placeholder, "X-Key", placeholder).StatusCode)
	require.Equal(t, value, g.LastRequest().Header.Get("X-Key"))
}

func TestRefusalsThatAreNotReadDoNotPileUp(t *testing.T) {
	g := newGuest(t)
	policy := g.Policy("PUT one.example.com")
	policy.MaxConnections = 1
	g.proxy.SetPolicy(policy)
	client := g.client(true)
	client.Transport.(*http.Transport).HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 1}
	const twiceTheLimitAndSpare = 2 + 64
	for range twiceTheLimitAndSpare {
		response, err := client.Get("http://one.example.com")
		require.NoError(t, err)
		require.Equal(t, http.StatusForbidden, response.StatusCode)
		t.Cleanup(func() { _ = response.Body.Close() })
	}
	_, err := client.Get("http://one.example.com")
	require.ErrorContains(t, err, "stream error")
}

func TestGivingUpOnARequestDoesNotMakeTheHostFetchAgain(t *testing.T) {
	g := newGuest(t)
	ctx, giveUp := context.WithCancel(t.Context())
	config, answer := g.Config(), make(chan struct{})
	var fetches atomic.Int32
	fetch := config.Secrets
	config.Secrets = func(ctx context.Context, request *pb.GetSecretsRequest) (*pb.GetSecretsResponse, error) {
		fetches.Add(1)
		giveUp()
		select {
		case <-answer:
			return fetch(ctx, request)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	g.restart(config)
	g.proxy.SetPolicy(g.Bind(g.Policy("one.example.com"), secret, "one.example.com"))
	client := g.client(true)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://one.example.com", nil)
	require.NoError(t, err)
	_, err = client.Do(request)
	require.ErrorIs(t, err, context.Canceled)
	// This one needs no secret, and follows the other's end on the connection.
	require.Equal(t, "name_mismatch", g.send(client, "http://one.example.com", "Host", "two.example.com").reason())
	close(answer)
	require.Equal(t, http.StatusOK, g.send(client, "http://one.example.com").StatusCode)
	require.EqualValues(t, 1, fetches.Load())
}

func TestAGrantOfARequestForOnceAllowsOneRequest(t *testing.T) {
	eachVersion(t, func(t *testing.T, http2 bool) {
		g := newGuest(t)
		policy := granted(g.Policy(), &agentv1.Grant{ApprovalId: "once", Once: true}, "POST one.example.com /pay")
		policy.Network.Ask = egresstest.Rules("POST one.example.com")
		g.proxy.SetPolicy(policy)
		client := g.client(http2)
		require.Equal(t, http.StatusOK, g.send(client, "POST https://one.example.com/pay").StatusCode)
		require.Equal(t, "approval_required", g.send(client, "POST https://one.example.com/pay").reason())
	})
	g := newGuest(t)
	policy := granted(g.Policy(), &agentv1.Grant{ApprovalId: "once", Once: true}, "GET one.example.com")
	g.proxy.SetPolicy(policy)
	g.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		g.proxy.SetPolicy(policy)
		_, _ = w.Write([]byte("whole"))
	})
	require.Equal(t, "whole", g.get("https://one.example.com").text, "the request that spent it outlasts a change of policy")
}
