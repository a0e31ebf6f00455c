package e2b

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// E2B knows two states. A sandbox in any other native state does not exist for its clients.
const (
	running = "running"
	paused  = "paused"
)

const guestPatience = 10 * time.Second

var nativeStates = map[string][]string{
	running: {"running", "unreachable", "resuming", "rolling_back", "moving"},
	paused:  {"paused", "pausing"},
}

var sandboxRoutes = []route{
	{patterns: "POST /v2/sandboxes, POST /sandboxes", serve: (*call).createSandbox,
		scope: auth.SandboxesWrite, action: "sandbox.create", status: http.StatusCreated},
	{patterns: "GET /v2/sandboxes, GET /sandboxes", serve: (*call).listSandboxes,
		query: "metadata state template startedAfter order limit nextToken",
		scope: auth.SandboxesRead, action: "sandbox.list", recorded: asRead, status: http.StatusOK},
	{patterns: "GET /sandboxes/{sandbox}", serve: (*call).getSandbox,
		scope: auth.SandboxesRead, action: "sandbox.get", recorded: asRead, status: http.StatusOK},
	{patterns: "DELETE /sandboxes/{sandbox}", serve: (*call).killSandbox,
		scope: auth.SandboxesWrite, action: "sandbox.delete", status: http.StatusNoContent},
	{patterns: "POST /v2/sandboxes/{sandbox}/connect, POST /sandboxes/{sandbox}/connect", serve: (*call).connect,
		scope: auth.SandboxesRead, action: "sandbox.connect", recorded: asChange, status: http.StatusOK},
	{patterns: "POST /sandboxes/{sandbox}/resume", serve: (*call).resume,
		scope: auth.SandboxesWrite, action: "sandbox.resume", status: http.StatusCreated},
	{patterns: "POST /sandboxes/{sandbox}/timeout", serve: (*call).setTimeout,
		scope: auth.SandboxesWrite, action: "sandbox.update", status: http.StatusNoContent},
	{patterns: "POST /sandboxes/{sandbox}/refreshes", serve: (*call).refresh,
		scope: auth.SandboxesWrite, action: "sandbox.update", status: http.StatusNoContent},
	{patterns: "POST /sandboxes/{sandbox}/pause", serve: (*call).pause,
		scope: auth.SandboxesWrite, action: "sandbox.pause", status: http.StatusNoContent},
	{patterns: "PUT /sandboxes/{sandbox}/paused-retention", serve: (*call).setRetention,
		scope: auth.SandboxesWrite, action: "sandbox.update", recorded: asChange, status: http.StatusNoContent},
	{patterns: "POST /sandboxes/{sandbox}/fork", serve: (*call).forkSandbox,
		scope: auth.SandboxesWrite, action: "sandbox.fork", status: http.StatusCreated},
	{patterns: "PUT /sandboxes/{sandbox}/network", serve: (*call).updateNetwork,
		scope: auth.SandboxesWrite, action: "sandbox.update", status: http.StatusNoContent},
	{patterns: "GET /sandboxes/{sandbox}/metrics", serve: (*call).getMetrics, query: "start end",
		scope: auth.SandboxesRead, action: "sandbox.metrics", recorded: asRead, status: http.StatusOK},
}

func sandboxPath(id, suffix string) string { return "/v1/sandboxes/" + id + suffix }

func stateOf(row db.Sandbox) string {
	for state, natives := range nativeStates {
		for _, native := range natives {
			if row.State == native {
				return state
			}
		}
	}
	return ""
}

// sandbox returns the one that the path names, if it runs or is paused.
func (c *call) sandbox() (row db.Sandbox, err error) {
	if ids.Valid(c.SandboxID) {
		row, err = c.Ops.GetSandbox(c.ctx(), c.Who, c.SandboxID)
	}
	if problem.Is(err, problem.NotFound) || err == nil && stateOf(row) == "" {
		return row, notFound("sandbox", c.SandboxID)
	}
	return row, err
}

func (c *call) recordedSandbox() (db.Sandbox, record, error) {
	row, err := c.sandbox()
	if err != nil {
		return row, record{}, err
	}
	records, err := c.records(c.ctx(), row.ID)
	return row, records[row.ID], err
}

// ifEnded tells a sandbox that ended during a call from one that refused it.
func (c *call) ifEnded(err error) error {
	if problem.Is(err, problem.WrongState) || problem.Is(err, problem.Interrupted) {
		_, gone := c.sandbox()
		return cmp.Or(gone, err)
	}
	return err
}

// change makes a native call on the sandbox that sandbox has found.
func (c *call) change(method, suffix string, body any) error {
	return c.ifEnded(c.api.Call(method, sandboxPath(c.SandboxID, suffix), body, nil))
}

func (c *call) killSandbox() (any, error) {
	if _, err := c.sandbox(); err != nil {
		return nil, err
	}
	return nil, c.change(http.MethodDelete, "", nil)
}

func (c *call) expireIn(timeout *int) error {
	body := object{}
	return withTimeout(body, timeout, func() error {
		if len(body) == 0 {
			return nil
		}
		return c.change(http.MethodPatch, "", body)
	})
}

// extend never brings a running sandbox's end forward.
func (c *call) extend(row db.Sandbox, timeout *int) error {
	seconds := *cmp.Or(timeout, new(defaultTimeoutSeconds))
	if seconds >= 0 && secondsLeft(row) >= float64(seconds) {
		return nil
	}
	err := c.expireIn(timeout)
	if timeout == nil && (problem.Is(err, problem.InvalidRequest) || problem.Is(err, problem.Forbidden)) {
		return nil // Nobody asked for more time than the sandbox has left, or than the key may give.
	}
	return err
}

// secondsLeft counts the whole timeout of a sandbox that is resuming, and so has no end yet.
func secondsLeft(row db.Sandbox) float64 {
	if row.ExpiresAt == nil {
		return float64(row.TimeoutSeconds)
	}
	return time.Until(*row.ExpiresAt).Seconds()
}

type resumption struct {
	Timeout  *int  `json:"timeout"`
	Memory   *bool `json:"memory"`
	CPUCount int32 `json:"cpuCount"`
	MemoryMB int32 `json:"memoryMB"`
}

func (c *call) connect() (any, error) {
	var asked resumption
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, kept, err := c.recordedSandbox()
	if err != nil {
		return nil, err
	}
	return c.wake(row, kept, asked)
}

// resume is the oldest clients' connect, for a paused sandbox alone.
func (c *call) resume() (any, error) {
	var asked struct {
		resumption
		AutoPause *bool `json:"autoPause"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, kept, err := c.recordedSandbox()
	switch {
	case err != nil:
		return nil, err
	case stateOf(row) == running:
		return nil, problem.New(problem.WrongState, "sandbox %s is already running", row.ID)
	case asked.AutoPause != nil && *asked.AutoPause != (row.OnTimeout == "pause"):
		return nil, unsupported("a change of autoPause on resuming")
	}
	return c.wake(row, kept, asked.resumption)
}

func (c *call) wake(row db.Sandbox, kept record, asked resumption) (shown connection, err error) {
	switch {
	case stateOf(row) == running:
		err = c.extend(row, asked.Timeout)
	case cmp.Or(asked.CPUCount, row.Vcpus) != row.Vcpus || cmp.Or(asked.MemoryMB, row.MemoryMib) != row.MemoryMib:
		err = unsupported("a change of cpuCount or memoryMB on resuming")
	default:
		if c.status, err = http.StatusCreated, c.expireIn(asked.Timeout); err == nil {
			err = c.change(http.MethodPost, "/resume", object{"memory": !isFalse(asked.Memory) && !kept.reboots(row)})
		}
	}
	if err != nil {
		return shown, err
	}
	return c.connectionTo(row.ID, row.Template, row.Vcpus, row.MemoryMib)
}

// reboots reports whether a paused sandbox is to come back without the memory that was saved all the same.
func (r record) reboots(row db.Sandbox) bool {
	return r.RebootAfterTimeout && strings.Contains(row.Reason, "timeout")
}

func (c *call) runningSandbox() (db.Sandbox, error) {
	row, err := c.sandbox()
	if err == nil && stateOf(row) != running {
		err = problem.New(problem.NotFound, "sandbox %s is paused; connect to it first", row.ID)
	}
	return row, err
}

func (c *call) setTimeout() (any, error) {
	var asked struct {
		Timeout *int `json:"timeout"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	} else if asked.Timeout == nil {
		return nil, invalid("timeout is missing")
	} else if _, err := c.runningSandbox(); err != nil {
		return nil, err
	}
	return nil, c.expireIn(asked.Timeout)
}

func (c *call) refresh() (any, error) {
	var asked struct {
		Duration *int `json:"duration"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, err := c.runningSandbox()
	if err != nil {
		return nil, err
	}
	return nil, c.extend(row, asked.Duration)
}

func (c *call) pause() (any, error) {
	var asked struct {
		Memory              *bool `json:"memory"`
		RequireHealthyGuest bool  `json:"requireHealthyGuest"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, err := c.sandbox()
	if err != nil {
		return nil, err
	} else if row.State == "paused" {
		return nil, problem.New(problem.WrongState, "sandbox %s is already paused", row.ID)
	} else if asked.RequireHealthyGuest && row.State == "running" {
		if err := c.requireAnswer(); err != nil {
			return nil, err
		}
	}
	err = c.change(http.MethodPost, "/pause", object{"memory": !isFalse(asked.Memory)})
	if refusal, ok := problem.As(err); ok && refusal.Code.Status() == http.StatusConflict {
		return nil, invalid("%s", refusal.Detail) // To E2B's clients a conflict means that it is paused.
	}
	return nil, err
}

// requireAnswer is needed since a native pause also saves a guest that has fallen silent.
func (c *call) requireAnswer() error {
	ctx, cancel := context.WithTimeout(c.ctx(), guestPatience)
	defer cancel()
	_, err := c.Ops.ListProcesses(ctx, c.Who, c.SandboxID, ops.PageRequest{Limit: 1})
	if err != nil && !isRefusal(err) {
		return problem.New(problem.Unavailable, "sandbox %s does not answer, so it was not paused; try again, or pause it without strict", c.SandboxID)
	}
	return c.ifEnded(err)
}
