package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// beats are the hosts' fresh heartbeats.
type beats map[string]heartbeat.Beat

// readBeats returns no beats if Redis is down, since nothing may depend on it.
func (s *Scheduler) readBeats(ctx context.Context, hostIDs ...string) beats {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	found, err := heartbeat.Read(ctx, s.redis, hostIDs)
	if err != nil {
		slog.DebugContext(ctx, "heartbeats cannot be read", "error", err)
	}
	return found
}

// shortage names what a host is really short of, whatever its reservations say.
func (s *Scheduler) shortage(hostID string, beats beats) string {
	beat, fresh := beats[hostID]
	switch {
	case fresh && beat.AvailableMemoryMiB < s.config.MinFreeMemoryMiB:
		return "memory"
	case fresh && beat.FreeDiskMiB < s.config.MinFreeDiskMiB:
		return "disk"
	default:
		return ""
	}
}

func hasRoom(host db.Host, vcpus, memoryMiB int64) bool {
	return int64(host.ReservedVcpus)+vcpus <= int64(host.VcpuCapacity) &&
		host.ReservedMemoryMiB+memoryMiB <= host.MemoryCapacityMiB
}

// place inserts the row on the best host that has room for it. The insert has the last word on room, so a host that
// has filled up since it was ranked is passed over.
func (s *Scheduler) place(ctx context.Context, row db.PlaceSandboxParams, pinnedHost string, minimum policy.Isolation) error {
	offers, err := s.queries.ListOffers(ctx, s.config.HostGrace)
	if err != nil {
		return err
	}
	if len(offers) == 0 {
		return problem.New(problem.NoCapacity, "no host offers a runtime yet; start an agent, or try again shortly")
	}
	if pinnedHost != "" {
		offers = keep(offers, func(o offer) bool { return o.Host.ID == pinnedHost })
	}
	if offers, err = isolatedAndSuitable(offers, row, s.config.Runtimes, minimum); err != nil {
		return err
	}
	for _, o := range s.rank(ctx, offers, row) {
		row.HostID, row.Runtime, row.Isolation, row.Capabilities = o.Host.ID, o.Runtime, o.Isolation, o.Capabilities
		if placed, err := s.queries.PlaceSandbox(ctx, row); err != nil || placed > 0 {
			return quota.Explain(err)
		}
	}
	return problem.New(problem.NoCapacity,
		"no host has room now for a %s sandbox with vcpus %d and memory_mib %d; "+
			"delete or pause sandboxes, or try again later", offers[0].Runtime, row.Vcpus, row.MemoryMiB)
}

// rank returns the offers of hosts that seem to have room: first those known to be alive, then the least loaded.
func (s *Scheduler) rank(ctx context.Context, offers []offer, row db.PlaceSandboxParams) []offer {
	offers = keep(offers, func(o offer) bool {
		return o.Host.Accepting && !o.Lost && hasRoom(o.Host, int64(row.Vcpus), int64(row.MemoryMiB))
	})
	hostIDs := make([]string, len(offers))
	for i, o := range offers {
		hostIDs[i] = o.Host.ID
	}
	beats := s.readBeats(ctx, hostIDs...)
	offers = keep(offers, func(o offer) bool { return s.shortage(o.Host.ID, beats) == "" })

	doubt := func(o offer) int {
		if o.Host.SilentSince.Valid {
			return 2
		}
		if _, fresh := beats[o.Host.ID]; !fresh {
			return 1
		}
		return 0
	}
	load := func(o offer) float64 { return float64(o.Host.ReservedMemoryMiB) / float64(o.Host.MemoryCapacityMiB) }
	slices.SortFunc(offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(doubt(a), doubt(b)), cmp.Compare(load(a), load(b)))
	})
	return offers
}

// admit checks that a sandbox's host has room for count more of its size, and holds the host's row so that it still
// has when the transaction commits.
func (s *Scheduler) admit(ctx context.Context, q *db.Queries, box db.Sandbox, count int, beats beats) error {
	row, err := q.LockHost(ctx, s.config.HostGrace, box.HostID)
	if err != nil {
		return err
	}
	vcpus, memory := int64(count)*int64(box.Vcpus), int64(count)*int64(box.MemoryMiB)
	switch shortage := s.shortage(box.HostID, beats); {
	case row.Lost:
		return hostSilent(box)
	case !row.Host.Accepting:
		return problem.New(problem.Unavailable, "the host of sandbox %s is shut down; try again when it is back", box.ID)
	case shortage != "":
		return problem.New(problem.NoCapacity,
			"the host of sandbox %s is short of %s; delete sandboxes, or try again later", box.ID, shortage)
	case !hasRoom(row.Host, vcpus, memory):
		return problem.New(problem.NoCapacity,
			"the host of sandbox %s has no room now for %d more vcpus and %d more memory_mib; "+
				"delete or pause sandboxes, or try again later", box.ID, vcpus, memory)
	default:
		return nil
	}
}
