package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/linger"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// patience is for what takes moments on an idle machine, and may take far longer under emulation on a busy one.
const patience = 3 * time.Minute

// needsKVMHost holds the run to what operators have: no emulation, and cgroup v2.
var needsKVMHost = os.Getenv("GLOVEBOX_TEST_KVM") != ""

// host is the agent that all tests share. Tests do not run in parallel, since some restart it.
var host struct {
	*sandbox.Manager
	config   sandbox.Config
	server   *httptest.Server
	template string
	runtimes []string
}

func TestMain(m *testing.M) {
	code, err := runWithHost(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		code = 1
	}
	os.Exit(code)
}

func runWithHost(m *testing.M) (code int, err error) {
	bin, err := filepath.Abs(cmp.Or(os.Getenv("GLOVEBOX_TEST_BIN"), "../../../bin"))
	if err != nil {
		return 0, err
	}
	if volume := os.Getenv("GLOVEBOX_TEST_PREPARE_VOLUME"); volume != "" {
		return 0, prepareVolume(volume, bin)
	}
	if needsKVMHost {
		var cgroups unix.Statfs_t
		if err := unix.Statfs("/sys/fs/cgroup", &cgroups); err != nil || cgroups.Type != unix.CGROUP2_SUPER_MAGIC {
			return 0, errors.Join(errors.New("GLOVEBOX_TEST_KVM is set, but this host does not have cgroup v2"), err)
		}
	}
	// The name is long and has a space and a comma, as an operator's folder may.
	dir, err := os.MkdirTemp("/var/tmp", "glovebox conformance, in a folder whose name is too long for a socket-")
	if err != nil {
		return 0, err
	}
	host.runtimes = strings.Split(cmp.Or(os.Getenv("GLOVEBOX_TEST_RUNTIMES"), defaultRuntimes()), ",")
	host.config = sandbox.Config{
		DataDir:      filepath.Join(dir, dataDirName),
		ObjectStore:  filepath.Join(dir, objectStoreName),
		RuntimeDir:   bin,
		CgroupParent: "glovebox-test-" + ids.New(),
		MaxProcesses: 4096,
	}
	host.config.KVMBootTimeout, err = time.ParseDuration(cmp.Or(os.Getenv("GLOVEBOX_KVM_BOOT_TIMEOUT"), agent.DefaultKVMBootTimeout.String()))
	if err != nil {
		return 0, err
	}
	var release func() error
	host.template, release, err = openStorage(dir, bin)
	defer func() {
		if released := release(); released != nil {
			err = errors.Join(err, released)
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	if err != nil {
		return 0, err
	}
	stopContainerd, err := setUpRuntimes()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stopContainerd()) }()
	if err := openHost(); err != nil {
		return 0, err
	}
	code = m.Run()
	for id := range host.Sandboxes() {
		_, deleteErr := host.Delete(context.Background(), &agentv1.DeleteRequest{SandboxId: id})
		err = errors.Join(err, fmt.Errorf("sandbox %s was left behind", id), deleteErr)
	}
	return code, errors.Join(err, closeHost())
}

func openHost() (err error) {
	if host.Manager, err = sandbox.Open(context.Background(), host.config); err == nil {
		host.server = httptest.NewServer(linger.Handler(agent.GatewayRoutes(host.Manager))) // As rpc.Serve does.
	}
	return err
}

func closeHost() error {
	err := host.Close()
	host.server.CloseClientConnections()
	host.server.Close()
	return err
}

// eachRuntime runs a subtest for every runtime. One that does not work fails.
func eachRuntime(t *testing.T, test func(t *testing.T, runtime driver.Info)) {
	t.Helper()
	for _, name := range host.runtimes {
		t.Run(name, func(t *testing.T) { test(t, runtimeInfo(t, name)) })
	}
}

// affords reports whether a costly check runs: under emulation, only if it is asked for.
func affords(runtime driver.Info) bool {
	return runtime.Isolation != driver.Emulated || os.Getenv("GLOVEBOX_TEST_THOROUGH") != ""
}

// eachAffordable is eachRuntime for a costly test whose part under emulation other tests show.
func eachAffordable(t *testing.T, test func(t *testing.T, runtime driver.Info)) {
	t.Helper()
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if !affords(runtime) {
			t.Skip("it is slow under emulation; set GLOVEBOX_TEST_THOROUGH=1")
		}
		test(t, runtime)
	})
}

// anyRuntime is for what no runtime has a part in. It is the last, which by default is the quickest.
func anyRuntime(t *testing.T) driver.Info {
	t.Helper()
	return runtimeInfo(t, host.runtimes[len(host.runtimes)-1])
}

func runtimeInfo(t *testing.T, name string) driver.Info {
	t.Helper()
	var failures error
	for _, proof := range host.Proofs() {
		if proof.Name == name && proof.Err == nil {
			return proof.Info
		} else if proof.Name == name {
			failures = errors.Join(failures, proof.Err)
		}
	}
	require.FailNow(t, "a runtime does not work", "%s: %v", name, failures)
	return driver.Info{}
}

// box is a sandbox, reached as a gateway reaches it.
type box struct {
	id    string
	epoch uint64
	spec  *agentv1.Spec

	// client sends requests for guestURL to the sandbox.
	client       *http.Client
	processes    guestv1.ProcessServiceClient
	files        guestv1.FileServiceClient
	transactions agentv1.TransactionServiceClient
}

const guestURL = "http://sandbox"

// newBox returns a sandbox that is not started yet, and is deleted when the test ends.
func newBox(t *testing.T, spec *agentv1.Spec) *box {
	t.Helper()
	b := &box{id: ids.New(), epoch: 1, spec: spec}
	b.client = &http.Client{Transport: b}
	b.processes = guestv1.NewProcessServiceClient(b.client, guestURL, rpc.Options())
	b.files = guestv1.NewFileServiceClient(b.client, guestURL, rpc.Options())
	b.transactions = agentv1.NewTransactionServiceClient(b.client, guestURL, rpc.Options())
	t.Cleanup(func() { b.delete(t) })
	t.Cleanup(func() { b.showContainerdsLog(t) })
	return b
}

func (b *box) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = host.server.Listener.Addr().String()
	request.Header.Set(guestlink.SandboxHeader, b.id)
	request.Header.Set(guestlink.EpochHeader, strconv.FormatUint(b.epoch, 10))
	return host.server.Client().Transport.RoundTrip(request)
}

func newSpec(runtime driver.Info, changes ...func(*agentv1.Spec)) *agentv1.Spec {
	spec := &agentv1.Spec{Runtime: runtime.Runtime, TemplateDigest: host.template, Vcpus: 1, MemoryMib: 256, DiskMib: 256}
	for _, change := range changes {
		change(spec)
	}
	return spec
}

// start returns a running sandbox. On qemu each new size costs a boot, so tests keep to few.
func start(t *testing.T, runtime driver.Info, changes ...func(*agentv1.Spec)) *box {
	t.Helper()
	b := newBox(t, newSpec(runtime, changes...))
	status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: b.epoch, Spec: b.spec})
	requireState(t, agentv1.State_STATE_RUNNING, status, err)
	return b
}

func requireState(t *testing.T, want agentv1.State, status *agentv1.Status, err error) {
	t.Helper()
	require.NoError(t, err)
	require.Nil(t, status.GetProblem())
	require.Equal(t, want, status.GetState())
}

func requireProblem(t *testing.T, want problem.Code, err error) {
	t.Helper()
	found, ok := problem.As(problem.FromConnect(err))
	require.True(t, ok, "want the problem %s, got %v", want, err)
	require.Equal(t, want, found.Code, found.Detail)
}

func (b *box) delete(t *testing.T) {
	t.Helper()
	status, err := host.Delete(context.Background(), &agentv1.DeleteRequest{SandboxId: b.id, Epoch: b.epoch + 1})
	requireState(t, agentv1.State_STATE_DELETED, status, err)
}

func execRequest(shell string) *guestv1.ExecRequest {
	return &guestv1.ExecRequest{
		Id:             ids.New(),
		Command:        &guestv1.Command{Shell: shell, TimeoutMs: uint64(patience.Milliseconds())},
		MaxOutputBytes: 1 << 20,
	}
}

// exec runs a shell command, whatever its exit.
func (b *box) exec(t *testing.T, shell string) *guestv1.ExecResponse {
	t.Helper()
	result, err := b.processes.Exec(t.Context(), execRequest(shell))
	require.NoError(t, err, shell)
	return result
}

// run runs a shell command that must succeed, and returns its trimmed output.
func (b *box) run(t *testing.T, shell string) string {
	t.Helper()
	result := b.exec(t, shell)
	require.Zero(t, result.GetExit().GetCode(), "%s\n%s%s", shell, result.GetStdout(), result.GetStderr())
	return strings.TrimSpace(string(result.GetStdout()))
}

// send makes a request to one of the guest's plain routes. The caller closes the body of a success.
func (b *box) send(ctx context.Context, method, route string, query url.Values, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, guestURL+route+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := problem.FromResponse(response); err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, nil
}

func (b *box) write(ctx context.Context, path, contents string) error {
	response, err := b.send(ctx, http.MethodPut, guestlink.FilePath, url.Values{"path": {path}}, nil, strings.NewReader(contents))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (b *box) read(ctx context.Context, path string) (string, error) {
	response, err := b.send(ctx, http.MethodGet, guestlink.FilePath, url.Values{"path": {path}}, nil, nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	contents, err := io.ReadAll(response.Body)
	return string(contents), err
}
