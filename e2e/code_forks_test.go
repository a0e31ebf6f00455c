package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/e2e/harness"
)

// dice are a context and a cell that draws from one of its generators.
var dice = [][2]string{
	{"python", "import random; random.random()"},
	{"python", "import numpy; numpy.random.rand()"},
	{"python", "import ssl; ssl.RAND_bytes(8)"},
	{"javascript", "Math.random()"},
	{"bash", "echo $RANDOM$RANDOM$RANDOM"},
}

func requireOwnDice(t *testing.T, dice [][2]string, sandboxes ...*harness.Sandbox) {
	t.Helper()
	for _, die := range dice {
		var thrown []string
		for _, sandbox := range sandboxes {
			value := evaluate(t, sandbox, die[0], die[1])
			assert.NotContains(t, thrown, value, die[1])
			thrown = append(thrown, value)
		}
	}
}

func TestCodeStateLastsAcrossAFork(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		parent := newInterpreter(t, harness.Object{"runtime": runtime})
		evaluate(t, parent, "python", "x = [1]")
		child := parent.Fork(t, 1)[0]
		assert.Equal(t, "[1, 2]", evaluate(t, child, "python", "x.append(2); x"))
		assert.Equal(t, "[1]", evaluate(t, parent, "python", "x"))
		assert.Equal(t, child.ID+"\n", evaluate(t, child, "python", "import os; print(os.environ['GLOVEBOX_SANDBOX_ID'])"))
		requireOwnDice(t, dice[:2], parent, child)
	})
}

func TestCopiesOfAKernelDrawTheirOwnNumbersUnlessSeeded(t *testing.T) {
	parent := newInterpreter(t, nil)
	requireOwnDice(t, dice[:3], parent, interpreterOf(t, parent.Client, nil))
	requireOwnDice(t, dice, parent) // Each generator is now under way.
	family := append(parent.Fork(t, 2), parent)
	requireOwnDice(t, dice, family...)

	evaluate(t, parent, "python", "random.seed(1); numpy.random.seed(1)")
	evaluate(t, parent, "bash", "RANDOM=1")
	child := parent.Fork(t, 1)[0]
	assert.Equal(t, "0.13436424411240122", evaluate(t, child, "python", "random.random()"))
	for _, die := range slices.Concat(dice[1:2], dice[4:]) {
		assert.Equal(t, evaluate(t, parent, die[0], die[1]), evaluate(t, child, die[0], die[1]), die[1])
	}
}

func TestACellOutlivesAPauseAndARestartOfTheAgent(t *testing.T) {
	sandbox := newInterpreter(t, harness.Object{"auto_resume": true})
	evaluate(t, sandbox, "python", "runs = 0")
	snapshot := sandbox.Snapshot(t, nil)
	request := cellIn("python", "runs += 1; print('on', end='', flush=True)"+awaitGo+"runs")

	running := openCell(t, sandbox, request, "", "Idempotency-Key", "paused")
	running.until(t, "stdout")
	sandbox.Pause(t, nil)
	cut := running.until(t, "error")
	assert.Equal(t, "interrupted", cut.Error.Code)
	assert.Equal(t, "paused", sandbox.Get(t).State)

	running = openCell(t, sandbox, request, "?cursor="+cut.Cursor, "Idempotency-Key", "paused")
	harness.Shared(t).Kill(t, harness.Agent)
	sandbox.Run(t, "touch go")
	assert.Equal(t, "<result>1<end>", running.story(t))

	running = openCell(t, sandbox, request, "")
	running.until(t, "stdout")
	sandbox.Rollback(t, harness.Object{"snapshot": snapshot.ID})
	assert.Equal(t, "interrupted", running.until(t, "error").Error.Code)
	assert.Equal(t, "0", evaluate(t, sandbox, "python", "runs"))

	sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "false", "transactional": true}).Expect(t, http.StatusOK)
	assert.Equal(t, "0", evaluate(t, sandbox, "python", "runs"))
}
