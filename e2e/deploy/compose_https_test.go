//go:build deploy

package deploy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// testHTTPS comes last, since it leaves the gateway without plain HTTP.
func (c *composed) testHTTPS(t *testing.T) {
	folder := filepath.Join(c.dir, "tls")
	require.NoError(t, os.Mkdir(folder, 0o700))
	issue := func(name string) {
		c.run(t, "openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN="+name,
			"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", name+".key", "-out", name+".pem")
		c.run(t, "install", "-o", "65532", "-m", "0600", name+".key", "tls/key.pem")
		c.run(t, "install", "-o", "65532", "-m", "0600", name+".pem", "tls/cert.pem")
	}
	const url = "https://127.0.0.1:8443"
	post := func(authority, path, body string) []string {
		return []string{"-sS", "--fail-with-body", "--cacert", authority + ".pem", "--oauth2-bearer", c.tenant.Key, "--json", body, url + path}
	}
	var sandbox harness.Sandbox
	c.tenant.Call(t, http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": "gvisor"}).Expect(t, http.StatusCreated).Decode(t, &sandbox)
	path, body := sandbox.Path("/exec"), `{"command": "printf $((6 * 7))"}`

	issue("first")
	require.NoError(t, os.Chown(folder, 65532, 0))
	c.set(t, "COMPOSE_FILE", "docker-compose.yml:docker-compose.override.yml:deploy/compose/tls.yml")
	c.set(t, "GLOVEBOX_TLS_DIR", folder)
	c.set(t, "GLOVEBOX_PUBLISH", "127.0.0.1:8443")
	c.set(t, "GLOVEBOX_PUBLIC_URL", url)
	c.compose(t, "up", "--detach", "--wait")
	assert.Contains(t, c.run(t, "curl", post("first", path, body)...), `"stdout":"42"`)
	c.refuses(t, "400", "curl", "-fsS", "http://127.0.0.1:8443/readyz")

	issue("renewed")
	harness.Eventually(t, func() error {
		if output, err := c.command("curl", post("renewed", path, body)...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
	c.refuses(t, "certificate", "curl", post("first", path, body)...)
}
