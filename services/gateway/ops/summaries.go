package ops

import (
	"context"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// SumConnections sums up what the egress proxy decided for a sandbox, most recent first.
func (s *Service) SumConnections(ctx context.Context, who auth.Principal, sandboxID string, limit int) ([]db.SumConnectionsRow, error) {
	if err := s.requireSandbox(ctx, who, auth.AuditRead, sandboxID); err != nil {
		return nil, err
	}
	rows, err := s.queries.SumConnections(ctx, db.SumConnectionsParams{TenantID: who.TenantID, SandboxID: sandboxID, RowLimit: int32(limit)})
	return rows, databaseError(ctx, err)
}

// NameActors names those of the actors that are the tenant's keys or members.
func (s *Service) NameActors(ctx context.Context, who auth.Principal, actors []string) ([]db.NameActorsRow, error) {
	if err := who.Require(auth.MembersRead); err != nil {
		return nil, err
	}
	params := db.NameActorsParams{TenantID: who.TenantID}
	for _, actor := range actors {
		switch kind, id, _ := strings.Cut(actor, ":"); kind {
		case "key":
			params.KeyIds = append(params.KeyIds, id)
		case "user":
			params.UserIds = append(params.UserIds, id)
		}
	}
	rows, err := s.queries.NameActors(ctx, params)
	return rows, databaseError(ctx, err)
}

// ListOwnPools lists the pools that serve the caller's tenant, newest first.
func (s *Service) ListOwnPools(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.PoolState], error) {
	if err := who.Require(auth.TemplatesRead); err != nil {
		return Page[db.PoolState]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.PoolState, error) {
		return s.queries.ListOwnPools(ctx, db.ListOwnPoolsParams{
			TenantID: who.TenantID, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.PoolState) position { return position{row.CreatedAt, row.ID} })
}

// ListQuotas lists tenants with their limits and use, newest first.
func (s *Service) ListQuotas(ctx context.Context, who auth.Principal, search string, page PageRequest) (Page[db.ListQuotasRow], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.ListQuotasRow]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.ListQuotasRow, error) {
		return s.queries.ListQuotas(ctx, db.ListQuotasParams{Search: search, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit()})
	}, func(row db.ListQuotasRow) position { return position{row.Tenant.CreatedAt, row.Tenant.ID} })
}
