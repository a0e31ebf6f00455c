// Package invariants compares Postgres with what the hosts really hold. It changes nothing, and needs no quiet fleet.
//
// Postgres is read before and after the hosts are. A difference about something that changed meanwhile, or is changing,
// is in flight. Any other is a suspect, and a fault if it outlasts the time that the fleet has to repair itself.
package invariants

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	roundInterval = time.Second
	hostTimeout   = 15 * time.Second
	hostsAtOnce   = 64
)

// Kind is a stable name for a kind of difference.
type Kind string

// The kinds.
const (
	RunningTwice Kind = "running_twice"
	Missing      Kind = "missing"
	Damaged      Kind = "damaged"
	WrongState   Kind = "wrong_state"
	Orphan       Kind = "orphan"
	Reservation  Kind = "reservation"
	Quota        Kind = "quota"
	Capacity     Kind = "capacity"
	// Changing is a row in a transitional state, which is never a fault.
	Changing Kind = "changing"
)

// Difference is one thing that is not as it should be.
type Difference struct {
	Kind   Kind   `json:"kind"`
	Host   string `json:"host,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// Object is the id of a sandbox, a snapshot or a volume, or the name of a machine.
	Object string `json:"object,omitempty"`
	Detail string `json:"detail"`
}

// SilentHost is one whose holdings could not be checked.
type SilentHost struct {
	Host    string `json:"host"`
	Address string `json:"address"`
	// Lost means that it was not expected to answer.
	Lost  bool   `json:"lost"`
	Error string `json:"error"`
}

// Report is what a check found, and how much it looked at.
type Report struct {
	Faults      []Difference `json:"faults"`
	InFlight    []Difference `json:"in_flight"`
	Unreachable []SilentHost `json:"unreachable"`
	Hosts       int          `json:"hosts"`
	Sandboxes   int          `json:"sandboxes"`
	Snapshots   int          `json:"snapshots"`
	Volumes     int          `json:"volumes"`
}

// Check returns as soon as it has no suspect left, and after about patience otherwise. clients must call as a scheduler.
func Check(ctx context.Context, pool *pgxpool.Pool, clients *rpc.Clients, patience time.Duration) (Report, error) {
	faults, err := checkCounters(ctx, pool)
	if err != nil {
		return Report{}, fmt.Errorf("check the counters: %w", err)
	}
	last, err := look(ctx, pool, clients)
	if err != nil {
		return Report{}, err
	}
	faults = append(faults, last.faults...)
	suspects := slices.Clone(last.suspects)
	for end, more := time.Now().Add(patience), true; more && len(suspects) > 0; more = time.Now().Before(end) {
		select {
		case <-ctx.Done():
		case <-time.After(min(roundInterval, patience)):
		}
		if last, err = look(ctx, pool, clients); err != nil {
			return Report{}, err
		}
		faults = append(faults, last.faults...)
		still := setOf(last.suspects)
		suspects = slices.DeleteFunc(suspects, func(suspect Difference) bool { return !still[suspect] })
	}
	proven := setOf(suspects)
	return Report{
		Faults:      sorted(faults, suspects),
		InFlight:    sorted(last.inFlight, slices.DeleteFunc(last.suspects, func(young Difference) bool { return proven[young] })),
		Unreachable: last.silent,
		Hosts:       len(last.after.hosts), Sandboxes: len(last.after.sandboxes), Snapshots: len(last.after.snapshots),
		Volumes: len(last.after.volumes),
	}, nil
}

func look(ctx context.Context, pool *pgxpool.Pool, clients *rpc.Clients) (r *round, err error) {
	r = &round{held: map[string]*agentv1.Inventory{}, volumes: map[string][]*agentv1.VolumeStatus{}, silent: []SilentHost{}}
	if r.before, err = readRows(ctx, pool); err != nil {
		return nil, err
	}
	hosts := r.before.hosts
	inventories, failures := make([]*agentv1.Inventory, len(hosts)), make([]error, len(hosts))
	volumes := make([]*agentv1.ListVolumesResponse, len(hosts))
	var group errgroup.Group
	group.SetLimit(hostsAtOnce)
	for i, host := range hosts {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, hostTimeout)
			defer cancel()
			client, url := clients.For(rpc.Peer{Role: rpc.Agent, HostID: host.ID}), "https://"+host.Address
			inventories[i], failures[i] = agentv1.NewInventoryServiceClient(client, url, rpc.Options()).TakeInventory(ctx, &agentv1.TakeInventoryRequest{})
			if failures[i] == nil {
				volumes[i], failures[i] = agentv1.NewVolumeServiceClient(client, url, rpc.Options()).ListVolumes(ctx, &agentv1.ListVolumesRequest{})
			}
			return nil
		})
	}
	_ = group.Wait() // A silent host is a finding.
	for i, host := range hosts {
		if failures[i] != nil {
			r.silent = append(r.silent, SilentHost{Host: host.ID, Address: host.Address, Lost: host.Lost, Error: failures[i].Error()})
		} else {
			r.held[host.ID], r.volumes[host.ID] = inventories[i], volumes[i].GetVolumes()
		}
	}
	if r.after, err = readRows(ctx, pool); err != nil {
		return nil, err
	}
	r.compareSandboxes()
	r.compareSnapshots()
	r.compareVolumes()
	return r, nil
}

func setOf(differences []Difference) map[Difference]bool {
	set := make(map[Difference]bool, len(differences))
	for _, difference := range differences {
		set[difference] = true
	}
	return set
}

// sorted never returns nil, which would be null in JSON.
func sorted(lists ...[]Difference) []Difference {
	all := append([]Difference{}, slices.Concat(lists...)...)
	slices.SortFunc(all, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Tenant, b.Tenant),
			cmp.Compare(a.Object, b.Object), cmp.Compare(a.Detail, b.Detail))
	})
	return slices.Compact(all)
}
