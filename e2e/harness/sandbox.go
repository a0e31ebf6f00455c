package harness

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Sandbox is the API's object as it was last read, with the client that read it.
type Sandbox struct {
	Client *Client `json:"-"`

	ID           string            `json:"id"`
	State        string            `json:"state"`
	Reason       string            `json:"reason"`
	Runtime      string            `json:"runtime"`
	Isolation    string            `json:"isolation"`
	Capabilities []string          `json:"capabilities"`
	VCPUs        int               `json:"vcpus"`
	MemoryMiB    int               `json:"memory_mib"`
	DiskMiB      int               `json:"disk_mib"`
	Labels       map[string]string `json:"labels"`
	CreatedAt    time.Time         `json:"created_at"`
	ExpiresAt    *time.Time        `json:"expires_at"`
}

// ExecResult is the answer to an exec.
type ExecResult struct {
	ExitCode   int    `json:"exit_code"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	TimedOut   bool   `json:"timed_out"`
	OOMKilled  bool   `json:"oom_killed"`
	Truncated  bool   `json:"truncated"`
	DurationMS int64  `json:"duration_ms"`
	RolledBack bool   `json:"rolled_back"`
	Changes    []struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
	} `json:"changes"`
}

// Snapshot is the API's object.
type Snapshot struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Kind      string  `json:"kind"`
	SizeBytes int64   `json:"size_bytes"`
	StoppedMS float64 `json:"stopped_ms"`
}

// Create makes a sandbox that is deleted at the test's end.
func (c *Client) Create(t testing.TB, request Object) *Sandbox {
	t.Helper()
	if request == nil {
		request = Object{}
	}
	var sandbox Sandbox
	c.Call(t, http.MethodPost, "/v1/sandboxes", request).Expect(t, http.StatusCreated).Decode(t, &sandbox)
	return c.Adopt(t, &sandbox)
}

// Adopt binds a decoded sandbox to the client, and deletes it at the test's end.
func (c *Client) Adopt(t testing.TB, sandbox *Sandbox) *Sandbox {
	sandbox.Client = c
	t.Cleanup(func() {
		if c.deleted {
			return
		}
		assert.NoError(t, c.JSON(context.Background(), http.MethodDelete, sandbox.Path(""), nil, nil))
	})
	return sandbox
}

// ListSandboxes reads every page of a list. query is empty, or such as "state=paused".
func (c *Client) ListSandboxes(ctx context.Context, query string) ([]*Sandbox, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	var sandboxes []*Sandbox
	for {
		var page struct {
			Items      []*Sandbox `json:"items"`
			NextCursor string     `json:"next_cursor"`
		}
		if err := c.JSON(ctx, http.MethodGet, "/v1/sandboxes?"+values.Encode(), nil, &page); err != nil {
			return nil, err
		}
		for _, sandbox := range page.Items {
			sandbox.Client = c
		}
		if sandboxes = append(sandboxes, page.Items...); page.NextCursor == "" {
			return sandboxes, nil
		}
		values.Set("cursor", page.NextCursor)
	}
}

// Path is the sandbox's route followed by suffix, such as "/exec".
func (s *Sandbox) Path(suffix string) string { return "/v1/sandboxes/" + s.ID + suffix }

// Call calls a route below the sandbox's.
func (s *Sandbox) Call(t testing.TB, method, suffix string, body any, headers ...string) *Response {
	t.Helper()
	return s.Client.Call(t, method, s.Path(suffix), body, headers...)
}

// Get reads the sandbox anew.
func (s *Sandbox) Get(t testing.TB) *Sandbox {
	t.Helper()
	current := &Sandbox{Client: s.Client}
	s.Call(t, http.MethodGet, "", nil).Expect(t, http.StatusOK).Decode(t, current)
	return current
}

// AwaitState returns the sandbox once it is in that state.
func (s *Sandbox) AwaitState(t testing.TB, state string) (current *Sandbox) {
	t.Helper()
	Eventually(t, func() error {
		if current = s.Get(t); current.State != state {
			return fmt.Errorf("the sandbox is %s (%s), not %s", current.State, current.Reason, state)
		}
		return nil
	})
	return current
}

// Exec returns a command's result, whatever its exit code.
func (s *Sandbox) Exec(t testing.TB, request Object) ExecResult {
	t.Helper()
	var result ExecResult
	s.Call(t, http.MethodPost, "/exec", request).Expect(t, http.StatusOK).Decode(t, &result)
	return result
}

// Run returns the output of a shell command that must succeed.
func (s *Sandbox) Run(t testing.TB, command string) string {
	t.Helper()
	result := s.Exec(t, Object{"command": command, "timeout_seconds": int(Patience.Seconds())})
	require.Zero(t, result.ExitCode, "%s: %+v", command, result)
	return result.Stdout
}

// Delete deletes the sandbox now.
func (s *Sandbox) Delete(t testing.TB) {
	t.Helper()
	s.Call(t, http.MethodDelete, "", nil).Expect(t, http.StatusNoContent)
}
