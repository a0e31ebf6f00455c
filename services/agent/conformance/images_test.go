package conformance

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// bareImage has one static program and nothing else that a distribution brings: no shell, C library or /etc.
func bareImage(t *testing.T, config v1.Config) func(*agentv1.Spec) {
	t.Helper()
	base, err := os.Open(filepath.Join(host.config.RuntimeDir, "base", "rootfs.tar"))
	require.NoError(t, err)
	defer base.Close()
	files, program := tar.NewReader(base), new(tar.Header)
	for program.Name != "./usr/sbin/ldconfig" {
		program, err = files.Next()
		require.NoError(t, err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "rootfs.tar"))
	require.NoError(t, err)
	archive := tar.NewWriter(file)
	for _, header := range []*tar.Header{
		{Typeflag: tar.TypeDir, Name: "run/", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "run/server/", Mode: 0o2750, Uid: 1234, Gid: 5678},
		{Typeflag: tar.TypeDir, Name: "opt/", Mode: 0o755},
		{Typeflag: tar.TypeReg, Name: "opt/tool", Mode: 0o755, Size: program.Size},
	} {
		require.NoError(t, archive.WriteHeader(header))
	}
	_, err = io.Copy(archive, files)
	require.NoError(t, errors.Join(err, archive.Close(), file.Close()))
	digest, err := importRootfs(imagestore.Store{Dir: host.config.ObjectStore}, file.Name(), config)
	require.NoError(t, err)
	return func(spec *agentv1.Spec) { spec.TemplateDigest = digest }
}

// inspectTool starts the bare image's program, and returns the folder in /proc that describes it.
func (b *box) inspectTool(t *testing.T) string {
	t.Helper()
	waiting := b.startJob(t, "", withOpenStdin, func(r *guestv1.StartRequest) { r.Command.Argv = []string{"tool", "-N", "-X", "-f", "/dev/stdin"} })
	started, err := b.processes.Get(t.Context(), &guestv1.GetRequest{Id: waiting.id})
	require.NoError(t, err)
	return fmt.Sprintf("/proc/%d/", started.GetProcess().GetPid())
}

func (b *box) mustRead(t *testing.T, path string) string {
	t.Helper()
	contents, err := b.read(t.Context(), path)
	require.NoError(t, err, path)
	return contents
}

func (b *box) stat(t *testing.T, path string) *guestv1.FileInfo {
	t.Helper()
	response, err := b.files.Stat(t.Context(), &guestv1.StatRequest{Path: []byte(path)})
	require.NoError(t, err, path)
	return response.GetFile()
}

func TestAnImageNeedsNothingOfADistribution(t *testing.T) {
	image := bareImage(t, v1.Config{User: "1234:5678", WorkingDir: "/srv/work", Env: []string{"PATH=/opt", "SSL_CERT_FILE=/own.pem"}})
	authority, _, _ := newAuthority(t)
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime, image, func(spec *agentv1.Spec) { spec.Policy = &agentv1.Policy{CaCertificate: authority} })
		process := b.inspectTool(t)
		assert.Regexp(t, `Uid:\s+1234\s.*\nGid:\s+5678\s`, b.mustRead(t, process+"status"))
		assert.Contains(t, b.mustRead(t, process+"environ"), "\x00SSL_CERT_FILE=/own.pem\x00")
		assert.Equal(t, "/srv/work", string(b.stat(t, process+"cwd").GetSymlinkTarget()))

		require.NoError(t, b.write(t.Context(), "made", "text"))
		for _, path := range []string{"/srv/work/made", "/run/server"} {
			assert.Equal(t, "1234:5678", b.stat(t, path).GetOwner()+":"+b.stat(t, path).GetGroup(), path)
		}
		assert.Equal(t, "nameserver 192.0.2.1\n", b.mustRead(t, "/etc/resolv.conf"))
		assert.Contains(t, b.mustRead(t, "/etc/hosts"), b.id)
		assert.Contains(t, b.mustRead(t, "/etc/ssl/certs/ca-certificates.crt"), authority)

		_, err := b.processes.Exec(t.Context(), execRequest("true"))
		requireProblem(t, problem.InvalidRequest, err)
		assert.ErrorContains(t, err, "neither bash nor sh")
	})
}
