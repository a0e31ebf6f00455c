package egress_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	secret      = "sk/Test+Value=0123456789"
	placeholder = egresstest.Placeholder
)

var hidden = strings.Repeat("*", len(secret))

func newGuestWithSecret(t *testing.T) *guest {
	g := newGuest(t)
	g.proxy.SetPolicy(g.Bind(g.Policy("*"), secret, "one.example.com"))
	return g
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestASecretGoesToItsHostsAloneOverVerifiedTLS(t *testing.T) {
	eachVersion(t, func(t *testing.T, http2 bool) {
		g := newGuestWithSecret(t)
		client := g.client(http2)
		send := func(origin string) answer {
			return g.send(client, origin+"/"+placeholder+"?key="+placeholder+"&text=a"+placeholder,
				"Authorization", basic("user:"+placeholder), "X-Key", "Bearer "+placeholder)
		}
		require.True(t, g.opened(send("https://one.example.com")))
		got := g.LastRequest()
		require.Equal(t, basic("user:"+secret), got.Header.Get("Authorization"))
		require.Equal(t, "Bearer "+secret, got.Header.Get("X-Key"))
		require.Equal(t, secret, got.URL.Query().Get("key"))
		require.Equal(t, "a"+placeholder, got.URL.Query().Get("text"))
		require.Equal(t, "/"+placeholder, got.URL.Path)

		for _, origin := range []string{"http://one.example.com", "https://two.example.com", "https://" + egresstest.Address} {
			sent := send(origin)
			require.Equal(t, "Bearer "+placeholder, g.LastRequest().Header.Get("X-Key"), origin)
			require.False(t, sent.TLS != nil && g.opened(sent))
		}
		before := len(g.Requests())
		require.Equal(t, http.StatusBadGateway, send("https://one.example.com:8443").StatusCode)
		require.Equal(t, "name_mismatch", g.send(client, "https://one.example.com", "Host", "two.example.com", "X-Key", placeholder).reason())
		require.Len(t, g.Requests(), before)

		require.Equal(t, []string{"one.example.com:443 GET /" + placeholder + " token"}, g.recorded(pb.Decision_KIND_SECRET_USED))
		require.NotContains(t, fmt.Sprint(g.Decisions()), secret)
		requireOpen(t, g.hold("one.example.com"))
	})
}

func TestEchoesAreMasked(t *testing.T) {
	eachVersion(t, func(t *testing.T, http2 bool) {
		g := newGuestWithSecret(t)
		g.HandleFunc("/everywhere", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", secret)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Trailer", "Last")
			fmt.Fprint(w, r.Header.Get("Authorization"), " ", r.URL.RawQuery, " ", secret[:9])
			_ = http.NewResponseController(w).Flush()
			fmt.Fprint(w, secret[9:])
			w.Header().Set("Last", secret)
			w.Header().Set(http.TrailerPrefix+"Unannounced", secret)
		})
		g.HandleFunc("/compressed/{as}", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", r.PathValue("as"))
			compressor := gzip.NewWriter(w)
			fmt.Fprint(compressor, secret)
			_ = compressor.Close()
		})
		g.HandleFunc("/stored", func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(secret))
		})
		client := g.client(http2)
		got := g.send(client, "https://one.example.com/everywhere?key="+placeholder, "Authorization", basic("u:"+placeholder), "Te", "trailers")
		require.Regexp(t, `^Basic dTp\*+.{0,3} key=\*+ \*{24}$`, got.text)
		require.Equal(t, hidden, got.Header.Get("Link"))
		require.Equal(t, http.Header{"Last": {hidden}, "Unannounced": {hidden}}, got.Trailer)

		got = g.send(client, "https://one.example.com/compressed/gzip", "Accept-Encoding", "br, gzip")
		require.Equal(t, "gzip", g.LastRequest().Header.Get("Accept-Encoding"))
		require.Equal(t, hidden, got.text)
		require.Empty(t, got.Header.Get("Content-Encoding"))
		require.Equal(t, http.StatusOK, g.send(client, "HEAD https://one.example.com/compressed/gzip").StatusCode)
		require.Contains(t, g.send(client, "https://one.example.com/compressed/br").text, "cannot be checked for secrets")
		for _, scheme := range []string{"http", "https"} {
			require.Equal(t, hidden, g.send(client, scheme+"://one.example.com/stored", "Range", "bytes=0-3").text)
		}
	})
}

func TestMaskingDoesNotStallEvents(t *testing.T) {
	g := newGuestWithSecret(t)
	g.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "data: ", secret, "\n\nno line break")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	want := "data: " + hidden + "\n\nno line break"
	got := make([]byte, len(want))
	_, err := io.ReadFull(g.openEndless("https://one.example.com", http.Header{}), got)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func TestWebSocketsPassAndAreMasked(t *testing.T) {
	g := newGuestWithSecret(t)
	g.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, CompressionThreshold: 1})
		if err != nil {
			return
		}
		socket.SetReadLimit(-1)
		kind, message, _ := socket.Read(r.Context())
		key := r.Header.Get("X-Key")
		if fragments, err := socket.Writer(r.Context(), kind); err == nil {
			fmt.Fprint(fragments, string(message), key[:5])
			fmt.Fprint(fragments, key[5:])
			_ = fragments.Close()
		}
		_ = socket.Close(websocket.StatusNormalClosure, key)
	})
	for url, want := range map[string]string{"wss://one.example.com": hidden, "ws://two.example.com": placeholder} {
		socket, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{
			HTTPClient: g.client(false), HTTPHeader: http.Header{"X-Key": {placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
		})
		require.NoError(t, err)
		socket.SetReadLimit(-1)
		long := strings.Repeat("m", 100<<10)
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(long)))
		_, message, err := socket.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, strings.TrimPrefix(string(message), long))
		_, _, err = socket.Read(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestWhatAnUpstreamGarblesIsNeitherShownNorLogged(t *testing.T) {
	g := newGuestWithSecret(t)
	g.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, r.Header.Get("X-Key"), "\r\n\r\n")
	})
	got := g.get("https://one.example.com", "X-Key", placeholder)
	require.Equal(t, http.StatusBadGateway, got.StatusCode)
	require.NotContains(t, got.text, secret[:8])

	// The server adds to its answer, and learns from the closed connection that the proxy has seen that.
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(egress.WithoutUpstreamBytes(&logged))
	noticed := make(chan struct{})
	g.HandleFunc("/more", func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\n\r\n", r.Header.Get("X-Key"))
		_, _ = bufio.NewReader(conn).ReadByte()
		close(noticed)
	})
	g.send(g.client(false), "https://one.example.com/more", "X-Key", placeholder)
	<-noticed
	require.Empty(t, logged.String())
}

func TestSecretsFollowThePolicy(t *testing.T) {
	g := newGuest(t, "one.example.com")
	g.serveEndlessly()
	client := g.client(false)
	sent := func() string {
		if got := g.send(client, "https://one.example.com", "X-Key", placeholder); got.reason() != "" {
			return got.reason()
		}
		return g.LastRequest().Header.Get("X-Key")
	}
	sealed := g.openEndless("https://one.example.com", http.Header{})
	g.proxy.SetPolicy(g.Bind(g.Policy("one.example.com"), secret, "*.example.com:443"))
	requireReset(t, sealed)
	require.Equal(t, secret, sent())

	behind := g.Bind(g.Policy("one.example.com"), "second value", "one.example.com")
	latest := g.Bind(g.Policy("one.example.com"), "third value", "one.example.com")
	g.proxy.SetPolicy(behind)
	require.Equal(t, "unavailable", sent(), "a value goes only where its own version is bound")
	g.proxy.SetPolicy(latest)
	require.Equal(t, "third value", sent())

	authenticated := g.openEndless("https://one.example.com", http.Header{"X-Key": {placeholder}})
	g.proxy.SetPolicy(g.Policy("one.example.com"))
	requireReset(t, authenticated)
	require.Equal(t, placeholder, sent())

	once := g.Bind(g.Policy("one.example.com"), secret, "one.example.com")
	once.Secrets[0].Grant = &agentv1.Grant{ApprovalId: "once", Once: true}
	g.proxy.SetPolicy(once)
	g.get("https://one.example.com")
	require.Equal(t, []string{secret, placeholder}, []string{sent(), sent()})
}

func TestNothingPassesUnmaskedWhileSecretsCannotBeFetched(t *testing.T) {
	g := newGuest(t)
	config := g.Config()
	config.Secrets = func(context.Context, *pb.GetSecretsRequest) (*pb.GetSecretsResponse, error) {
		return nil, errors.New("no scheduler")
	}
	g.restart(config)
	g.proxy.SetPolicy(g.Bind(g.Policy("*"), secret, "one.example.com"))
	require.Equal(t, "unavailable", g.get("http://one.example.com").reason())
	_, err := g.client(false).Get("https://one.example.com")
	require.ErrorContains(t, err, "access denied")
	require.Empty(t, g.Requests())
	require.Equal(t, http.StatusOK, g.get("https://two.example.com").StatusCode)
}
