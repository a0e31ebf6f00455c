package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// newAuthority returns an authority, and a certificate for localhost that it signed with the key of both, in PEM.
func newAuthority(t *testing.T) (authority, certificate, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	encode := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			require.NoError(t, err)
			return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		}
	}
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte{1},
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, NotBefore: root.NotBefore, NotAfter: root.NotAfter}
	return encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, root, root, private.Public(), private)),
		encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, root, private.Public(), private)),
		encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(private))
}

const (
	tlsServer = `exec python3 -S -c '
import socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem")
server = context.wrap_socket(socket.create_server(("127.0.0.1", 8443)), server_side=True)
while True:
    try:
        with server.accept()[0] as client:
            body = b"" if b"/info/refs" in client.recv(65536) else b"{}"
            client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            client.unwrap()  # apt takes a close without the TLS alert for an error.
    except OSError:
        pass
'`
	pageURL  = "https://localhost:8443/page"
	curlPage = "curl -fsS " + pageURL
)

// tlsClients each end well only if they trusted the server.
var tlsClients = []string{
	"git ls-remote https://localhost:8443",
	"/usr/lib/apt/apt-helper download-file " + pageURL + " $(mktemp -u)",
	`python3 -c 'import urllib.request as r; r.urlopen("` + pageURL + `")'`,
	`python3 -c 'from pip._vendor import requests; requests.get("` + pageURL + `")'`,
	"pip download --no-deps --retries 0 " + pageURL + " 2>&1 | grep Downloading",
	`node -e 'require("https").get("` + pageURL + `", () => process.exit())'`,
}

func TestToolsTrustTheSandboxsAuthority(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		authority, certificate, key := newAuthority(t)
		b := start(t, runtime, func(spec *agentv1.Spec) { spec.Policy = &agentv1.Policy{Version: 1, CaCertificate: authority} })
		require.NoError(t, b.write(t.Context(), "server.pem", certificate+key))
		b.startJob(t, tlsServer)
		b.waitUntil(t, "curl -sk "+pageURL)
		b.run(t, curlPage+" && sudo "+curlPage)
		assert.Equal(t, "1", b.run(t, "sudo printenv SSL_CERT_FILE REQUESTS_CA_BUNDLE | uniq | wc -l"))
		b.run(t, "test $(grep -c BEGIN $SSL_CERT_FILE) -gt 100")

		// What the tools make of the files does not depend on the runtime, and emulation makes them slow.
		if runtime.Isolation == driver.UserspaceKernel || os.Getenv("GLOVEBOX_TEST_THOROUGH") != "" {
			for _, client := range tlsClients {
				b.run(t, client)
				b.run(t, "sudo "+client)
			}
			b.run(t, "npm ping --registry https://localhost:8443 --fetch-retries 0 --no-update-notifier")
			b.run(t, "sudo update-ca-certificates && env -i "+curlPage)
		}

		next, _, _ := newAuthority(t)
		_, err := host.SetPolicy(t.Context(), &agentv1.SetPolicyRequest{SandboxId: b.id, Policy: &agentv1.Policy{Version: 2, CaCertificate: next}})
		require.NoError(t, err)
		b.waitUntil(t, "! "+curlPage)
		assert.Contains(t, b.mustRead(t, "/etc/ssl/certs/ca-certificates.crt"), next)
	})
}
