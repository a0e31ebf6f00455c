package conformance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func inTerminal(request *guestv1.StartRequest) {
	request.Terminal = &guestv1.TerminalSize{Cols: 100, Rows: 30}
}

func TestTerminals(t *testing.T) {
	inOneSandbox(t, []behaviour{
		{"login shell", aTerminalRunsAnInteractiveShell},
		{"resize", aResizeReachesTheProgram},
		{"last output", aTerminalKeepsItsLastOutput},
		{"end of input", closingATerminalsInputEndsTheReader},
		{"release", endedTerminalsAreReleased}, // Last, since it counts those above.
	})
}

func aTerminalRunsAnInteractiveShell(t *testing.T, b *box) {
	j := b.startJob(t, "", inTerminal)
	screen := j.attach(t, nil, true).until(t, "$ ")
	require.NoError(t, j.input(t.Context(), `shopt -q login_shell && echo "<$TERM $(stat -c %U $(tty)) $(stty size)>" >/dev/tty`+"\n", false))
	screen.until(t, "<xterm-256color user 30 100>")

	require.NoError(t, j.input(t.Context(), "sleep 909\n", false))
	b.waitUntil(t, "pgrep -fx 'sleep 909'")
	require.NoError(t, j.input(t.Context(), "\x03", false))
	b.waitUntil(t, "! pgrep -fx 'sleep 909'")

	require.NoError(t, j.input(t.Context(), "exit\n", false))
	assert.EqualValues(t, 130, screen.toEnd(t).exit.GetCode(), "Ctrl-C ends the program and not the shell")
	assert.NotContains(t, screen.stdout.String(), "no job control")
}

func aResizeReachesTheProgram(t *testing.T, b *box) {
	j := b.startJob(t, "trap 'stty size; exit' WINCH; echo ready; while sleep 0.05; do :; done", inTerminal)
	screen := j.attach(t, nil, true).until(t, "ready")

	_, err := b.processes.Resize(t.Context(), &guestv1.ResizeRequest{Id: j.id, Size: &guestv1.TerminalSize{Cols: 70_000, Rows: 1}})
	requireProblem(t, problem.InvalidRequest, err)
	_, err = b.processes.Start(t.Context(), &guestv1.StartRequest{Id: ids.New(), Terminal: &guestv1.TerminalSize{}})
	requireProblem(t, problem.InvalidRequest, err)

	_, err = b.processes.Resize(t.Context(), &guestv1.ResizeRequest{Id: j.id, Size: &guestv1.TerminalSize{Cols: 132, Rows: 43}})
	require.NoError(t, err)
	screen.until(t, "43 132")
	got, err := b.processes.Get(t.Context(), &guestv1.GetRequest{Id: j.id})
	require.NoError(t, err)
	assert.EqualValues(t, 132, got.GetProcess().GetTerminal().GetCols())
}

func aTerminalKeepsItsLastOutput(t *testing.T, b *box) {
	screen := b.startJob(t, "printf %0100000d 0; echo end >&2", inTerminal).attach(t, nil, true).toEnd(t)
	assert.Equal(t, strings.Repeat("0", 100_000)+"end\r\n", screen.stdout.String())
	assert.Empty(t, screen.stderr.String())
}

func closingATerminalsInputEndsTheReader(t *testing.T, b *box) {
	j := b.startJob(t, `echo "<$(cat)>"`, inTerminal)
	require.NoError(t, j.input(t.Context(), "unfinished line", true))
	j.attach(t, nil, true).until(t, "<unfinished line>").toEnd(t)
}

func endedTerminalsAreReleased(t *testing.T, b *box) {
	b.waitUntil(t, `[ "$(ls /dev/pts)" = ptmx ]`)
}
