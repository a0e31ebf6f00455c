package mcpserver

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/portproxy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// defaultWaitSeconds is below the minute after which many clients give a call up.
const defaultWaitSeconds = 45

type urlArguments struct {
	inSandbox
	Port       int `json:"port" jsonschema:"The port on which a server in the sandbox listens."`
	TTLSeconds int `json:"ttl_seconds,omitempty" jsonschema:"For how long the URL works. The default is 900."`
}

type link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

type wish struct {
	Host    string   `json:"host,omitempty" jsonschema:"A host to reach, such as api.example.com:443."`
	Secret  string   `json:"secret,omitempty" jsonschema:"The name of a stored secret to use."`
	Command string   `json:"command,omitempty" jsonschema:"The exact text of a command, or of a bash cell."`
	Argv    []string `json:"argv,omitempty" jsonschema:"For a Python cell [\"python3\", \"-c\", CODE], and for a JavaScript one [\"node\", \"-e\", CODE]."`
	Cwd     string   `json:"cwd,omitempty" jsonschema:"The cwd with which the command will be run, if any."`
	Reason  string   `json:"reason" jsonschema:"Why you need it, for the person who decides."`
}

type askArguments struct {
	inSandbox
	wish
}

type waitArguments struct {
	Approval    string `json:"approval" jsonschema:"The approval's id."`
	WaitSeconds int    `json:"wait_seconds,omitempty" jsonschema:"The default is 45."`
}

type approval struct {
	ID          string `json:"id"`
	State       string `json:"state" jsonschema:"\"pending\" until someone decides, and then such as \"granted\" or \"denied\"."`
	Decision    string `json:"decision,omitempty"`
	Note        string `json:"note,omitempty" jsonschema:"From whoever decided."`
	Placeholder string `json:"placeholder,omitempty" jsonschema:"What to send in the place of a granted secret."`
}

var errNoServiceURLs = problem.New(problem.Unsatisfiable,
	"ports have no URLs in this installation, since its operator has set no --service-url; reach the port with a command inside the sandbox")

func addAccessTools(server *mcp.Server, services portproxy.Domain) {
	addTool(server, describe("get_service_url", "Get a URL for a port", adds,
		"Makes a link to an HTTP server in a sandbox, which a browser can open. Anyone who has the link gets in until it expires."),
		func(c *client, in urlArguments) (made link, err error) {
			if services == (portproxy.Domain{}) {
				return made, errNoServiceURLs
			}
			request := api.CreatePortLinkRequest{TTLSeconds: in.TTLSeconds}
			err = c.callSandbox(in.inSandbox, http.MethodPost, fmt.Sprintf("/ports/%d/links", in.Port), request, &made)
			return made, err
		})
	addTool(server, describe("request_approval", "Ask for approval", adds,
		"Asks a person to let a sandbox have one thing that its policy does not allow: a host, a secret, a command or a cell. "+
			"You cannot grant it yourself. Call wait_for_approval next."),
		func(c *client, in askArguments) (asked approval, err error) {
			err = c.callSandbox(in.inSandbox, http.MethodPost, "/approvals", in.wish, &asked)
			return asked, err
		})
	addTool(server, describe("wait_for_approval", "Wait for an approval", reads,
		"Waits for the decision on an approval. If it is still pending, call again or do other work meanwhile."),
		func(c *client, in waitArguments) (decided approval, err error) {
			if err := checkID("pending approval", in.Approval); err != nil {
				return decided, err
			}
			route := fmt.Sprintf("/v1/approvals/%s?wait_seconds=%d", in.Approval, cmp.Or(in.WaitSeconds, defaultWaitSeconds))
			err = c.Call(http.MethodGet, route, nil, &decided)
			return decided, err
		})
}
