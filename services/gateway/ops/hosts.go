package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// Host is a machine of the fleet, as an admin sees it.
type Host struct {
	db.FleetHost
	// OnlyHere counts the sandboxes, snapshots and volumes that would be harmed if the host went now.
	OnlyHere int64
	Runtimes []db.ListHostRuntimesRow
	// Beat is nil if Redis has none, or does not answer.
	Beat     *heartbeat.Beat
	Blockers []db.ListDrainBlockersRow
}

// GetHost returns a host that has joined and was not removed.
func (s *Service) GetHost(ctx context.Context, who auth.Principal, id string) (Host, error) {
	row, err := s.findHost(ctx, who, id)
	if err != nil {
		return Host{}, err
	}
	hosts, err := s.describeHosts(ctx, []db.ListHostsRow{db.ListHostsRow(row)})
	if err != nil {
		return Host{}, databaseError(ctx, err)
	}
	return hosts[0], nil
}

func (s *Service) findHost(ctx context.Context, who auth.Principal, id string) (db.GetHostRow, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.GetHostRow{}, err
	}
	row, err := s.queries.GetHost(ctx, id)
	return row, databaseError(ctx, ifMissing(err, notFound("host", id)))
}

// ListHosts lists hosts, newest first.
func (s *Service) ListHosts(ctx context.Context, who auth.Principal, page PageRequest) (Page[Host], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[Host]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]Host, error) {
		rows, err := s.queries.ListHosts(ctx, db.ListHostsParams{BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit()})
		if err != nil {
			return nil, err
		}
		return s.describeHosts(ctx, rows)
	}, func(host Host) position { return position{host.JoinedAt, host.ID} })
}

func (s *Service) describeHosts(ctx context.Context, rows []db.ListHostsRow) ([]Host, error) {
	hosts, hostIDs, byID := make([]Host, len(rows)), make([]string, len(rows)), map[string]*Host{}
	for i, row := range rows {
		id := row.FleetHost.ID
		hosts[i], hostIDs[i], byID[id] = Host{FleetHost: row.FleetHost, OnlyHere: row.OnlyHere}, id, &hosts[i]
		if row.FleetHost.Draining && row.OnlyHere > 0 {
			var err error
			if hosts[i].Blockers, err = s.queries.ListDrainBlockers(ctx, id); err != nil {
				return nil, err
			}
		}
	}
	if s.config.Redis != nil {
		beats, _ := heartbeat.Read(ctx, s.config.Redis.WithTimeout(s.config.RedisTimeout), hostIDs) // Nothing depends on Redis.
		for id, beat := range beats {
			byID[id].Beat = &beat
		}
	}
	runtimes, err := s.queries.ListHostRuntimes(ctx, hostIDs)
	for _, runtime := range runtimes {
		byID[runtime.HostID].Runtimes = append(byID[runtime.HostID].Runtimes, runtime)
	}
	return hosts, err
}

// ListHostSandboxes lists every tenant's sandboxes on a host, newest first.
func (s *Service) ListHostSandboxes(ctx context.Context, who auth.Principal, id string, page PageRequest) (Page[db.ListHostSandboxesRow], error) {
	if _, err := s.findHost(ctx, who, id); err != nil {
		return Page[db.ListHostSandboxesRow]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.ListHostSandboxesRow, error) {
		return s.queries.ListHostSandboxes(ctx, db.ListHostSandboxesParams{
			HostID: id, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.ListHostSandboxesRow) position { return position{row.CreatedAt, row.ID} })
}

// CordonHost closes a host to new sandboxes.
func (s *Service) CordonHost(ctx context.Context, who auth.Principal, id string) (Host, error) {
	return s.changeHost(ctx, who, id, s.hostAdmin().CordonHost)
}

// UncordonHost opens a host again.
func (s *Service) UncordonHost(ctx context.Context, who auth.Principal, id string) (Host, error) {
	return s.changeHost(ctx, who, id, s.hostAdmin().UncordonHost)
}

// DrainHost begins to move everything off a host.
func (s *Service) DrainHost(ctx context.Context, who auth.Principal, id string) (Host, error) {
	return s.changeHost(ctx, who, id, s.hostAdmin().DrainHost)
}

// DeclareHostLost fails what runs on a host.
func (s *Service) DeclareHostLost(ctx context.Context, who auth.Principal, id string) (Host, error) {
	return s.changeHost(ctx, who, id, s.hostAdmin().DeclareHostLost)
}

func (s *Service) changeHost(
	ctx context.Context, who auth.Principal, id string, change func(context.Context, *schedulerv1.HostRequest) (*schedulerv1.Done, error),
) (Host, error) {
	row, err := s.findHost(ctx, who, id)
	if err != nil {
		return Host{}, err
	}
	if !row.FleetHost.Registered {
		return Host{}, problem.New(problem.WrongState, "host %s is still joining; wait until its agent has registered, or remove it", id)
	}
	if err := ask(ctx, s, change, &schedulerv1.HostRequest{HostId: id}); err != nil {
		return Host{}, err
	}
	return s.GetHost(ctx, who, id)
}

// RemoveHost shuts a host out for good.
func (s *Service) RemoveHost(ctx context.Context, who auth.Principal, id string) error {
	if _, err := s.findHost(ctx, who, id); err != nil {
		return err
	}
	if removed, err := s.queries.RemoveJoiningHost(ctx, id); err != nil || removed > 0 {
		return databaseError(ctx, err)
	}
	return ask(ctx, s, s.hostAdmin().RemoveHost, &schedulerv1.HostRequest{HostId: id})
}

func (s *Service) hostAdmin() schedulerv1.HostAdminServiceClient {
	return schedulerv1.NewHostAdminServiceClient(s.clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options())
}
