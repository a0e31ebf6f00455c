package telemetry

import (
	"context"
	"log/slog"
)

// WarningsOnly returns a logger for River, whose routine reports come every few seconds.
func WarningsOnly() *slog.Logger { return slog.New(warningsOnly{slog.Default().Handler()}) }

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
