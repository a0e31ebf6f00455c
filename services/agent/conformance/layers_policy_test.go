package conformance

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestLayersLackTheSandboxsAuthority(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(strings.Repeat("authority", 20))}))
		b := start(t, runtime, func(spec *agentv1.Spec) { spec.Policy = &agentv1.Policy{Version: 1, CaCertificate: authority} })
		_, err := b.post(t, guestlink.LayerMarkPath)
		require.NoError(t, err)
		// This is what update-ca-certificates does, which takes long under emulation.
		part := strings.Split(authority, "\n")[1]
		b.runAsRoot(t, `cd /etc/ssl/certs; grep -qF `+part+` ca-certificates.crt; anchor=/usr/local/share/ca-certificates/glovebox.crt
			touch $anchor; ln -s $anchor glovebox.pem; ln -s glovebox.pem 0123abcd.0; { echo own; cat $anchor; } > ca-certificates.crt`)
		assert.Equal(t, []string{
			"etc/ 5 755 0:0", "etc/ssl/ 5 755 0:0", "etc/ssl/certs/ 5 755 0:0", "etc/ssl/certs/ca-certificates.crt 0 644 0:0 own",
		}, b.layer(t))
	})
}

func TestARestrictedGuestBuildsNothing(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime, func(spec *agentv1.Spec) {
			spec.Policy = &agentv1.Policy{Filesystem: &guestv1.FilesystemPolicy{NoRoot: true}}
		})
		_, err := b.post(t, guestlink.LayerRootPath)
		requireProblem(t, problem.PermissionDenied, err)
		requireProblem(t, problem.PermissionDenied, b.put(t.Context(), guestlink.LayerFilesPath, tarOf(t, "a"), "path", "/etc"))
	})
}
