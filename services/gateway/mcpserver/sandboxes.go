package mcpserver

import (
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// sandbox is as much of the API's as a model needs.
type sandbox struct {
	ID        string     `json:"id"`
	State     string     `json:"state"`
	Template  string     `json:"template"`
	VCPUs     int        `json:"vcpus"`
	MemoryMiB int        `json:"memory_mib"`
	Parent    string     `json:"parent,omitempty" jsonschema:"The sandbox that it is a fork of."`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
}

type sandboxes struct {
	Items      []sandbox `json:"items"`
	NextCursor string    `json:"next_cursor,omitempty" jsonschema:"There are more: pass this as cursor."`
}

type createArguments struct {
	Template       string            `json:"template,omitempty" jsonschema:"The image. \"base\", the default, is Debian with Python, Node and git. \"code\" adds run_code, pandas and matplotlib."`
	Snapshot       string            `json:"snapshot,omitempty" jsonschema:"A snapshot's id, to start from in place of a template."`
	TimeoutSeconds int               `json:"timeout_seconds,omitempty" jsonschema:"When the sandbox is deleted by itself. The default is usually 900."`
	VCPUs          int               `json:"vcpus,omitempty"`
	MemoryMiB      int               `json:"memory_mib,omitempty"`
	Env            map[string]string `json:"env,omitempty" jsonschema:"Variables for all commands and code."`
	Network        *networkArguments `json:"network,omitempty"`
}

type networkArguments struct {
	Allow []string `json:"allow" jsonschema:"The hosts that it may reach, such as api.example.com or *.example.org:8443."`
}

type pageArguments struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"The next_cursor of the call before."`
}

func (p pageArguments) query(limit string) url.Values {
	query := url.Values{"limit": {limit}}
	if p.Cursor != "" {
		query.Set("cursor", p.Cursor)
	}
	return query
}

type updateArguments struct {
	inSandbox
	State          string `json:"state,omitempty" jsonschema:"\"paused\" or \"running\"."`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" jsonschema:"Its new lifetime, from now."`
}

type deletion struct {
	Deleted string `json:"deleted"`
}

func addSandboxTools(server *mcp.Server) {
	addTool(server, describe("create_sandbox", "Create a sandbox", adds,
		`Starts an isolated Linux machine and returns its id. Pass the template "code" to use run_code in it.`),
		func(c *client, in createArguments) (created sandbox, err error) {
			err = c.Call(http.MethodPost, "/v1/sandboxes", in, &created)
			return created, err
		})
	addTool(server, describe("list_sandboxes", "List sandboxes", reads, "Lists the sandboxes that you can use, newest first."),
		func(c *client, in pageArguments) (page sandboxes, err error) {
			err = c.Call(http.MethodGet, "/v1/sandboxes?"+in.query("50").Encode(), nil, &page)
			return page, err
		})
	addTool(server, describe("update_sandbox", "Pause, resume or extend a sandbox", adds,
		"Pauses a sandbox, resumes it, or gives it more time. A paused one keeps its files, processes and variables, and uses no CPU or memory."),
		updateSandbox)
	addTool(server, describe("delete_sandbox", "Delete a sandbox", destroys,
		"Ends a sandbox, and loses its files for good. Its snapshots and forks stay."),
		func(c *client, in inSandbox) (deletion, error) {
			return deletion{in.Sandbox}, c.callSandbox(in, http.MethodDelete, "", nil, nil)
		})
}

func updateSandbox(c *client, in updateArguments) (updated sandbox, err error) {
	if in.State != "" && in.State != "running" && in.State != "paused" || in.State == "" && in.TimeoutSeconds == 0 {
		return updated, problem.New(problem.InvalidRequest, `give timeout_seconds, or the state "paused" or "running"`)
	}
	if in.State == "running" {
		err = c.callSandbox(in.inSandbox, http.MethodPost, "/resume", nil, &updated)
	}
	if err == nil && in.TimeoutSeconds != 0 {
		err = c.callSandbox(in.inSandbox, http.MethodPatch, "", map[string]int{"timeout_seconds": in.TimeoutSeconds}, &updated)
	}
	if err == nil && in.State == "paused" {
		err = c.callSandbox(in.inSandbox, http.MethodPost, "/pause", nil, &updated)
	}
	return updated, err
}
