package rest

import (
	"context"
	"net/http"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (write streamed) VisitFollowSandboxesResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) FollowSandboxes(ctx context.Context, request api.FollowSandboxesRequestObject) (api.FollowSandboxesResponseObject, error) {
	filter, err := sandboxFilter(request.Params.State, request.Params.Label)
	if err != nil {
		return nil, err
	}
	feed, err := s.ops.FollowSandboxes(who(ctx), filter, request.Params.Sandbox)
	return streamed(func(w http.ResponseWriter) error {
		keepAlive := api.SandboxStreamEvent{Type: api.SandboxStreamEventTypeKeepalive}
		lines := s.beginLines(w, keepAlive)
		defer lines.end()
		var unsent error
		err := feed(ctx, func(changes ops.SandboxChanges) error {
			line := api.SandboxStreamEvent{Type: api.SandboxStreamEventTypeReady}
			if !changes.Ready {
				line = api.SandboxStreamEvent{
					Type: api.SandboxStreamEventTypeSandboxes, Sandboxes: each(changes.Sandboxes, summaryOf), Removed: changes.Removed,
				}
			}
			unsent = lines.send(line, keepAlive)
			return unsent
		})
		if unsent != nil {
			return unsent
		}
		return lines.send(api.SandboxStreamEvent{Type: api.SandboxStreamEventTypeError, Error: problemOf(ctx, err)}, nil)
	}), err
}

func summaryOf(row ops.FollowedSandbox) api.SandboxSummary {
	whole := sandboxOf(row.Sandbox)
	return api.SandboxSummary{
		ID: whole.ID, State: whole.State, Reason: whole.Reason, Template: whole.Template, Runtime: whole.Runtime,
		Vcpus: whole.Vcpus, MemoryMib: whole.MemoryMib, Labels: whole.Labels, Snapshot: whole.Snapshot, Parent: whole.Parent,
		Takeover: takeoverOf(row.Takeover), CreatedBy: row.CreatedBy, CreatedAt: whole.CreatedAt, ExpiresAt: whole.ExpiresAt,
	}
}
