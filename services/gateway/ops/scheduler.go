package ops

import (
	"context"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func callerOf(who auth.Principal) *schedulerv1.Caller {
	rights := policy.RightsOf(who)
	return &schedulerv1.Caller{TenantId: who.TenantID, Actor: who.Actor, MayWiden: rights.Widen, MayUseSecrets: rights.UseSecrets}
}

// ask calls the scheduler. Every such call may be repeated, so a scheduler that is restarting is waited for.
func ask[Request any](
	ctx context.Context, s *Service, method func(context.Context, *Request) (*schedulerv1.Done, error), request *Request,
) error {
	ctx = rpc.OneCall(ctx)
	var pause backoff
	var giveUp time.Time
	for {
		_, err := method(ctx, request)
		if problem.Is(err, problem.StaleEpoch) {
			return problem.New(problem.SandboxBusy, "another change to the sandbox came first; read its state and try again")
		}
		if _, answered := problem.As(err); err == nil || answered {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(s.config.RestartPatience)
		}
		if time.Now().After(giveUp) {
			slog.WarnContext(ctx, "the scheduler does not answer", "error", err)
			return problem.New(problem.Unavailable, "the scheduler does not answer; try again shortly")
		}
		if err := pause.wait(ctx); err != nil {
			return err
		}
	}
}
