package gateway_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// selfSigned returns a certificate and its key as an editor on Windows saves them, and a client's settings that trust it.
func selfSigned(t *testing.T, name string) (certificate, key []byte, trust *tls.Config) {
	private := rpc.NewKey()
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(signed)
	require.NoError(t, err)
	trust = &tls.Config{ServerName: strings.Replace(name, "*", "port", 1), RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(leaf)
	save := func(kind string, contents []byte) []byte {
		return []byte("\uFEFF" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: contents})), "\n", "\r\n"))
	}
	return save("CERTIFICATE", signed), save("PRIVATE KEY", encodedKey), trust
}

func (f *fixture) serveWith(config gateway.Config) (address string, stop func()) {
	identity := f.identity(rpc.Peer{Role: rpc.Gateway})
	return f.serve(func(ctx context.Context, listener net.Listener) error {
		return gateway.Serve(ctx, listener, f.pool, identity, config)
	})
}

func TestHTTPSFollowsItsFiles(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	write := func(name string, contents []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), contents, 0o600))
		return filepath.Join(dir, name)
	}
	certificate, key, trustsOld := selfSigned(t, "example.com")
	wildcard, wildcardKey, trustsWildcard := selfSigned(t, "*.example.net")
	config := f.config
	config.TLS.CertificateFiles = []string{write("api.crt", certificate), write("ports.crt", wildcard)}
	config.TLS.KeyFiles = []string{write("api.key", key), write("ports.key", wildcardKey)}
	address, _ := f.serveWith(config)
	connects := func(trust *tls.Config) bool {
		connection, err := tls.Dial("tcp", address, trust)
		return err == nil && connection.Close() == nil
	}
	assert.True(t, connects(trustsWildcard))

	email := ids.New() + "@example.com"
	f.addUser(email, f.tenantID, "viewer")
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: trustsOld, DisableKeepAlives: true}}
	response, err := browser.Post("https://"+address+"/v1/sign-in", "application/json", strings.NewReader(`{"email": "`+email+`", "password": "`+password+`"}`))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Regexp(t, `^__Host-glovebox_session=.*; Secure`, response.Header.Get("Set-Cookie"))

	certificate, key, trustsNew := selfSigned(t, "example.com")
	write("api.crt", certificate)
	assert.Never(t, func() bool { return !connects(trustsOld) }, 1500*time.Millisecond, 50*tick, "half of a pair is not used")
	err = gateway.Serve(t.Context(), nil, f.pool, nil, config)
	assert.ErrorContains(t, err, "api.key are not a certificate and its key")
	write("api.key", key)
	require.Eventually(t, func() bool { return connects(trustsNew) }, patience, 50*tick)
}

func TestAStoppingGatewayFinishesItsRequests(t *testing.T) {
	f := newFixture(t)
	config := f.config
	config.ShutdownDelay, config.ShutdownGrace = 3*time.Second, patience
	address, stop := f.serveWith(config)
	caller := client{t: t, url: "http://" + address, key: f.key}
	arrived, release := make(chan struct{}), make(chan struct{})
	f.scheduler.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		close(arrived)
		<-release
		fake.ServeHTTP(w, r)
	})
	created := caller.start("POST", "/v1/sandboxes", "")
	<-arrived
	go stop()

	require.Eventually(t, func() bool { return caller.do("GET", "/readyz", "").status == 503 }, patience, tick, "it serves, but is not ready")
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", address)
		return err != nil || connection.Close() != nil
	}, patience, 10*tick)
	close(release)
	(<-created).expect(201)
}
