package testimage

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/glovebox/glovebox/services/internal/child"
)

// Username is the one account of a registry that has a password.
const Username = "tester"

// Registry is Debian's docker-registry, on loopback and without TLS.
type Registry struct {
	// Host has a port.
	Host     string
	password string
}

// StartRegistry starts a registry, which lets anyone in if password is empty.
func StartRegistry(t testing.TB, password string) Registry {
	dir := t.TempDir()
	address, err := child.FreeAddress()
	require.NoError(t, err)
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, address)
	if password != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "passwords"), fmt.Appendf(nil, "%s:%s\n", Username, hash), 0o600))
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", filepath.Join(dir, "passwords"))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600))
	command := exec.CommandContext(t.Context(), "docker-registry", "serve", filepath.Join(dir, "config.yml"))
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, command.Start(), "make test installs docker-registry")
	t.Cleanup(func() { _ = command.Wait() })
	require.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && connection.Close() == nil
	}, 2*time.Minute, 10*time.Millisecond)
	return Registry{Host: address, password: password}
}

// Push stores an image or an index, and returns its full name.
func (r Registry) Push(t testing.TB, repository string, image remote.Taggable) string {
	reference, err := name.ParseReference(r.Host + "/" + repository)
	require.NoError(t, err)
	transport := &http.Transport{DisableKeepAlives: true}
	require.NoError(t, remote.Push(reference, image, remote.WithTransport(transport), remote.WithAuth(&authn.Basic{Username: Username, Password: r.password})))
	return reference.String()
}
