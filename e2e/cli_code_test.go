package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

func TestCLIAndGoSDKRunCode(t *testing.T) {
	t.Parallel()
	harness.Shared(t).UnpackCode(t, "gvisor")
	user := newCLIUser(t)
	assert.Equal(t, "42", user.ok(t, "code", "--runtime", "gvisor", "6 * 7"))
	assert.Empty(t, user.ok(t, "ls", "-q"))

	id := user.ok(t, "create", "--runtime", "gvisor", "-t", "code")
	assert.Equal(t, "kept\n", user.feed(t, "\ufeffruns = 0\r\nprint('kept')\r\n", "code", "-s", id).stdout)
	user.fails(t, 1, "ZeroDivisionError", "code", "-s", id, "1 / runs")
	user.ok(t, "code", "-s", id, "-o", "charts", `from IPython.display import SVG; SVG('<svg id="chart"/>')`)
	picture, err := os.ReadFile(filepath.Join(user.dir, "charts", "result-1.svg"))
	require.NoError(t, err)
	assert.Contains(t, string(picture), `id="chart"`)

	command, output := user.start(t, "code", "-s", id, "import time; print('ready', flush=True); time.sleep(999)")
	readThrough(t, output, "ready\n")
	require.NoError(t, command.Process.Signal(syscall.SIGINT))
	assert.Equal(t, 130, exitCodeOf(t, command))

	context := user.ok(t, "contexts", "create", id, "--language", "bash")
	assert.Equal(t, "one", user.ok(t, "code", "-s", id, "--context", context, "word=one; echo $word"))
	user.ok(t, "contexts", "restart", id, context)
	assert.Empty(t, user.ok(t, "code", "-s", id, "--context", context, "echo $word"))
	user.ok(t, "contexts", "rm", id, context)
	assert.Equal(t, "python", user.ok(t, "contexts", "ls", "-q", id))

	ctx, proxy := patient(t), newLossyProxy(t, user.tenant)
	sandbox := proxy.client.Sandbox(id)
	proxy.plan(t, "/code/stream", dropWholeAnswer, cutAnswerAfter(200, nil))
	var printed string
	for event, err := range sandbox.StreamCode(ctx, glovebox.CodeRequest{Code: "runs += 1; print('a')"}) {
		require.NoError(t, err)
		printed += event.Data
	}
	assert.Equal(t, "a\n", printed)
	proxy.plan(t, "/code", dropWholeAnswer)
	execution, err := sandbox.RunCode(ctx, "runs += 1; runs")
	require.NoError(t, err)
	require.Len(t, execution.Results, 1)
	assert.Equal(t, "2", execution.Results[0].Text)
}
