package conformance

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// The server notes a token for its run, and then the time, again and again. It does not start beside the file "broken".
const (
	serverStart = `[ ! -e broken ] || exit 3; echo "serving $USER ${OWN:-nothing}"; head -c 12 /dev/urandom | base64 >/dev/shm/token
		while :; do echo "$EPOCHREALTIME" >>/dev/shm/beats; sleep 0.1; done`
	serverReady = "test -s /dev/shm/beats"
)

// withStartup gives a spec the base template with a start command and a readiness check.
func withStartup(t *testing.T, start, ready string, timeout time.Duration) func(*agentv1.Spec) {
	t.Helper()
	store := imagestore.Store{Dir: host.config.ObjectStore}
	base, err := store.Image(host.template)
	require.NoError(t, err)
	base.Config.Labels = map[string]string{
		imagestore.StartLabel: start, imagestore.ReadyLabel: ready, imagestore.ReadyTimeoutLabel: strconv.Itoa(int(timeout.Seconds())),
	}
	made, err := store.PutImage(t.Context(), base.Layers, base.Config)
	require.NoError(t, err)
	// It has the base's files, so making its root filesystems anew would only cost time.
	cached := func(digest string) string {
		return filepath.Join(host.config.DataDir, "templates", strings.Replace(digest, ":", "-", 1))
	}
	require.NoError(t, os.MkdirAll(cached(made.Digest), 0o700))
	roots, _ := os.ReadDir(cached(host.template))
	for _, root := range roots {
		_ = os.Link(filepath.Join(cached(host.template), root.Name()), filepath.Join(cached(made.Digest), root.Name())) // It may be there.
	}
	return func(spec *agentv1.Spec) { spec.TemplateDigest = made.Digest }
}

func withServer(t *testing.T) func(*agentv1.Spec) {
	return withStartup(t, serverStart, serverReady, patience)
}

func withOwnEnv(spec *agentv1.Spec) { spec.Env = map[string]string{"OWN": "mine"} }

// requireServing checks a sandbox of withServer and withOwnEnv, and returns the token of its server's run.
func (b *box) requireServing(t *testing.T) string {
	t.Helper()
	token := b.run(t, "cat /dev/shm/token")
	listed, err := b.processes.List(t.Context(), &guestv1.ListRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetProcesses(), 1)
	server := listed.GetProcesses()[0]
	require.Equal(t, sandbox.StartProcessID, server.GetId())
	require.Equal(t, serverStart, server.GetCommand().GetShell())
	require.Nil(t, server.GetExit())
	job{box: b, id: server.GetId()}.attach(t, nil, true).until(t, "serving user nothing\n")
	b.waitUntil(t, `now=$(wc -l </dev/shm/beats); sleep 0.3; [ "$(wc -l </dev/shm/beats)" -gt "$now" ]`)
	return token
}

// requireFresh checks that sandboxes of withOwnEnv have their own names, variables and random numbers, and the time.
func requireFresh(t *testing.T, boxes ...*box) {
	t.Helper()
	seen := map[string]bool{}
	for _, b := range boxes {
		before := time.Now().Unix()
		facts := strings.Fields(b.run(t, `echo $HOSTNAME $GLOVEBOX_SANDBOX_ID $OWN $EPOCHSECONDS; head -c 12 /dev/urandom | base64`))
		require.Equal(t, []string{b.id, b.id, "mine"}, facts[:3])
		clock, err := strconv.ParseInt(facts[3], 10, 64)
		require.NoError(t, err)
		require.GreaterOrEqual(t, clock, before-2)
		require.False(t, seen[facts[4]], "two sandboxes read the same random bytes")
		seen[facts[4]] = true
	}
}

func bootImages(t *testing.T) []string {
	t.Helper()
	images, err := filepath.Glob(filepath.Join(host.config.DataDir, "boot", "*"))
	require.NoError(t, err)
	return images
}

func TestASandboxBeginsWithItsServerUp(t *testing.T) {
	eachAffordable(t, func(t *testing.T, runtime driver.Info) {
		start(t, runtime).delete(t)
		server := withServer(t)
		first, second := start(t, runtime, server, withOwnEnv), start(t, runtime, server, withOwnEnv)
		token := first.requireServing(t)
		require.Equal(t, savesMemory(runtime), token == second.requireServing(t), "it runs once wherever memory can be saved")
		requireFresh(t, first, second)

		output := job{box: first, id: sandbox.StartProcessID}
		cursor := output.attach(t, nil, true).until(t, "nothing\n").cursor
		first.pause(t)
		status, err := first.tryResume(t, true)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		require.NotEqual(t, token, first.requireServing(t), "a boot from the disk runs it again")
		require.True(t, output.attach(t, cursor, true).until(t, "serving user nothing\n").rewound)
	})
}

func TestStartupsThatFailOrAreNotWanted(t *testing.T) {
	runtime := anyRuntime(t)
	start(t, runtime).delete(t)
	failure := func(t *testing.T, template func(*agentv1.Spec)) string {
		t.Helper()
		before, b := bootImages(t), newBox(t, newSpec(runtime, template))
		status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: b.spec})
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
		b.requireNothingRuns(t)
		require.Len(t, host.Sandboxes(), 1)
		require.Equal(t, before, bootImages(t))
		require.True(t, status.GetProblem().GetOwnFault())
		return status.GetProblem().GetDetail()
	}

	t.Run("a command that fails is quoted", func(t *testing.T) {
		detail := failure(t, withStartup(t, `seq 100000; printf '\033[2J\377port in use\0' >&2; exit 7`, "false", patience))
		assert.Contains(t, detail, "start command exited with 7")
		assert.Contains(t, detail, "[2J?port in use")
		assert.Less(t, len(detail), 3000)
		assert.NotContains(t, detail, "\033")
		assert.NotContains(t, detail, "\x00")
	})
	t.Run("a check that hangs times out", func(t *testing.T) {
		assert.Contains(t, failure(t, withStartup(t, "sleep 9999", "sleep 9999", time.Second)), "readiness check did not succeed within 1 s")
	})
	t.Run("a delete ends the wait", func(t *testing.T) {
		b := newBox(t, newSpec(runtime, withStartup(t, "", "sleep 9999", 10*time.Minute)))
		var starting sync.WaitGroup
		starting.Go(func() { _, _ = host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: b.spec}) })
		require.Eventually(t, func() bool {
			machines, _ := filepath.Glob(filepath.Join(host.config.DataDir, "sandboxes", "*", "machine"))
			return len(machines) > 0
		}, patience, 10*time.Millisecond)
		b.delete(t)
		starting.Wait()
		require.Eventually(t, func() bool { return len(host.Sandboxes()) == 0 }, patience, 10*time.Millisecond)
	})
	t.Run("a broken server locks nobody out of their files", func(t *testing.T) {
		b := start(t, runtime, withServer(t))
		b.run(t, "echo precious >broken")
		b.pause(t)
		status, err := b.tryResume(t, true)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		require.Equal(t, "precious", b.run(t, "cat broken"))
		require.EqualValues(t, 3, job{box: b, id: sandbox.StartProcessID}.awaitExit(t).GetCode())
	})
	t.Run("a restricted sandbox runs it under its limits", func(t *testing.T) {
		server := withServer(t)
		setPool(t, newSpec(runtime, server), 1, ampleRoom)
		awaitStandbys(t, 1)
		b := start(t, runtime, server, withOwnEnv, func(spec *agentv1.Spec) {
			spec.Policy = &agentv1.Policy{Filesystem: &guestv1.FilesystemPolicy{ReadOnlyRoot: true, NoRoot: true}}
		})
		b.requireServing(t)
		b.run(t, "! touch file")
		require.Zero(t, host.Pools()[0].Taken)
	})
	t.Run("a build runs none, and saves no boot", func(t *testing.T) {
		before := bootImages(t)
		b := start(t, runtime, withStartup(t, "touch started", "false", patience), func(spec *agentv1.Spec) { spec.ForBuild = true })
		b.run(t, "[ ! -e started ]")
		require.Equal(t, before, bootImages(t))
	})
}
