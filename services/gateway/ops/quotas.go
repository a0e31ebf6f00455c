package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// Limits is a tenant's quota. A nil field is no limit.
type Limits struct {
	Sandboxes, VCPUs, MemoryMiB, StorageMiB, Builds, LifetimeSeconds, RequestsPerSecond *int64
}

func (l Limits) of(tenantID string) db.SetQuotaParams {
	return db.SetQuotaParams{
		TenantID: tenantID, Sandboxes: l.Sandboxes, Vcpus: l.VCPUs, MemoryMib: l.MemoryMiB, StorageMib: l.StorageMiB,
		Builds: l.Builds, LifetimeSeconds: l.LifetimeSeconds, RequestsPerSecond: l.RequestsPerSecond,
	}
}

// GetQuota returns a tenant's limits and its present use.
func (s *Service) GetQuota(ctx context.Context, who auth.Principal, realm Realm) (db.Quota, error) {
	tenantID, err := s.enter(ctx, who, realm, auth.UsageRead)
	if err != nil {
		return db.Quota{}, err
	}
	quota, err := s.queries.GetQuota(ctx, tenantID)
	return quota, databaseError(ctx, ifMissing(err, notFound("tenant", tenantID)))
}

// SetQuota replaces a tenant's limits. One below the present use ends nothing.
func (s *Service) SetQuota(ctx context.Context, who auth.Principal, tenantID string, limits Limits) (quota db.Quota, err error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.Quota{}, err
	}
	err = s.changeAccess(ctx, tenantID, func(ctx context.Context, q *db.Queries) error {
		quota, err = q.SetQuota(ctx, limits.of(tenantID))
		return ifMissing(err, notFound("tenant", tenantID))
	})
	return quota, err
}
