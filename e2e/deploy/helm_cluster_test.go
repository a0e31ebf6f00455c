//go:build deploy

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func freePorts(t *testing.T, count int) (ports []int) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close() // Only at the end, so that none is drawn twice.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func condaProgram(pkg, name string) string {
	return filepath.Join("../../.tools/conda", pkg, "bin", name)
}

// cluster is Kubernetes' API server on etcd. It has no controller and no kubelet, so nothing in it runs.
type cluster struct{ dir string }

func newCluster(t *testing.T) cluster {
	c := cluster{dir: t.TempDir()}
	write := func(name, contents string) string {
		require.NoError(t, os.WriteFile(filepath.Join(c.dir, name), []byte(contents), 0o600))
		return filepath.Join(c.dir, name)
	}
	serve := func(program string, arguments ...string) {
		log, err := os.Create(filepath.Join(c.dir, filepath.Base(program)+".log"))
		require.NoError(t, err)
		server := exec.CommandContext(t.Context(), program, arguments...)
		server.Stderr, server.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		require.NoError(t, server.Start(), "`make test-deploy` installs it")
		t.Cleanup(func() {
			_, _ = server.Wait(), log.Close() // The test's end has killed it.
			if text, _ := os.ReadFile(log.Name()); t.Failed() {
				t.Log(string(text[max(0, len(text)-1500):]))
			}
		})
	}
	ports := freePorts(t, 3)
	etcd, peer := fmt.Sprint("http://127.0.0.1:", ports[0]), fmt.Sprint("http://127.0.0.1:", ports[1])
	serve(condaProgram("etcd", "etcd"), "--data-dir", filepath.Join(c.dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	port, token := ports[2], rand.Text()
	serve(condaProgram("kubernetes-server", "kube-apiserver"), "--etcd-servers", etcd, "--cert-dir", c.dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=192.0.2.0/24", "--allow-privileged", "--token-auth-file", write("tokens", token+",admin,1,system:masters\n"),
		"--service-account-issuer=https://example.com", "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile)

	write("config", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:%d", "certificate-authority": "apiserver.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "default"}}]}`, port, token))
	harness.Eventually(t, func() error {
		_, err := c.kubectl("get", "--raw", "/readyz")
		return err
	})
	return c
}

func (c cluster) run(program string, arguments ...string) (string, error) {
	command := exec.Command(program, arguments...)
	command.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "config")}
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", command, err, output)
	}
	return string(output), err
}

func (c cluster) kubectl(arguments ...string) (string, error) {
	return c.run(condaProgram("kubernetes-client", "kubectl"), arguments...)
}

func (c cluster) helm(arguments ...string) (string, error) {
	return c.run(condaProgram("kubernetes-helm", "helm"), arguments...)
}
