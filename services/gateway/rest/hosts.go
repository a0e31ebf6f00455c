package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) ListHosts(ctx context.Context, request api.ListHostsRequestObject) (api.ListHostsResponseObject, error) {
	page, err := s.ops.ListHosts(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListHosts200JSONResponse{Items: each(page.Items, hostOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetHost(ctx context.Context, request api.GetHostRequestObject) (api.GetHostResponseObject, error) {
	host, err := s.ops.GetHost(ctx, who(ctx), request.Host)
	return api.GetHost200JSONResponse(hostOf(host)), err
}

func (s *server) CordonHost(ctx context.Context, request api.CordonHostRequestObject) (api.CordonHostResponseObject, error) {
	host, err := s.ops.CordonHost(ctx, who(ctx), request.Host)
	return api.CordonHost200JSONResponse(hostOf(host)), err
}

func (s *server) UncordonHost(ctx context.Context, request api.UncordonHostRequestObject) (api.UncordonHostResponseObject, error) {
	host, err := s.ops.UncordonHost(ctx, who(ctx), request.Host)
	return api.UncordonHost200JSONResponse(hostOf(host)), err
}

func (s *server) DrainHost(ctx context.Context, request api.DrainHostRequestObject) (api.DrainHostResponseObject, error) {
	host, err := s.ops.DrainHost(ctx, who(ctx), request.Host)
	return api.DrainHost200JSONResponse(hostOf(host)), err
}

func (s *server) DeclareHostLost(ctx context.Context, request api.DeclareHostLostRequestObject) (api.DeclareHostLostResponseObject, error) {
	host, err := s.ops.DeclareHostLost(ctx, who(ctx), request.Host)
	return api.DeclareHostLost200JSONResponse(hostOf(host)), err
}

func (s *server) RemoveHost(ctx context.Context, request api.RemoveHostRequestObject) (api.RemoveHostResponseObject, error) {
	return api.RemoveHost204Response{}, s.ops.RemoveHost(ctx, who(ctx), request.Host)
}

func (s *server) ListHostSandboxes(ctx context.Context, request api.ListHostSandboxesRequestObject) (api.ListHostSandboxesResponseObject, error) {
	page, err := s.ops.ListHostSandboxes(ctx, who(ctx), request.Host, ops.PageRequest(request.Params))
	return api.ListHostSandboxes200JSONResponse{Items: each(page.Items, hostSandboxOf), NextCursor: nextCursor(page)}, err
}

func hostOf(host ops.Host) api.Host {
	shown := api.Host{
		ID: host.ID, State: hostState(host), Cordoned: host.Cordoned, Address: host.Address, Version: host.Version, Labels: host.Labels,
		Runtimes: each(host.Runtimes, func(row db.ListHostRuntimesRow) api.HostRuntime {
			return api.HostRuntime{Name: api.Runtime(row.Runtime), Isolation: row.Isolation, Capabilities: row.Capabilities}
		}),
		Vcpus: int(host.Vcpus), MemoryMib: host.MemoryMib, DiskMib: host.DiskMib,
		Capacity:  api.HostResources{Vcpus: int(host.VcpuCapacity), MemoryMib: host.MemoryCapacityMib},
		Reserved:  api.HostResources{Vcpus: int(host.ReservedVcpus), MemoryMib: host.ReservedMemoryMib},
		Counts:    api.HostCounts{Running: host.Running, Paused: host.Paused, Snapshots: host.Snapshots, OnlyHere: host.OnlyHere},
		JoinToken: host.JoinTokenID, JoinedAt: host.JoinedAt.UTC(), CertificateExpiresAt: timeOrZero(host.CertificateExpiresAt),
		SilentSince: timeOrZero(host.SilentSince), LostAt: timeOrZero(host.LostAt),
	}
	if beat := host.Beat; beat != nil {
		shown.Load = api.HostLoad{AvailableMemoryMib: beat.AvailableMemoryMiB, FreeDiskMib: beat.FreeDiskMiB}
	}
	if host.Draining {
		shown.Drain = api.HostDrain{Remaining: host.OnlyHere, Blockers: each(host.Blockers, func(row db.ListDrainBlockersRow) api.DrainBlocker {
			return api.DrainBlocker{Kind: api.DrainBlockerKind(row.Kind), ID: row.ID, Tenant: row.TenantID, Reason: row.TransferProblem}
		})}
	}
	return shown
}

func hostState(host ops.Host) api.HostState {
	switch {
	case !host.Registered:
		return api.HostStateJoining
	case host.LostAt != nil:
		return api.HostStateLost
	case !host.Accepting:
		return api.HostStateStopped
	case host.SilentSince != nil:
		return api.HostStateUnreachable
	case host.Draining && host.OnlyHere > 0:
		return api.HostStateDraining
	case host.Draining:
		return api.HostStateDrained
	case host.Cordoned:
		return api.HostStateCordoned
	default:
		return api.HostStateReady
	}
}

func hostSandboxOf(row db.ListHostSandboxesRow) api.HostSandbox {
	return api.HostSandbox{
		ID: row.ID, Tenant: row.TenantID, State: row.State, Runtime: api.Runtime(row.Runtime),
		Vcpus: int(row.Vcpus), MemoryMib: int(row.MemoryMib), DiskMib: int(row.DiskMib),
		OnlyHere: row.OnlyHere, TransferProblem: row.TransferProblem, CreatedAt: row.CreatedAt.UTC(),
	}
}
