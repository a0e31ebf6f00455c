package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
)

// WidestRules returns the most that the caller can allow a sandbox to reach without naming hosts, which may be nothing.
func (s *Service) WidestRules(ctx context.Context, who auth.Principal) ([]policy.Rule, error) {
	if !policy.RightsOf(who).Widen {
		return nil, nil
	}
	library, err := s.policies.reader.Library(ctx, s.pool, who.TenantID)
	if err != nil {
		return nil, databaseError(ctx, err)
	}
	return library.WidestRules(), nil
}

// MaySharePorts reports whether both the caller's scopes and the ceiling allow public ports.
func (s *Service) MaySharePorts(ctx context.Context, who auth.Principal) (bool, error) {
	if scoped := who.Require(auth.PortsShare) == nil; !scoped {
		return false, nil
	}
	library, err := s.policies.reader.Library(ctx, s.pool, who.TenantID)
	if err != nil {
		return false, databaseError(ctx, err)
	}
	return library.Ceiling.PublicPorts == nil || *library.Ceiling.PublicPorts, nil
}
