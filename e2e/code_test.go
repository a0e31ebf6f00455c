package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type cellResult struct {
	Main                 bool
	Text, HTML, Markdown string
	SVG                  string
	PNG                  []byte
	JSON, Table, Chart   json.RawMessage
	Extra                map[string]any
}

type cellError struct{ Name, Value, Traceback string }

type cellAnswer struct {
	Context                           string
	ExecutionCount                    int `json:"execution_count"`
	Stdout, Stderr                    string
	Results                           []cellResult
	Error                             *cellError
	TimedOut                          bool `json:"timed_out"`
	OOMKilled                         bool `json:"oom_killed"`
	Interrupted, Restarted, Truncated bool
}

// newInterpreter creates a sandbox from the code template for a new tenant.
func newInterpreter(t *testing.T, request harness.Object) *harness.Sandbox {
	t.Helper()
	return interpreterOf(t, harness.Shared(t).NewTenant(t), request)
}

func interpreterOf(t *testing.T, tenant *harness.Client, request harness.Object) *harness.Sandbox {
	t.Helper()
	whole := harness.Object{"template": "code", "runtime": harness.Runtimes[0]}
	maps.Copy(whole, request)
	harness.Shared(t).UnpackCode(t, fmt.Sprint(whole["runtime"]))
	return tenant.Create(t, whole)
}

func cellIn(context, code string) harness.Object {
	return harness.Object{"context": context, "code": code, "timeout_seconds": int(harness.Patience.Seconds())}
}

func postCell(t *testing.T, sandbox *harness.Sandbox, request harness.Object, headers ...string) (answer cellAnswer) {
	t.Helper()
	sandbox.Call(t, http.MethodPost, "/code", request, headers...).Expect(t, http.StatusOK).Decode(t, &answer)
	return answer
}

// evaluate returns the output and then the value of a cell that must succeed.
func evaluate(t *testing.T, sandbox *harness.Sandbox, context, code string) string {
	t.Helper()
	answer := postCell(t, sandbox, cellIn(context, code))
	require.Nil(t, answer.Error, "%s: %s", code, answer.Stderr)
	for _, result := range answer.Results {
		if result.Main {
			return answer.Stdout + result.Text
		}
	}
	return answer.Stdout
}

// failureOf returns the error of a cell that must fail.
func failureOf(t *testing.T, sandbox *harness.Sandbox, context, code string) cellError {
	t.Helper()
	answer := postCell(t, sandbox, cellIn(context, code))
	require.NotNil(t, answer.Error, "%s: %+v", code, answer)
	return *answer.Error
}

func TestPythonCells(t *testing.T) {
	harness.Shared(t).UnpackCode(t, harness.Runtimes[0])
	request := harness.Object{"template": "code"}
	if harness.Runtimes[0] == "qemu" { // Emulation is never a default.
		request["runtime"], request["requires"] = "qemu", []string{"memory_snapshot"}
	}
	sandbox := harness.Shared(t).NewTenant(t).Create(t, request)
	python := func(t *testing.T, code string) cellAnswer { return postCell(t, sandbox, harness.Object{"code": code}) }

	t.Run("the template is sized, and its Jupyter kernel is warm", func(t *testing.T) {
		assert.Equal(t, 1024, sandbox.MemoryMiB)
		assert.Contains(t, string(sandbox.Call(t, http.MethodGet, "", nil).Body), `"requires":["memory_snapshot"]`)
		first := python(t, "import sys\ntype(get_ipython().kernel).__name__, 'pandas' in sys.modules, 'matplotlib.pyplot' in sys.modules, 'pandas' in dir()")
		assert.Equal(t, cellAnswer{
			Context: "python", ExecutionCount: 1, Results: []cellResult{{Main: true, Text: "('IPythonKernel', True, True, False)"}},
		}, first)
		assert.Equal(t, "0\n", sandbox.Run(t, `python3 -v -c 'import numpy, json' 2>&1 | grep -c 'bytecode is stale\|could not create'; ls ~/.cache/matplotlib/font*.json >/dev/null`))
	})
	t.Run("state lasts", func(t *testing.T) {
		assert.Equal(t, cellAnswer{Context: "python", ExecutionCount: 2, Results: []cellResult{}}, python(t, "\uFEFFx = 6\r\n"))
		assert.Equal(t, "é😀\n42", evaluate(t, sandbox, "python", "print('é😀'); x * 7"))
		sandbox.Run(t, "echo 'y = 5' >local.py")
		assert.Equal(t, "5", evaluate(t, sandbox, "python", "import local; local.y"))
	})
	t.Run("await and asyncio.run", func(t *testing.T) {
		assert.Equal(t, "1", evaluate(t, sandbox, "python", "import asyncio\nasyncio.run(asyncio.sleep(0, 1))"))
		assert.Equal(t, "2", evaluate(t, sandbox, "python", "later = asyncio.create_task(asyncio.sleep(0.01, 3))\nawait asyncio.sleep(0, 2)"))
		assert.Equal(t, "3", evaluate(t, sandbox, "python", "await later"))
	})
	t.Run("children and magics", func(t *testing.T) {
		answer := python(t, "%matplotlib inline\nimport os\nprint('a')\nos.system('echo b; echo oops >&2')\n!echo c{x}; cat\nos.write(1, b'\\xff\\n');")
		assert.Equal(t, cellAnswer{Context: "python", ExecutionCount: answer.ExecutionCount, Stdout: "a\nb\nc6\n\uFFFD\n", Stderr: "oops\n", Results: []cellResult{}}, answer)
		assert.Equal(t, "[1, 2]", evaluate(t, sandbox, "python", "import multiprocessing\nwith multiprocessing.Pool(2) as p: r = p.map(abs, [-1, -2])\nr"))
	})
	t.Run("a chart", func(t *testing.T) {
		answer := python(t, "import matplotlib.pyplot as plt\nplt.plot([1, 3, 2]); plt.show(); plt.bar(['a'], [1]); 7")
		require.Len(t, answer.Results, 3, "%+v", answer)
		assert.Empty(t, answer.Stderr)
		assert.Equal(t, cellResult{Main: true, Text: "7"}, answer.Results[1])
		for _, chart := range []cellResult{answer.Results[0], answer.Results[2]} {
			picture, err := png.Decode(bytes.NewReader(chart.PNG))
			require.NoError(t, err)
			assert.Greater(t, picture.Bounds().Dx(), 300)
			assert.False(t, chart.Main)
		}
		assert.Contains(t, string(answer.Results[0].Chart), `"kind":"line","series":[{"label":"","points":[[0.0,1.0],[1.0,3.0],[2.0,2.0]]}]`)
		assert.Contains(t, string(answer.Results[2].Chart), `"bars":[{"group":"","label":"a","value":1}],"kind":"bar"`)
	})
	t.Run("tables and other forms", func(t *testing.T) {
		results := python(t, `import pandas as pd
from IPython.display import Markdown, SVG
frame = pd.DataFrame({"city": ["Oslo", "Lima"], "mm": [1.5, None]})
display(frame.set_index("city").mm, pd.DataFrame({"n": range(5000)}), {"a": [1, frame.mm.count()]}, Markdown("*b*"), SVG("<svg/>"))
display({"application/x-own": {"k": 1}}, raw=True)
frame`).Results
		require.Len(t, results, 7)
		const table = `{"columns": ["city", "mm"], "rows": [["Oslo", 1.5], ["Lima", null]], "total_rows": 2, "index_columns": %d}`
		assert.JSONEq(t, fmt.Sprintf(table, 1), string(results[0].Table))
		assert.True(t, strings.HasSuffix(string(results[1].Table), `[999]],"total_rows":5000}`))
		assert.JSONEq(t, `{"a": [1, 1]}`, string(results[2].JSON))
		assert.Equal(t, []string{"*b*", "<svg/>"}, []string{results[3].Markdown, results[4].SVG})
		assert.Equal(t, map[string]any{"application/x-own": map[string]any{"k": 1.0}}, results[5].Extra)
		assert.JSONEq(t, fmt.Sprintf(table, 0), string(results[6].Table))
		assert.Contains(t, results[6].HTML, "<td>Oslo</td>")
		assert.True(t, results[6].Main)
	})
	t.Run("errors", func(t *testing.T) {
		failed := failureOf(t, sandbox, "python", "def divide(n):\n    return n / 0\ndivide(1)")
		assert.Equal(t, []string{"ZeroDivisionError", "division by zero"}, []string{failed.Name, failed.Value})
		assert.Contains(t, failed.Traceback, "return n / 0")
		assert.NotContains(t, failed.Traceback, "\x1b")
		for code, name := range map[string]string{"x = (": "SyntaxError", "input()": "StdinNotImplementedError", "exit()": "SystemExit", "sys.exit(2)": "SystemExit"} {
			assert.Equal(t, name, failureOf(t, sandbox, "python", code).Name, code)
		}
		assert.Equal(t, "('', 6)", evaluate(t, sandbox, "python", "sys.stdin.read(), x"))
	})
	t.Run("output is bounded", func(t *testing.T) {
		answer := python(t, "print('x' + 'é' * 2_000_000); print('kept', file=sys.stderr)\n"+
			"for size in 9_000_000, 20_000_000: display({'text/html': 'h' * size}, raw=True)\n1")
		assert.True(t, answer.Stdout == "x"+strings.Repeat("é", 1<<19-1), "%d bytes", len(answer.Stdout))
		assert.Equal(t, []any{"kept\n", []cellResult{{Main: true, Text: "1"}}, true}, []any{answer.Stderr, answer.Results, answer.Truncated})
	})
}

func TestJavaScriptAndBashCells(t *testing.T) {
	sandbox := newInterpreter(t, nil)
	sandbox.Run(t, "echo 'export default 8' >local.mjs")
	for _, step := range [][3]string{
		{"javascript", "const a = await Promise.resolve(20); let b = 1", ""},
		{"javascript", "const a = 41; console.log('é'); a + b", "é\n42"},
		{"javascript", "import eight from './local.mjs'\nimport { sep as s } from 'node:path'\neight + s + require('os').EOL", `'8/\n'`},
		{"javascript", "import * as os from 'os'; (await import('./local.mjs')).default + os.EOL + 'import(1)'", `'8\nimport(1)'`},
		{"typescript", "import { sep } from 'node:path'; enum Side { Left, Right }; const n: number = await Promise.resolve(Side.Right)", ""},
		{"typescript", "(n as number) + sep", "'1/'"},
		{"bash", "cd /tmp; declare n=41; next() { echo $((n + 1)); }\r\ncat", ""},
		{"bash", "next; pwd", "42\n/tmp\n"},
	} {
		assert.Equal(t, step[2], evaluate(t, sandbox, step[0], step[1]), step[1])
	}
	answer := postCell(t, sandbox, harness.Object{"language": "javascript", "code": "display({'text/html': '<b>'}); console.error('e'); ({ b })"})
	assert.Equal(t, []cellResult{{HTML: "<b>"}, {Main: true, Text: "{ b: 1 }", JSON: json.RawMessage(`{"b":1}`)}}, answer.Results)
	assert.Equal(t, "e\n", answer.Stderr)
	thrown := failureOf(t, sandbox, "javascript", "function f() { throw new RangeError('far') }\nf()")
	assert.Equal(t, []string{"RangeError", "far"}, []string{thrown.Name, thrown.Value})
	assert.Contains(t, thrown.Traceback, "at f (cell-")
	assert.Equal(t, "SyntaxError", failureOf(t, sandbox, "typescript", "let n: = 1").Name)

	answer = postCell(t, sandbox, harness.Object{"language": "bash", "code": "set -e; echo a; echo b >&2; (exit 3); echo never"})
	assert.Equal(t, []any{"a\n", "b\n", &cellError{Name: "ExitStatus", Value: "3"}}, []any{answer.Stdout, answer.Stderr, answer.Error})
	assert.Equal(t, "42\n", evaluate(t, sandbox, "bash", "false; next"))
}

func TestCodeContexts(t *testing.T) {
	sandbox := newInterpreter(t, nil)
	type codeContext struct{ ID, Language, Cwd string }
	create := func(request harness.Object, headers ...string) (made codeContext) {
		sandbox.Call(t, http.MethodPost, "/code/contexts", request, headers...).Expect(t, http.StatusCreated).Decode(t, &made)
		return made
	}
	own, shell := create(harness.Object{"cwd": "/tmp"}), create(harness.Object{"language": "bash"}, "Idempotency-Key", "k")
	assert.Equal(t, shell, create(harness.Object{"language": "bash"}, "Idempotency-Key", "k"))
	evaluate(t, sandbox, "python", "x = 1")
	assert.Equal(t, "('/tmp', False)", evaluate(t, sandbox, own.ID, "import os; os.getcwd(), 'x' in dir()"))
	assert.NotEmpty(t, postCell(t, sandbox, cellIn(own.ID, "import matplotlib.pyplot as plt; plt.plot([1]);")).Results[0].PNG, "a cold kernel draws too")

	var page struct {
		Items      []codeContext
		NextCursor string `json:"next_cursor"`
	}
	sandbox.Call(t, http.MethodGet, "/code/contexts?limit=2", nil).Expect(t, http.StatusOK).Decode(t, &page)
	assert.Equal(t, []codeContext{{"python", "python", "/home/user"}, {own.ID, "python", "/tmp"}}, page.Items)
	sandbox.Call(t, http.MethodGet, "/code/contexts?cursor="+page.NextCursor, nil).Expect(t, http.StatusOK).Decode(t, &page)
	assert.Equal(t, []codeContext{{shell.ID, "bash", "/home/user"}}, page.Items)

	evaluate(t, sandbox, shell.ID, "x=1; sleep 987 &")
	sandbox.Call(t, http.MethodPost, "/code/contexts/"+shell.ID+"/restart", nil).Expect(t, http.StatusOK)
	assert.Equal(t, cellAnswer{Context: shell.ID, ExecutionCount: 1, Stdout: "0\n", Results: []cellResult{}},
		postCell(t, sandbox, cellIn(shell.ID, "pgrep -c sleep; echo -n $x")))

	running := openCell(t, sandbox, cellIn(shell.ID, "echo on; sleep 987"), "")
	running.until(t, "stdout")
	sandbox.Call(t, http.MethodDelete, "/code/contexts/"+shell.ID, nil).Expect(t, http.StatusNoContent)
	assert.True(t, running.until(t, "end").Outcome.Interrupted)
	assert.Equal(t, "0\n1", evaluate(t, sandbox, "python", "!pgrep -c sleep\nx"))

	sandbox.Call(t, http.MethodPost, "/code", cellIn(shell.ID, "1")).Problem(t, http.StatusNotFound, "context_not_found")
	sandbox.Call(t, http.MethodPost, "/code", cellIn("nosuch", "1")).Problem(t, http.StatusNotFound, "context_not_found")
	sandbox.Call(t, http.MethodPost, "/code", harness.Object{"code": "1", "context": own.ID, "language": "bash"}).Problem(t, http.StatusBadRequest, "invalid_request")
	assert.Contains(t, sandbox.Call(t, http.MethodPost, "/code/contexts", harness.Object{"cwd": "/nosuch"}).Problem(t, http.StatusBadRequest, "invalid_request").Detail, "/nosuch")

	plain := sandbox.Client.Create(t, harness.Object{"runtime": harness.Runtimes[0]})
	assert.Contains(t, plain.Call(t, http.MethodPost, "/code", cellIn("python", "1")).Problem(t, http.StatusUnprocessableEntity, "unsatisfiable").Detail, `"template": "code"`)
}

func TestADeadKernelIsReportedAndRestarted(t *testing.T) {
	sandbox := newInterpreter(t, nil)
	answer := postCell(t, sandbox, cellIn("python", "open('kept', 'w').close(); hog = []\nwhile True: hog.append(b'x' * 10_000_000)"))
	require.NotNil(t, answer.Error)
	assert.Equal(t, []any{"KernelDied", true}, []any{answer.Error.Name, answer.OOMKilled})
	assert.Contains(t, answer.Error.Value, "memory limit")

	answer = postCell(t, sandbox, cellIn("python", "import os; print('hog' in dir(), os.path.exists('kept')); os._exit(7)"))
	assert.Equal(t, []any{1, "False True\n", false}, []any{answer.ExecutionCount, answer.Stdout, answer.OOMKilled})
	for context, died := range map[string]cellError{
		"python": *answer.Error, "javascript": failureOf(t, sandbox, "javascript", "process.exit(7)"), "bash": failureOf(t, sandbox, "bash", "exit 7"),
	} {
		assert.Equal(t, "KernelDied", died.Name, context)
		assert.Contains(t, died.Value, "exited with 7", context)
	}

	pid := strings.TrimSpace(evaluate(t, sandbox, "bash", "x=1; echo $$"))
	sandbox.Run(t, fmt.Sprintf("kill -9 %s; while test -e /proc/%[1]s; do sleep 0.01; done", pid))
	answer = postCell(t, sandbox, cellIn("bash", "echo $x"))
	assert.Equal(t, []any{"\n", true}, []any{answer.Stdout, answer.Restarted})
	assert.False(t, postCell(t, sandbox, cellIn("bash", "true")).Restarted)
}
