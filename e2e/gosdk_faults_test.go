package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

func TestGoSDKDoesNothingTwiceWhenAnswersAreLost(t *testing.T) {
	t.Parallel()
	ctx, proxy := patient(t), newLossyProxy(t, harness.Shared(t).NewTenant(t))
	proxy.plan(t, "/sandboxes", dropWholeAnswer)
	sandbox := goSandbox(t, proxy.client, glovebox.CreateSandboxRequest{})

	proxy.plan(t, "/exec", dropWholeAnswer, cutAnswerAfter(10, nil))
	assert.Equal(t, "ran\n", goRun(t, sandbox, "echo ran >> log; cat log"))

	// This one loses its connection while it runs.
	ended := make(chan error, 1)
	go func() {
		_, err := sandbox.Run(ctx, "echo waited >> log; until [ -e go ]; do sleep 0.02; done")
		ended <- err
	}()
	goRun(t, sandbox, "until grep -q waited log; do sleep 0.02; done")
	proxy.cutAll()
	goRun(t, sandbox, "touch go")
	require.NoError(t, <-ended)

	proxy.plan(t, "/processes", dropWholeAnswer)
	process, err := sandbox.Start(ctx, glovebox.StartProcessRequest{Command: "echo started >> log; cat >> log", OpenStdin: true})
	require.NoError(t, err)
	proxy.plan(t, "/stdin", dropWholeAnswer)
	_, err = io.WriteString(process.Stdin(ctx), "typed\n")
	require.ErrorIs(t, err, glovebox.ErrConnection)
	require.NoError(t, process.Stdin(ctx).Close())
	_, err = process.Wait(ctx)
	require.NoError(t, err)
	assert.Equal(t, "ran\nwaited\nstarted\ntyped\n", goRun(t, sandbox, "cat log"))

	proxy.plan(t, "/forks", dropWholeAnswer)
	forks, err := sandbox.Fork(ctx, 1)
	require.NoError(t, err)
	all, err := glovebox.Collect(proxy.client.List(ctx, glovebox.ListSandboxesParams{Limit: 1}))
	require.NoError(t, err)
	require.Len(t, all, 2)
	assert.Equal(t, []string{forks[0].ID, sandbox.ID}, []string{all[0].ID, all[1].ID})
	assert.NoError(t, forks[0].Delete(ctx))
}

// attachedOutput is a running Attach, whose output is read at the test's own pace.
type attachedOutput struct {
	io.Reader
	exit *glovebox.Exit
}

func attachGo(ctx context.Context, t *testing.T, sandbox *glovebox.Sandbox, command string) *attachedOutput {
	process, err := sandbox.Start(ctx, glovebox.StartProcessRequest{Command: command, WaitForReader: true})
	require.NoError(t, err)
	output, sink := io.Pipe()
	t.Cleanup(func() { output.Close() })
	attached := &attachedOutput{Reader: output}
	go func() {
		var err error
		attached.exit, err = process.Attach(ctx, nil, sink, nil)
		sink.CloseWithError(err)
	}()
	return attached
}

// readThrough returns what comes up to and with marker.
func readThrough(t *testing.T, source io.Reader, marker string) string {
	t.Helper()
	var text []byte
	for one := make([]byte, 1); !bytes.HasSuffix(text, []byte(marker)); text = append(text, one[0]) {
		_, err := io.ReadFull(source, one)
		require.NoError(t, err, "no %q in %q", marker, text)
	}
	return string(text)
}

func TestGoSDKPicksStreamsUp(t *testing.T) {
	t.Parallel()
	ctx, proxy := patient(t), newLossyProxy(t, harness.Shared(t).NewTenant(t))
	sandbox := goSandbox(t, proxy.client, glovebox.CreateSandboxRequest{AutoResume: true})

	t.Run("more than the buffer holds, for a slow reader on a bad line", func(t *testing.T) {
		const lines = 1_000_000
		proxy.plan(t, "/output", cutAnswerAfter(100, nil), cutAnswerAfter(700_000, nil), cutAnswerAfter(2_000_000, nil))
		proxy.plan(t, "/acknowledged", dropWholeAnswer)
		output := attachGo(ctx, t, sandbox, fmt.Sprintf("seq %d; exit 3", lines))
		start := readThrough(t, output, "\n10\n")
		goRun(t, sandbox, `until grep -qs '(seq) S' /proc/[0-9]*/stat; do sleep 0.02; done`)
		rest, err := io.ReadAll(output)
		require.NoError(t, err)
		var want []byte
		for i := range lines {
			want = fmt.Appendln(want, i+1)
		}
		assert.True(t, start+string(rest) == string(want), "%d bytes of %d", len(start)+len(rest), len(want))
		assert.Equal(t, 3, output.exit.ExitCode)
	})

	t.Run("a process that waits for its reader can be killed", func(t *testing.T) {
		process, err := sandbox.Start(ctx, glovebox.StartProcessRequest{Argv: []string{"yes"}, WaitForReader: true})
		require.NoError(t, err)
		goRun(t, sandbox, `until grep -qs '(yes) S' /proc/[0-9]*/stat; do sleep 0.02; done`)
		require.NoError(t, process.Signal(ctx, "SIGTERM"))
		exit, err := process.Wait(ctx)
		require.NoError(t, err)
		assert.Equal(t, "SIGTERM", exit.Signal)
	})

	t.Run("across a pause, which it does not undo", func(t *testing.T) {
		output := attachGo(ctx, t, sandbox, "echo before; until [ -e go ]; do sleep 0.02; done; echo after")
		terminal, err := sandbox.Terminal(ctx, glovebox.CreateTerminalRequest{Command: "echo before; until [ -e go ]; do sleep 0.02; done; stty size"})
		require.NoError(t, err)
		defer terminal.Close()
		readThrough(t, output, "before\n")
		readThrough(t, terminal, "before\r\n")

		watched := make(chan struct{})
		proxy.plan(t, sandbox.ID, func(*http.Response) error { close(watched); return nil })
		require.NoError(t, sandbox.Pause(ctx))
		<-watched
		require.NoError(t, sandbox.Refresh(ctx))
		assert.Equal(t, glovebox.SandboxStatePaused, sandbox.Info().State)
		goRun(t, sandbox, "touch go")
		for source, want := range map[io.Reader]string{output: "after\n", terminal: "24 80\r\n"} {
			rest, err := io.ReadAll(source)
			require.NoError(t, err)
			assert.Equal(t, want, string(rest))
		}
	})

	t.Run("but not across a rollback", func(t *testing.T) {
		output := attachGo(ctx, t, sandbox, "echo once; sleep 999")
		readThrough(t, output, "once\n")
		snapshot, err := sandbox.Snapshot(ctx, "")
		require.NoError(t, err)
		require.NoError(t, sandbox.Rollback(ctx, snapshot.ID))
		rest, err := io.ReadAll(output)
		assert.ErrorIs(t, err, glovebox.ErrRewound)
		assert.Empty(t, rest)
		assert.NoError(t, proxy.client.API.DeleteSnapshot(ctx, snapshot.ID))
	})

	t.Run("a download, unless the file has changed", func(t *testing.T) {
		data := []byte(strings.Repeat(rand.Text(), 10_000))
		require.NoError(t, sandbox.Files.Write(ctx, "data", data))
		proxy.plan(t, "/files", cutAnswerAfter(70_000, nil), cutAnswerAfter(1, nil))
		read, err := sandbox.Files.Read(ctx, "data")
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, read))

		proxy.plan(t, "/files", cutAnswerAfter(70_000, func() { assert.NoError(t, sandbox.Files.Write(ctx, "data", bytes.ToLower(data))) }))
		_, err = sandbox.Files.Read(ctx, "data")
		assert.ErrorIs(t, err, glovebox.ErrFileChanged)
	})
}
