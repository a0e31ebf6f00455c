package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/version"
)

func mcpCommand() *cobra.Command {
	return command("mcp", "Serve the installation's MCP tools over standard input and output", func(s *session, _ []string) error {
		// The MCP library would hide the cause and the remedy of a wrong address or key.
		if _, err := s.api.GetMe(s.ctx); err != nil {
			return err
		}
		b := bridge{transport: mcp.StreamableClientTransport{
			Endpoint: s.client.URL() + "/mcp", HTTPClient: s.client.HTTPClient(), DisableStandaloneSSE: true,
		}}
		server, err := b.mirror(s.ctx)
		if err != nil {
			return fmt.Errorf("read the tools at %s: %w", b.transport.Endpoint, err)
		}
		if err := server.Run(s.ctx, &mcp.StdioTransport{}); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
}

// bridge offers the gateway's tools as its own. Each call has a session to itself, since a session ends for good with
// some failures, and the bridge must outlive a restart of the gateway.
type bridge struct{ transport mcp.StreamableClientTransport }

func (b bridge) connect(ctx context.Context, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	return mcp.NewClient(&mcp.Implementation{Name: "glovebox-cli", Version: version.String()}, options).Connect(ctx, &b.transport, nil)
}

func (b bridge) mirror(ctx context.Context) (*mcp.Server, error) {
	gateway, err := b.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer gateway.Close()
	server := mcp.NewServer(&mcp.Implementation{Name: "glovebox", Version: version.String()}, &mcp.ServerOptions{
		Instructions: gateway.InitializeResult().Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for tool, err := range gateway.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		server.AddTool(tool, b.call)
	}
	return server, nil
}

func (b bridge) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	gateway, err := b.connect(ctx, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, progress *mcp.ProgressNotificationClientRequest) {
			_ = request.Session.NotifyProgress(ctx, progress.Params) // The answer fails too if this does.
		},
	})
	if err != nil {
		return toolFailure("Glovebox cannot be reached, so nothing was done", err), nil
	}
	defer gateway.Close()
	params := &mcp.CallToolParams{Name: request.Params.Name}
	if len(request.Params.Arguments) > 0 {
		params.Arguments = request.Params.Arguments
	}
	if token := request.Params.GetProgressToken(); token != nil {
		params.Meta = mcp.Meta{"progressToken": token}
	}
	result, err := gateway.CallTool(ctx, params)
	if err != nil {
		return toolFailure("the call failed, and may or may not have taken effect", err), nil
	}
	return result, nil
}

// toolFailure is a result, and not an error of the protocol, so that the model gets to read it.
func toolFailure(outcome string, cause error) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: outcome + ": " + cause.Error()}}}
}
