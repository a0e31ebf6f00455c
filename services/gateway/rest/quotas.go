package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/quota"
)

func (s *server) GetQuota(ctx context.Context, _ api.GetQuotaRequestObject) (api.GetQuotaResponseObject, error) {
	row, err := s.ops.GetQuota(ctx, who(ctx), ops.OwnTenant)
	return api.GetQuota200JSONResponse(quotaOf(row)), err
}

func (s *server) GetTenantQuota(ctx context.Context, request api.GetTenantQuotaRequestObject) (api.GetTenantQuotaResponseObject, error) {
	row, err := s.ops.GetQuota(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant))
	return api.GetTenantQuota200JSONResponse(quotaOf(row)), err
}

func (s *server) SetTenantQuota(ctx context.Context, request api.SetTenantQuotaRequestObject) (api.SetTenantQuotaResponseObject, error) {
	row, err := s.ops.SetQuota(ctx, who(ctx), request.Tenant, limitsOf(*request.Body))
	return api.SetTenantQuota200JSONResponse(quotaOf(row)), err
}

func limitsOf(q api.Quota) ops.Limits {
	return ops.Limits{
		Sandboxes: q.Sandboxes, VCPUs: q.Vcpus, MemoryMiB: q.MemoryMib, StorageMiB: q.StorageMib, Builds: q.Builds,
		LifetimeSeconds: q.LifetimeSeconds, RequestsPerSecond: q.RequestsPerSecond,
	}
}

func quotaOf(row db.Quota) api.QuotaStatus {
	return api.QuotaStatus{
		Quota: api.Quota{
			Sandboxes: row.Sandboxes, Vcpus: row.Vcpus, MemoryMib: row.MemoryMib, StorageMib: row.StorageMib, Builds: row.Builds,
			LifetimeSeconds: row.LifetimeSeconds, RequestsPerSecond: row.RequestsPerSecond,
		},
		Used: api.QuotaUse{
			Sandboxes: row.UsedSandboxes, Vcpus: row.UsedVcpus, MemoryMib: row.UsedMemoryMib,
			StorageMib: quota.MiB(row.UsedStorageBytes), Builds: row.UsedBuilds,
		},
	}
}
