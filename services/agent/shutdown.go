package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const systemdTimeout = 30 * time.Second

// hostIsStopping asks systemd, which stops a unit in the same way for a restart of it and for a shutdown.
func hostIsStopping(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, systemdTimeout)
	defer cancel()
	// It exits with a failure in every state but one.
	state, err := exec.CommandContext(ctx, "systemctl", "is-system-running").Output()
	if len(state) == 0 {
		slog.WarnContext(ctx, "systemd did not say whether the host is shutting down, so the sandboxes run on", "error", err)
	}
	return strings.TrimSpace(string(state)) == "stopping"
}

func pauseAll(ctx context.Context, fleet schedulerv1.FleetServiceClient) error {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	slog.InfoContext(ctx, "pausing the sandboxes")
	if _, err := fleet.Shutdown(ctx, &schedulerv1.ShutdownRequest{}); problem.Is(err, problem.Forbidden) {
		slog.WarnContext(ctx, "a removed host has nothing to pause", "error", err)
	} else if err != nil {
		return fmt.Errorf("pause the sandboxes, which run on: %w", err)
	}
	return nil
}
