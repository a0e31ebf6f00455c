package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// streamEvent is an event of any of the API's streams.
type streamEvent struct {
	Type      string
	Cursor    string
	Data      string
	Path      string
	LostBytes int `json:"lost_bytes"`
	Exit      struct {
		ExitCode int `json:"exit_code"`
	}
	Error harness.Problem
}

// openEvents returns a function that gives a stream's next event, and one with no type at its end.
func openEvents(t *testing.T, sandbox *harness.Sandbox, suffix string) func() streamEvent {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	response, err := sandbox.Client.Open(ctx, http.MethodGet, sandbox.Path(suffix), nil)
	require.NoError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	decoder := json.NewDecoder(response.Body)
	return func() streamEvent {
		for {
			var event streamEvent
			if err := decoder.Decode(&event); !errors.Is(err, io.EOF) {
				require.NoError(t, err)
			}
			if event.Type != "keepalive" {
				return event
			}
		}
	}
}

// startInBackground returns the new process's route below the sandbox's.
func startInBackground(t *testing.T, sandbox *harness.Sandbox, request harness.Object) string {
	t.Helper()
	return "/processes/" + objectOf(t, sandbox.Call(t, http.MethodPost, "/processes", request), http.StatusCreated)["id"].(string)
}

func awaitExit(t *testing.T, sandbox *harness.Sandbox, process string) any {
	t.Helper()
	wait := harness.Object{"timeout_seconds": int(harness.Patience.Seconds())}
	return objectOf(t, sandbox.Call(t, http.MethodPost, process+"/wait", wait), http.StatusOK)["exit"]
}

func awaitNoProcess(t *testing.T, sandbox *harness.Sandbox, commandLine string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if found := sandbox.Exec(t, harness.Object{"argv": []string{"pgrep", "-xf", commandLine}}); found.ExitCode != 1 {
			return errors.New(commandLine + " still runs as " + found.Stdout)
		}
		return nil
	})
}

func TestExec(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := newSandbox(t, runtime)

		t.Run("gives both streams and the exit code", func(t *testing.T) {
			result := sandbox.Exec(t, harness.Object{"command": "echo out; echo err >&2; exit 3"})
			result.DurationMS = 0
			assert.Equal(t, harness.ExecResult{ExitCode: 3, Stdout: "out\n", Stderr: "err\n"}, result)
		})
		t.Run("passes argv to no shell", func(t *testing.T) {
			assert.Equal(t, "$HOME; * 'é'\n", sandbox.Exec(t, harness.Object{"argv": []string{"echo", "$HOME;", "*", "'é'"}}).Stdout)
		})
		t.Run("takes a directory, variables and a user", func(t *testing.T) {
			assert.Equal(t, "/etc b root\n", sandbox.Exec(t, harness.Object{
				"command": "echo $PWD $A $(whoami)", "cwd": "/etc", "env": harness.Object{"A": "b"}, "user": "root",
			}).Stdout)
		})
		t.Run("ends its input", func(t *testing.T) {
			assert.Empty(t, sandbox.Run(t, "cat"))
			assert.Equal(t, "a\x00é", sandbox.Exec(t, harness.Object{"command": "cat", "stdin": "a\x00é"}).Stdout)
			assert.Equal(t, "/wD+", sandbox.Exec(t, harness.Object{"command": "cat", "stdin": "/wD+", "encoding": "base64"}).Stdout)
		})
		t.Run("kills all that it started at its timeout", func(t *testing.T) {
			result := sandbox.Exec(t, harness.Object{"command": "sleep 9001 & wait", "timeout_seconds": 1})
			assert.True(t, result.TimedOut)
			assert.NotZero(t, result.ExitCode)
			awaitNoProcess(t, sandbox, "sleep 9001")
		})
		t.Run("does not wait for a child that holds its output", func(t *testing.T) {
			pid := sandbox.Run(t, "sleep 9002 & echo $!")
			sandbox.Run(t, "kill "+pid)
		})
		t.Run("truncates between characters", func(t *testing.T) {
			result := sandbox.Exec(t, harness.Object{"argv": []string{"python3", "-c", `print("€" * 400_000)`}})
			assert.True(t, result.Truncated)
			assert.True(t, result.Stdout == strings.Repeat("€", 1<<20/3), "%d bytes", len(result.Stdout))
		})
	})
}

func TestBackgroundProcess(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := newSandbox(t, runtime)
		process := startInBackground(t, sandbox, harness.Object{"command": "cat; echo done >&2; exit 7", "open_stdin": true})
		write := func(request harness.Object) {
			sandbox.Call(t, http.MethodPost, process+"/stdin", request).Expect(t, http.StatusNoContent)
		}
		assert.Subset(t, objectOf(t, sandbox.Call(t, http.MethodGet, process, nil), http.StatusOK),
			harness.Object{"state": "running", "user": "user", "cwd": "/home/user", "exit": nil, "terminal": nil})
		assert.Equal(t, []any{"running"}, columnOf(t, sandbox.Call(t, http.MethodGet, "/processes", nil), "state"))
		assert.Nil(t, objectOf(t, sandbox.Call(t, http.MethodPost, process+"/wait", `{"timeout_seconds": 1}`), http.StatusOK)["exit"])

		write(harness.Object{"data": "YeKC", "encoding": "base64"}) // An "a" and two thirds of a "€".
		first := openEvents(t, sandbox, process+"/output")()
		assert.Equal(t, "a", first.Data)
		assert.Empty(t, openEvents(t, sandbox, process+"/output?follow=false&cursor="+first.Cursor)().Type)
		write(harness.Object{"data": "rA==", "encoding": "base64", "close": true})

		got := map[string]string{}
		next := openEvents(t, sandbox, process+"/output?cursor="+first.Cursor)
		event := next()
		for ; event.Data != ""; event = next() {
			got[event.Type] += event.Data
		}
		assert.Equal(t, map[string]string{"stdout": "€", "stderr": "done\n"}, got)
		assert.Equal(t, 7, event.Exit.ExitCode)
		assert.Empty(t, next().Type)
		sandbox.Call(t, http.MethodPost, process+"/stdin", `{"data": "late"}`).Problem(t, http.StatusConflict, "wrong_state")

		family := startInBackground(t, sandbox, harness.Object{"command": "setsid sleep 9003 & echo started; wait"})
		require.Equal(t, "stdout", openEvents(t, sandbox, family+"/output")().Type)
		sandbox.Call(t, http.MethodPost, family+"/signal", `{"signal": "SIGKILL"}`).Expect(t, http.StatusNoContent)
		assert.Subset(t, awaitExit(t, sandbox, family), harness.Object{"exit_code": 137.0, "signal": "SIGKILL"})
		awaitNoProcess(t, sandbox, "sleep 9003")

		page := objectOf(t, sandbox.Call(t, http.MethodGet, "/processes?limit=1", nil), http.StatusOK)
		assert.Equal(t, []any{strings.TrimPrefix(family, "/processes/")},
			columnOf(t, sandbox.Call(t, http.MethodGet, "/processes?cursor="+page["next_cursor"].(string), nil), "id"))
	})
}

func TestLateReaderIsToldWhatItLost(t *testing.T) {
	sandbox := newSandbox(t, "gvisor")
	process := startInBackground(t, sandbox, harness.Object{"command": "yes | head -c 20000000"})
	require.NotNil(t, awaitExit(t, sandbox, process))

	next := openEvents(t, sandbox, process+"/output")
	lost := next()
	require.Equal(t, "lost", lost.Type)
	total := lost.LostBytes
	for event := next(); event.Type == "stdout"; event = next() {
		total += len(event.Data)
	}
	assert.Equal(t, 20_000_000, total)
}

func TestStreamSaysWhyItEnds(t *testing.T) {
	sandbox := newSandbox(t, "gvisor")
	next := openEvents(t, sandbox, startInBackground(t, sandbox, harness.Object{"command": "sleep 9004"})+"/output")
	sandbox.Delete(t)
	assert.Equal(t, "wrong_state", next().Error.Code)
	assert.Empty(t, next().Type)
}
