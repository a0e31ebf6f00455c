package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// poolMarginMiB makes pools give way well before a host is too short of memory or disk to be given a sandbox.
const poolMarginMiB = 512

// SyncPools records how the calling host's pools fare, and returns all that it should have.
func (s *Scheduler) SyncPools(ctx context.Context, request *schedulerv1.SyncPoolsRequest) (*schedulerv1.SyncPoolsResponse, error) {
	hostID := rpc.Caller(ctx).HostID
	answer := &schedulerv1.SyncPoolsResponse{
		FreeMemoryMib: uint64(s.config.MinFreeMemoryMiB + poolMarginMiB), FreeDiskMib: uint64(s.config.MinFreeDiskMiB + poolMarginMiB),
	}
	pools, err := s.queries.ListPools(ctx, hostID)
	if err != nil || len(pools) == 0 {
		return answer, err
	}
	hosts, err := s.queries.ReadHosts(ctx, []string{hostID})
	if err != nil || len(hosts) == 0 {
		return answer, err // It has yet to register.
	}
	fleet, err := s.catalogAt(ctx, hosts[0].Revision)
	if err != nil {
		return nil, err
	}
	host := hosts[0].Host
	answer.VcpuCapacity, answer.MemoryCapacityMib = uint32(host.VcpuCapacity), uint64(host.MemoryCapacityMiB)

	statuses := map[string]*schedulerv1.PoolStatus{}
	for _, status := range request.GetPools() {
		statuses[status.GetId()] = status
	}
	for _, pool := range pools {
		wanted, obstacle := s.poolOn(host, fleet, pool)
		if wanted != nil {
			answer.Pools = append(answer.Pools, wanted)
		}
		status := statuses[pool.ID]
		report := db.ReportPoolParams{
			PoolID: pool.ID, HostID: hostID, TemplateDigest: storable(status.GetTemplateDigest()),
			Ready: int32(min(status.GetReady(), math.MaxInt32)), Taken: int64(min(status.GetTaken(), math.MaxInt32)),
			Problem: storable(cmp.Or(obstacle, status.GetProblem())),
		}
		if report.TemplateDigest != pool.ReadyDigest || report.Ready != pool.Ready || report.Taken != pool.Taken || report.Problem != pool.Problem {
			if err := s.queries.ReportPool(ctx, report); err != nil {
				return nil, err
			}
		}
	}
	return answer, nil
}

// poolOn returns the pool if a request for its sandbox could be placed on the host, and why if it could be on none.
func (s *Scheduler) poolOn(host db.Host, fleet *catalog, pool db.ListPoolsRow) (_ *schedulerv1.Pool, obstacle string) {
	switch {
	case pool.TenantState != "active":
		return nil, "its tenant is " + pool.TenantState
	case pool.Digest == "":
		return nil, fmt.Sprintf("there is no template %q", pool.Template)
	}
	want := demand{
		Runtime: pool.Runtime, Requires: pool.Requires, VCPUs: cmp.Or(pool.Vcpus, int32(s.config.VCPUs)),
		MemoryMiB: cmp.Or(pool.MemoryMiB, pool.TemplateMemoryMiB, int32(s.config.MemoryMiB)), DiskMiB: cmp.Or(pool.DiskMiB, int32(s.config.DiskMiB)),
	}
	list := fleet.shortlist(want, s.config.Runtimes)
	if list.refusal != nil {
		return nil, list.refusal.Error()
	}
	o := list.byHost[host.ID]
	if o == nil || !inService(host) || host.Cordoned {
		return nil, ""
	}
	return &schedulerv1.Pool{
		Id: pool.ID, Runtime: o.Runtime, TemplateDigest: pool.Digest, Minimum: uint32(pool.Minimum),
		Vcpus: uint32(want.VCPUs), MemoryMib: uint32(want.MemoryMiB), DiskMib: uint32(want.DiskMiB),
	}, ""
}
