package ops

import (
	"context"
	"errors"
	"log/slog"

	"github.com/glovebox/glovebox/services/internal/clock"
)

func (s *Service) purgeEndedCredentials(ctx context.Context) {
	for more := true; more; more = clock.Sleep(ctx, purgeInterval) == nil {
		err := errors.Join(s.queries.PurgeTokens(ctx), s.queries.PurgeSigningKeys(ctx), s.queries.PurgeSessions(ctx),
			s.queries.PurgeInvitations(ctx), s.queries.PurgePasswordAttempts(ctx), s.queries.PurgeTickets(ctx))
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not purge ended credentials", "error", err)
		}
	}
}
