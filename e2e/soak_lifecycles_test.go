package e2e

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// Most lifecycles run on BusyBox, whose saved states are small.
const soakTemplate, soakMemoryMiB = "small", 128

type soak struct {
	runtimes      []string
	stack         *harness.Stack
	tenant        *harness.Client
	database      *pgx.Conn
	plain, secure harness.Upstream
}

func newSoak(t *testing.T, runtimes []string) *soak {
	stack := harness.Private(t, harness.Options{Env: []string{
		"GLOVEBOX_OPEN_RANGES=" + harness.OpenAddress, "GLOVEBOX_UPLOAD=always", "GLOVEBOX_VOLUME_IDLE=1s", harness.FineHeap,
		"GLOVEBOX_RUNTIMES=" + strings.Join(runtimes, ","),
		"GOMAXPROCS=2", // Some buffers are made for each processor at its first use.
	}})
	require.NoError(t, stack.Start())
	basePool, err := stack.BasePool(t.Context())
	require.NoError(t, err)
	stack.Admin.Call(t, http.MethodDelete, basePool.Path(), nil).Expect(t, http.StatusNoContent)

	server := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello")
		if r.URL.Path == "/endless" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	s := &soak{runtimes, stack, stack.NewTenant(t), stack.Database(t), harness.ServeHTTP(t, server), harness.ServeHTTPS(t, server)}
	newSecret(t, s.tenant)
	image := imageLayout(t, nil, busyboxLayer(t), imageTar(t, imageEntry{Header: tar.Header{Typeflag: tar.TypeDir, Name: "tmp", Mode: 0o1777}}))
	s.tenant.Build(t, harness.Object{"template": soakTemplate, "runtime": harness.Runtimes[0], "upload": s.tenant.Upload(t, image)})
	return s
}

type lifecycleKind struct {
	name string
	// weight is how often it is drawn.
	weight int
	// live leaves the deletes to the end of its test, unless their moment matters.
	live func(s *soak, t *testing.T, runtime string)
}

var lifecycleKinds = []lifecycleKind{
	{"commands", 4, (*soak).commands},
	{"streams", 2, (*soak).streams},
	{"terminal", 2, (*soak).terminal},
	{"files", 2, (*soak).files},
	{"egress", 2, (*soak).egress},
	{"secret", 1, (*soak).secret},
	{"port", 1, (*soak).port},
	{"pause", 1, (*soak).pause},
	{"snapshot", 1, (*soak).snapshot},
	{"fork", 1, (*soak).fork},
	{"volume", 1, (*soak).volume},
	{"expiry", 1, (*soak).expiry},
	{"abandoned clients", 2, (*soak).abandoned},
	{"delete in use", 2, (*soak).deleteInUse},
}

type lifecycle struct {
	lifecycleKind
	runtime string
}

func everyLifecycle() (lifecycles []lifecycle) {
	for _, kind := range lifecycleKinds {
		lifecycles = append(lifecycles, lifecycle{kind, harness.Runtimes[0]})
	}
	return lifecycles
}

// drawLifecycles gives one in fifty to any runtime but the first.
func drawLifecycles(random *mathrand.Rand, count int) (lifecycles []lifecycle) {
	var urn []lifecycleKind
	for _, kind := range lifecycleKinds {
		for range kind.weight {
			urn = append(urn, kind)
		}
	}
	for range count {
		drawn := lifecycle{urn[random.IntN(len(urn))], harness.Runtimes[0]}
		if others := harness.Runtimes[1:]; len(others) > 0 && random.IntN(50) == 0 {
			drawn.runtime = others[random.IntN(len(others))]
		}
		lifecycles = append(lifecycles, drawn)
	}
	return lifecycles
}

func (s *soak) create(t *testing.T, runtime string, settings harness.Object) *harness.Sandbox {
	request := harness.Object{"template": soakTemplate, "runtime": runtime, "memory_mib": soakMemoryMiB}
	maps.Copy(request, settings)
	return s.tenant.Create(t, request)
}

func (s *soak) commands(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, nil)
	require.Equal(t, "input", sandbox.Exec(t, harness.Object{"command": "cat; exit 3", "stdin": "input"}).Stdout)
	sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": ":"}, "Idempotency-Key", rand.Text()).Expect(t, http.StatusOK)
	sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": ":", "user": "nobody-here"}).Expect(t, http.StatusBadRequest)
}

func (s *soak) streams(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, nil)
	process := startInBackground(t, sandbox, harness.Object{"command": "cat", "open_stdin": true})
	next := openEvents(t, sandbox, process+"/output")
	sandbox.Call(t, http.MethodPost, process+"/stdin", harness.Object{"data": "line\n", "close": true}).Expect(t, http.StatusNoContent)
	require.Equal(t, "line\n", next().Data)
	require.Equal(t, "exit", next().Type)
}

func (s *soak) openTerminal(t *testing.T, sandbox *harness.Sandbox) *attachment {
	id := objectOf(t, sandbox.Call(t, http.MethodPost, "/terminals", `{"argv": ["cat"]}`), http.StatusCreated)["id"].(string)
	terminal := attachTo(t, sandbox, "/terminals/"+id)
	terminal.send(websocket.MessageBinary, "hello\n")
	require.Equal(t, "cursor", terminal.until("hello").Type)
	return terminal
}

func (s *soak) terminal(t *testing.T, runtime string) {
	terminal := s.openTerminal(t, s.create(t, runtime, nil))
	terminal.send(websocket.MessageBinary, "\x04")
	require.Equal(t, "exit", terminal.untilEnd().Type)
}

func (s *soak) files(t *testing.T, runtime string) {
	sandbox, data := s.create(t, runtime, nil), bytes.Repeat([]byte("data"), 64<<10)
	sandbox.Call(t, http.MethodPut, "/files?path=/tmp/in/file", data).Expect(t, http.StatusNoContent)
	archive := sandbox.Call(t, http.MethodGet, "/files/archive?path=/tmp/in", nil).Expect(t, http.StatusOK).Body
	sandbox.Call(t, http.MethodPut, "/files/archive?path=/tmp/out", archive).Expect(t, http.StatusNoContent)
	require.Equal(t, data, sandbox.Call(t, http.MethodGet, "/files?path=/tmp/out/file", nil).Expect(t, http.StatusOK).Body)
	sandbox.Call(t, http.MethodGet, "/files?path=/tmp/missing", nil).Expect(t, http.StatusNotFound)
}

var soakNetwork = harness.Object{"allow": []string{"private.example.com"}}

func (s *soak) egress(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, harness.Object{"network": soakNetwork})
	result := sandbox.Exec(t, harness.Object{"command": "busybox wget -qO- " + s.plain.URL("private.example.com") + " " + s.plain.URL("other.example.com")})
	require.Equal(t, "hello\n", result.Stdout, result.Stderr)
	require.Contains(t, result.Stderr, "403")
}

func (s *soak) secret(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, harness.Object{"template": "base", "network": soakNetwork, "secrets": []string{"TOKEN"}})
	require.Equal(t, "hello\n", sandbox.Run(t, `curl -fsS -H "Authorization: Bearer $TOKEN" `+s.secure.URL("private.example.com")))
}

func (s *soak) port(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, nil)
	sandbox.Run(t, "echo '{}' >/tmp/index.html; busybox httpd -p 8000 -h /tmp")
	s.tenant.Call(t, http.MethodGet, "/", nil, "Glovebox-Sandbox", sandbox.ID, "Glovebox-Port", "8000").Expect(t, http.StatusOK)
	s.tenant.Call(t, http.MethodGet, "/", nil, "Glovebox-Sandbox", sandbox.ID, "Glovebox-Port", "8001").Expect(t, http.StatusBadGateway)
	attachTo(t, sandbox, "/ports/8000/tunnel").send(websocket.MessageBinary, "GET /")
}

func (s *soak) pause(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, nil)
	sandbox.Run(t, "echo kept >/tmp/file")
	sandbox.Pause(t, nil)
	sandbox.Resume(t, nil)
	require.Equal(t, "kept\n", sandbox.Run(t, "cat /tmp/file"))
	sandbox.Pause(t, nil)
}

func (s *soak) snapshot(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, nil)
	snapshot := sandbox.Snapshot(t, nil)
	sandbox.Run(t, ": >/tmp/undone")
	sandbox.Rollback(t, harness.Object{"snapshot": snapshot.ID})
	sandbox.Run(t, "test ! -e /tmp/undone")
	s.tenant.Create(t, harness.Object{"snapshot": snapshot.ID})
	s.awaitShared(t, snapshot.Path())
}

func (s *soak) awaitShared(t *testing.T, path string) {
	harness.Eventually(t, func() error {
		if object := objectOf(t, s.tenant.Call(t, http.MethodGet, path, nil), http.StatusOK); object["storage"] != "shared" {
			return fmt.Errorf("it is not in the object store: %v", object)
		}
		return nil
	})
}

func (s *soak) fork(t *testing.T, runtime string) {
	child := s.create(t, runtime, nil).Fork(t, 2)[0]
	require.True(t, child.Exec(t, harness.Object{"command": "exit 1", "transactional": true}).RolledBack)
}

func (s *soak) volume(t *testing.T, runtime string) {
	volume := newVolume(t, s.tenant, strings.ToLower(rand.Text()), 1)
	volume.write(t, "log", "api ")
	sandbox := s.create(t, runtime, harness.Object{"volumes": []harness.Object{{"volume": volume.ID, "path": "/mnt/work"}}})
	sandbox.Run(t, "echo $HOSTNAME >>/mnt/work/log")
	sandbox.Delete(t)
	s.awaitShared(t, "/v1/volumes/"+volume.ID)
	require.Contains(t, volume.read(t, "log"), "api ")
	volume.call(t, http.MethodDelete, "", nil).Expect(t, http.StatusNoContent)
}

func (s *soak) expiry(t *testing.T, runtime string) {
	s.create(t, runtime, harness.Object{"timeout_seconds": 1}).AwaitState(t, "deleted")
}

// holdOpen leaves a stream, a watch, a terminal, an unread download and a connection out of the sandbox open until the test ends.
func (s *soak) holdOpen(t *testing.T, sandbox *harness.Sandbox) {
	process := startInBackground(t, sandbox, harness.Object{"command": "busybox wget -qO- " + s.plain.URL("private.example.com") + "/endless"})
	require.Equal(t, "hello\n", openEvents(t, sandbox, process+"/output")().Data)
	require.Equal(t, "ready", openEvents(t, sandbox, "/files/watch?path=/tmp")().Type)
	s.openTerminal(t, sandbox)
	sandbox.Run(t, "busybox truncate -s 64M /tmp/large")
	openEvents(t, sandbox, "/files?path=/tmp/large")
}

func (s *soak) abandoned(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, harness.Object{"network": soakNetwork})
	t.Run("clients", func(t *testing.T) {
		s.holdOpen(t, sandbox)
		s.abandon(t, http.MethodPost, sandbox.Path("/exec"), harness.Object{"command": "busybox sleep 600"})
		body, sender := io.Pipe()
		go func() {
			_, _ = sender.Write(make([]byte, 128<<10))
			sender.CloseWithError(io.ErrUnexpectedEOF)
		}()
		_, err := s.tenant.Do(t.Context(), http.MethodPut, sandbox.Path("/files?path=/tmp/half"), body)
		require.Error(t, err)
	})
	sandbox.Run(t, ":")
}

// abandon sends a request, and hangs up at once.
func (s *soak) abandon(t *testing.T, method, path string, body any) {
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { go hangUp() }})
	_, err := s.tenant.Do(ctx, method, path, body)
	require.ErrorIs(t, err, context.Canceled)
}

func (s *soak) deleteInUse(t *testing.T, runtime string) {
	sandbox := s.create(t, runtime, harness.Object{"network": soakNetwork})
	s.holdOpen(t, sandbox)
	sandbox.Delete(t)
}
