package mcpserver

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxResults = 20

var placeholder = regexp.MustCompile(`^<[\w.]+ object( at 0x[0-9a-f]+)?>$`)

type commandArguments struct {
	inSandbox
	Command        string `json:"command" jsonschema:"A line for bash."`
	Cwd            string `json:"cwd,omitempty" jsonschema:"The default is the home folder."`
	Stdin          string `json:"stdin,omitempty"`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" jsonschema:"When it is killed. The default is usually 60."`
	Transactional  bool   `json:"transactional,omitempty" jsonschema:"Undo all that it did in the sandbox if it fails."`
}

type commandResult struct {
	ExitCode   int    `json:"exit_code"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	OOMKilled  bool   `json:"oom_killed,omitempty" jsonschema:"It was killed for using too much memory."`
	RolledBack bool   `json:"rolled_back,omitempty"`
	Note       string `json:"note,omitempty"`
}

type codeArguments struct {
	inSandbox
	Code           string `json:"code"`
	Language       string `json:"language,omitempty" jsonschema:"\"python\", the default, \"javascript\", \"typescript\" or \"bash\"."`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" jsonschema:"When it is interrupted, which keeps the variables. The default is usually 60."`
	Restart        bool   `json:"restart,omitempty" jsonschema:"First restart the language's kernel, which forgets its variables."`
}

type codeResult struct {
	Stdout    string         `json:"stdout"`
	Stderr    string         `json:"stderr"`
	Results   []string       `json:"results" jsonschema:"What the cell displayed, and the value of its last expression."`
	Error     *api.CodeError `json:"error,omitempty"`
	TimedOut  bool           `json:"timed_out,omitempty"`
	OOMKilled bool           `json:"oom_killed,omitempty" jsonschema:"Something was killed for using too much memory."`
	Restarted bool           `json:"restarted,omitempty" jsonschema:"The kernel had died, so earlier variables are gone."`
	Note      string         `json:"note,omitempty"`

	pictures []mcp.Content
}

func (r codeResult) images() []mcp.Content { return r.pictures }

func addRunTools(server *mcp.Server) {
	addTool(server, describe("run_command", "Run a command", runs,
		"Runs a shell command in a sandbox and waits for its end. Each call has a new shell, so cd and variables do not last; files do. "+
			"Start a server in the background, as in: python3 -m http.server 8000 >server.log 2>&1 &"),
		runCommand)
	addTool(server, describe("run_code", "Run code", runs,
		`Runs a cell as in a Jupyter notebook, in a sandbox with the template "code". Variables last between calls. `+
			"You get the output, the value of the last expression, and matplotlib's charts as images. Top-level await works."),
		runCode)
}

func runCommand(c *client, in commandArguments) (commandResult, error) {
	var ended api.ExecResult
	err := c.callSandbox(in.inSandbox, http.MethodPost, "/exec", api.ExecRequest{
		Command: in.Command, Cwd: in.Cwd, Stdin: in.Stdin, TimeoutSeconds: in.TimeoutSeconds, Transactional: in.Transactional,
	}, &ended)
	var s shortener
	result := commandResult{
		ExitCode: ended.ExitCode, Stdout: s.fit(ended.Stdout, maxTextBytes), Stderr: s.fit(ended.Stderr, maxAsideBytes),
		TimedOut: ended.TimedOut, OOMKilled: ended.OomKilled, RolledBack: ended.RolledBack,
	}
	result.Note = s.note(ended.Truncated, "To see all of it, send it to a file (command >out.log 2>&1), and then use grep or read_file.")
	return result, err
}

func runCode(c *client, in codeArguments) (codeResult, error) {
	language := cmp.Or(in.Language, "python")
	if in.Restart && !api.CodeLanguage(language).Valid() {
		return codeResult{}, fmt.Errorf(`%.40q is not a language; give "python", "javascript", "typescript" or "bash"`, language)
	}
	if err := checkID("sandbox", in.Sandbox); err != nil {
		return codeResult{}, err
	}
	restarted, err := restartIfAsked(c, in, language)
	if err != nil {
		return codeResult{}, err
	}
	var ended api.CodeExecution
	err = c.callSandbox(in.inSandbox, http.MethodPost, "/code", api.CodeRequest{
		Code: in.Code, Language: api.CodeLanguage(in.Language), TimeoutSeconds: in.TimeoutSeconds,
	}, &ended)
	result := codeResultOf(ended)
	if in.Restart && !restarted {
		result.Note = strings.TrimSpace("The kernel was not restarted, since the cell was allowed only as it began. " + result.Note)
	}
	return result, err
}

var errUnjudged = problem.New(problem.Unavailable, "the cell could not be checked, so nothing was restarted or run")

// restartIfAsked spares the variables if the API is about to refuse the cell.
func restartIfAsked(c *client, in codeArguments, language string) (restarted bool, err error) {
	if !in.Restart {
		return false, nil
	}
	if c.who.Actor == "" {
		return false, errUnjudged
	}
	admitted, err := c.ops.AdmitsCode(c.Outer.Context(), c.who, in.Sandbox, ops.CodeRequest{Code: in.Code, Language: language})
	if err != nil {
		return false, errUnjudged
	}
	if !admitted {
		return false, nil
	}
	return true, c.callSandbox(in.inSandbox, http.MethodPost, "/code/contexts/"+language+"/restart", nil, nil)
}

func codeResultOf(ended api.CodeExecution) codeResult {
	var s shortener
	result := codeResult{
		Stdout: s.fit(ended.Stdout, maxTextBytes), Stderr: s.fit(ended.Stderr, maxAsideBytes), Results: []string{},
		TimedOut: ended.TimedOut, OOMKilled: ended.OomKilled, Restarted: ended.Restarted,
	}
	if failure := ended.Error; failure != nil {
		result.Error = &api.CodeError{
			Name: failure.Name, Value: s.fit(failure.Value, maxAsideBytes/3), Traceback: s.fit(failure.Traceback, maxAsideBytes),
		}
	}
	shown := ended.Results
	if extra := len(shown) - maxResults; extra > 0 {
		shown, s.cut = shown[extra:], true // The cell's value is the last.
		result.Results = append(result.Results, fmt.Sprintf("[... %d results left out ...]", extra))
	}
	for _, each := range shown {
		text := s.fit(cmp.Or(each.Markdown, each.Latex, withoutPlaceholder(each)), maxTextBytes/2/len(shown)+maxTextBytes/40)
		switch image := imageOf(each); {
		case image == nil:
		case len(result.pictures) == maxImages || len(image.Data) > maxImageBytes:
			text, s.cut = text+" [its image is left out]", true
		default:
			result.pictures = append(result.pictures, image)
			text += fmt.Sprintf(" [image %d]", len(result.pictures))
		}
		result.Results = append(result.Results, text)
	}
	result.Note = s.note(ended.Truncated, "The variables are still there, so show less of them at a time, or write to a file and use read_file.")
	return result
}

// withoutPlaceholder prefers any content to a text that only names the class of what was displayed.
func withoutPlaceholder(result api.CodeResult) string {
	if result.Text == "" || placeholder.MatchString(result.Text) {
		return cmp.Or(result.HTML, result.Svg, string(result.JSON), result.Text)
	}
	return result.Text
}

func imageOf(result api.CodeResult) *mcp.ImageContent {
	return cmp.Or(asImage(result.Png), asImage(result.Jpeg))
}

// asImage goes by the bytes, since a model's service refuses a whole conversation over an image that is none.
func asImage(data []byte) *mcp.ImageContent {
	switch kind := http.DetectContentType(data); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return &mcp.ImageContent{Data: data, MIMEType: kind}
	default:
		return nil
	}
}
