package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) GetLineage(ctx context.Context, request api.GetLineageRequestObject) (api.GetLineageResponseObject, error) {
	lineage, err := s.ops.GetLineage(ctx, who(ctx), request.Sandbox)
	return api.GetLineage200JSONResponse{Truncated: lineage.Truncated, Items: each(lineage.Relatives, func(row db.ListRelativesRow) api.Relative {
		shown := api.Relative{
			ID: row.ID, Kind: api.RelativeKind(row.Kind), State: row.State, Name: row.Name, Labels: row.Labels, CreatedAt: row.CreatedAt.UTC(),
		}
		if row.Parent != "" {
			shown.Parent = &row.Parent
		}
		return shown
	})}, err
}

func (s *server) ListConnections(ctx context.Context, request api.ListConnectionsRequestObject) (api.ListConnectionsResponseObject, error) {
	rows, err := s.ops.SumConnections(ctx, who(ctx), request.Sandbox, request.Params.Limit)
	return api.ListConnections200JSONResponse{Items: each(rows, func(row db.SumConnectionsRow) api.Connection {
		return api.Connection{
			Decision: api.ConnectionDecision(row.Decision), Host: row.Host, Port: int(row.Port), Count: row.Count,
			Method: row.Method, Path: row.Path, Reason: row.Reason, FirstAt: row.FirstAt.UTC(), LastAt: row.LastAt.UTC(),
		}
	})}, err
}

func (s *server) NameActors(ctx context.Context, request api.NameActorsRequestObject) (api.NameActorsResponseObject, error) {
	rows, err := s.ops.NameActors(ctx, who(ctx), request.Params.Actor)
	return api.NameActors200JSONResponse{Items: each(rows, func(row db.NameActorsRow) api.ActorName { return api.ActorName(row) })}, err
}

func (s *server) ListOwnPools(ctx context.Context, request api.ListOwnPoolsRequestObject) (api.ListOwnPoolsResponseObject, error) {
	page, err := s.ops.ListOwnPools(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListOwnPools200JSONResponse{NextCursor: nextCursor(page), Items: each(page.Items, func(row db.PoolState) api.OwnPool {
		whole := poolOf(row)
		return api.OwnPool{
			ID: whole.ID, Template: whole.Template, Shared: row.TenantID == nil, Runtime: whole.Runtime, Vcpus: whole.Vcpus,
			MemoryMib: whole.MemoryMib, DiskMib: whole.DiskMib, Minimum: whole.Minimum, Ready: whole.Ready,
		}
	})}, err
}

func (s *server) ListQuotas(ctx context.Context, request api.ListQuotasRequestObject) (api.ListQuotasResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListQuotas(ctx, who(ctx), params.Search, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListQuotas200JSONResponse{NextCursor: nextCursor(page), Items: each(page.Items, func(row db.ListQuotasRow) api.TenantQuota {
		status := quotaOf(row.Quota)
		return api.TenantQuota{Tenant: tenantOf(row.Tenant), Quota: status.Quota, Used: status.Used}
	})}, err
}
