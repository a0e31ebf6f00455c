package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) CreatePool(ctx context.Context, request api.CreatePoolRequestObject) (api.CreatePoolResponseObject, error) {
	body := request.Body
	pool, err := s.ops.CreatePool(ctx, who(ctx), seed(ctx), db.CreatePoolParams{
		TenantID: body.Tenant, Template: body.Template, Runtime: string(body.Runtime),
		Vcpus: int32(body.Vcpus), MemoryMib: int32(body.MemoryMib), DiskMib: int32(body.DiskMib), Minimum: int32(body.Minimum),
	})
	return api.CreatePool201JSONResponse(poolOf(pool)), err
}

func (s *server) ListPools(ctx context.Context, request api.ListPoolsRequestObject) (api.ListPoolsResponseObject, error) {
	page, err := s.ops.ListPools(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListPools200JSONResponse{Items: each(page.Items, poolOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetPool(ctx context.Context, request api.GetPoolRequestObject) (api.GetPoolResponseObject, error) {
	pool, err := s.ops.GetPool(ctx, who(ctx), request.Pool)
	return api.GetPool200JSONResponse(poolOf(pool)), err
}

func (s *server) UpdatePool(ctx context.Context, request api.UpdatePoolRequestObject) (api.UpdatePoolResponseObject, error) {
	pool, err := s.ops.SetPoolMinimum(ctx, who(ctx), request.Pool, int32(request.Body.Minimum))
	return api.UpdatePool200JSONResponse(poolOf(pool)), err
}

func (s *server) DeletePool(ctx context.Context, request api.DeletePoolRequestObject) (api.DeletePoolResponseObject, error) {
	return api.DeletePool204Response{}, s.ops.DeletePool(ctx, who(ctx), request.Pool)
}

func poolOf(row db.PoolState) api.Pool {
	pool := api.Pool{
		ID: row.ID, Template: row.Template, Runtime: api.Runtime(row.Runtime),
		Vcpus: int(row.Vcpus), MemoryMib: int(row.MemoryMib), DiskMib: int(row.DiskMib), Minimum: int(row.Minimum),
		Ready: row.Ready, Taken: row.Taken, Problem: row.Problem, CreatedAt: row.CreatedAt.UTC(),
	}
	if row.TenantID != nil {
		pool.Tenant = *row.TenantID
	}
	return pool
}
