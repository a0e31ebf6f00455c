package mcpserver

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox/glovebox/services/gateway/api"
)

type snapshotArguments struct {
	inSandbox
	Name string `json:"name,omitempty"`
}

type snapshot struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Kind string `json:"kind" jsonschema:"\"full\" has memory and disk, and \"disk\" the files alone."`
}

type rollbackArguments struct {
	inSandbox
	Snapshot string `json:"snapshot" jsonschema:"The snapshot's id."`
}

type forkArguments struct {
	inSandbox
	Count int `json:"count,omitempty" jsonschema:"How many copies. The default is 1."`
}

func addBranchTools(server *mcp.Server) {
	addTool(server, describe("snapshot_sandbox", "Take a snapshot", adds,
		"Saves a sandbox's files, processes and variables while it runs on. Go back with rollback_sandbox, or start from it with create_sandbox."),
		func(c *client, in snapshotArguments) (taken snapshot, err error) {
			err = c.callSandbox(in.inSandbox, http.MethodPost, "/snapshots", api.CreateSnapshotRequest{Name: in.Name}, &taken)
			return taken, err
		})
	addTool(server, describe("rollback_sandbox", "Go back to a snapshot", destroys,
		"Puts a sandbox back as a snapshot has it, under the same id. All that it has done since is lost."),
		func(c *client, in rollbackArguments) (restored sandbox, err error) {
			err = c.callSandbox(in.inSandbox, http.MethodPost, "/rollback", map[string]string{"snapshot": in.Snapshot}, &restored)
			return restored, err
		})
	addTool(server, describe("fork_sandbox", "Fork a sandbox", adds,
		"Copies a running sandbox with its files, processes and variables. Use it to try several approaches, and delete the copies that fail."),
		func(c *client, in forkArguments) (forks sandboxes, err error) {
			err = c.callSandbox(in.inSandbox, http.MethodPost, "/forks", api.ForkRequest{Count: in.Count}, &forks)
			return forks, err
		})
}
