package e2e

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// echoServer answers a connection once the client has ended its side.
const echoServer = `python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 7000))
print("ready", flush=True)
while True:
    peer, _ = server.accept()
    peer.sendall(peer.makefile("rb").read().upper())
    peer.close()'`

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func goClient(t *testing.T, tenant *harness.Client) *glovebox.Client {
	client, err := glovebox.NewClient(glovebox.WithURL(tenant.URL), glovebox.WithAPIKey(tenant.Key))
	require.NoError(t, err)
	return client
}

func goSandbox(t *testing.T, client *glovebox.Client, request glovebox.CreateSandboxRequest) *glovebox.Sandbox {
	request.Runtime = glovebox.RuntimeGvisor
	sandbox, err := client.Create(patient(t), request)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sandbox.Delete(t.Context())) }) // That context has ended by then.
	return sandbox
}

func goRun(t *testing.T, sandbox *glovebox.Sandbox, command string) string {
	t.Helper()
	result, err := sandbox.Run(patient(t), command)
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, "%s: %+v", command, result)
	return result.Stdout
}

func TestGoSDKHasEveryOperation(t *testing.T) {
	t.Parallel()
	var spec struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	harness.Shared(t).Call(t, http.MethodGet, "/openapi.json", nil).Decode(t, &spec)
	var want, got []string
	for route, operations := range spec.Paths {
		for method := range operations {
			if method != "parameters" {
				want = append(want, strings.ToUpper(method)+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "1"))
			}
		}
	}
	asked := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.URL.Path
		w.WriteHeader(http.StatusTeapot)
	}))
	defer server.Close()

	for _, method := range reflect.ValueOf(goClient(t, &harness.Client{URL: server.URL, Key: "key"}).API).Methods() {
		arguments := []reflect.Value{reflect.ValueOf(t.Context())}
		for i := 1; i < method.Type().NumIn()-1; i++ {
			argument := reflect.New(method.Type().In(i)).Elem()
			if argument.Kind() == reflect.String {
				argument.SetString("1")
			} else if argument.CanInt() {
				argument.SetInt(1)
			}
			arguments = append(arguments, argument)
		}
		if result := method.Call(arguments)[0]; result.Kind() == reflect.Func {
			for range result.Seq2() {
				break
			}
		}
		require.Len(t, asked, 1)
		got = append(got, <-asked)
	}
	assert.Greater(t, len(want), 100)
	assert.ElementsMatch(t, want, got, "run `make generate`")
}

func TestGoSDK(t *testing.T) {
	t.Parallel()
	ctx, client := patient(t), goClient(t, harness.Shared(t).NewTenant(t))
	sandbox := goSandbox(t, client, glovebox.CreateSandboxRequest{
		Labels: glovebox.Labels{"job": "sdk"}, Network: &glovebox.Network{Ask: glovebox.Hosts("api.example.com")},
		Commands: &glovebox.CommandRules{Ask: []string{"reboot"}},
	})
	files := sandbox.Files

	t.Run("errors", func(t *testing.T) {
		_, err := client.Get(ctx, "nosuch")
		assert.ErrorIs(t, err, glovebox.ErrNotFound)
		_, err = files.Read(ctx, "nosuch")
		assert.ErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorIs(t, files.Write(ctx, "/etc/mine", nil), fs.ErrPermission)
		assert.NoError(t, files.As("root").Write(ctx, "/etc/mine", nil))
		_, err = sandbox.Dial(ctx, 9)
		assert.ErrorIs(t, err, glovebox.ErrPortClosed)
		_, err = sandbox.Run(ctx, "reboot")
		require.ErrorIs(t, err, glovebox.ErrApprovalRequired)
		refusal, _ := errors.AsType[*glovebox.Error](err)
		approval, err := client.API.GetApproval(ctx, refusal.Approval, glovebox.GetApprovalParams{})
		require.NoError(t, err)
		assert.Equal(t, "reboot", approval.Command)
		assert.Equal(t, glovebox.Hosts("api.example.com"), sandbox.Info().Network.Ask)
	})

	t.Run("trace context", func(t *testing.T) {
		span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{7, 7}, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled})
		result, err := sandbox.Run(trace.ContextWithSpanContext(ctx, span), "echo $TRACEPARENT")
		require.NoError(t, err)
		assert.Contains(t, result.Stdout, span.TraceID().String())
	})

	t.Run("files", func(t *testing.T) {
		require.NoError(t, files.Mkdir(ctx, "work"))
		watched := map[string]bool{}
		for event, err := range files.Watch(ctx, "work") {
			require.NoError(t, err)
			if event.Type == glovebox.WatchEventTypeReady {
				writer := files.Create(ctx, "work/a b&c")
				_, err = io.WriteString(writer, "written")
				require.NoError(t, errors.Join(err, writer.Close()))
			}
			if watched[filepath.Base(event.Path)] = true; watched["a b&c"] {
				break
			}
		}
		abandoned, abandon := context.WithCancel(ctx)
		writer := files.Create(abandoned, "work/a b&c")
		_, err := io.WriteString(writer, "half")
		require.NoError(t, err)
		abandon()
		assert.ErrorIs(t, writer.Close(), context.Canceled)
		require.NoError(t, files.Move(ctx, "work/a b&c", "kept/file"))

		local := t.TempDir()
		require.NoError(t, files.DownloadDir(ctx, "kept", local))
		require.NoError(t, os.Symlink("file", filepath.Join(local, "link")))
		require.NoError(t, files.UploadDir(ctx, local, "again"))
		assert.Equal(t, "written", goRun(t, sandbox, "cat again/link"))
		entries, err := glovebox.Collect(files.List(ctx, "again"))
		require.NoError(t, err)
		require.Len(t, entries, 2)
		assert.Equal(t, glovebox.FileInfoTypeSymlink, entries[1].Type)
		assert.ErrorIs(t, files.UploadDir(ctx, filepath.Join(local, "nosuch"), "again"), fs.ErrNotExist)
		require.NoError(t, files.RemoveAll(ctx, "again"))
		_, err = files.Stat(ctx, "again")
		assert.ErrorIs(t, err, glovebox.ErrFileNotFound)
	})

	t.Run("a tunnel is a net.Conn", func(t *testing.T) {
		readThrough(t, attachGo(ctx, t, sandbox, echoServer), "ready\n")
		tunnel, err := sandbox.Dial(ctx, 7000)
		require.NoError(t, err)
		var connection net.Conn = tunnel
		defer connection.Close()
		require.NoError(t, connection.SetReadDeadline(time.Now()))
		_, err = connection.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.NoError(t, connection.SetDeadline(time.Time{}))
		_, err = io.WriteString(connection, strings.Repeat("a", 100_000))
		require.NoError(t, errors.Join(err, tunnel.CloseWrite()))
		answer, err := io.ReadAll(connection)
		require.NoError(t, err)
		assert.True(t, string(answer) == strings.Repeat("A", 100_000))

		cut, err := sandbox.Dial(ctx, 7000)
		require.NoError(t, err)
		defer cut.Close()
		require.NoError(t, sandbox.Delete(ctx))
		_, err = io.ReadAll(cut)
		assert.Error(t, err, "a cut must not pass for the end")
	})
}
