package ops

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// Metrics is a sandbox's recent figures, oldest first.
type Metrics struct {
	Sandbox db.Sandbox
	Samples []*agentv1.Sample
}

// GetMetrics asks a sandbox's host, and never the sandbox, which may be paused. A zero time leaves the range open.
func (s *Service) GetMetrics(ctx context.Context, who auth.Principal, id string, since, until time.Time) (Metrics, error) {
	if err := who.Require(auth.SandboxesRead); err != nil {
		return Metrics{}, err
	}
	if until = cmp.Or(until, endOfTime); since.After(until) {
		return Metrics{}, problem.New(problem.InvalidRequest, "since is after until; swap them")
	}
	rows, err := s.readSandboxes(ctx, who, id)
	if err != nil {
		return Metrics{}, err
	}
	sandbox := rows[0].Sandbox
	if sandbox.EndedAt != nil {
		return Metrics{Sandbox: sandbox}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.RestartPatience)
	defer cancel()
	client := s.clients.For(rpc.Peer{Role: rpc.Agent, HostID: sandbox.HostID})
	answer, err := agentv1.NewMetricsServiceClient(client, "https://"+rows[0].HostAddress, rpc.Options()).ListSamples(ctx,
		&agentv1.ListSamplesRequest{SandboxId: id, From: timestamppb.New(since), To: timestamppb.New(until)})
	if err != nil {
		slog.DebugContext(ctx, "a host gave no metrics", "host", sandbox.HostID, "error", err)
		return Metrics{}, problem.New(problem.Unavailable, "the host of sandbox %s does not answer; try again shortly", id)
	}
	return Metrics{Sandbox: sandbox, Samples: answer.GetSamples()}, nil
}
