package scheduler

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	memorySnapshot = "memory_snapshot"
	emulated       = "emulated"
)

// offer is one runtime on one host.
type offer = *db.ListOffersRow

// demand is what a sandbox asks of a host, whatever that host's load.
type demand struct {
	// Runtime is empty for the first that fits.
	Runtime                   string
	Requires                  []string
	PausesOnTimeout           bool
	MinIsolation              policy.Isolation
	VCPUs, MemoryMiB, DiskMiB int32
	HostLabels                db.Strings
	// Isolation is set for a sandbox that has been placed before, since it must not change.
	Isolation string
	// Saved means that it starts from a saved state, which fits any of MemoryBuilds, or any host if there are none.
	Saved        bool
	MemoryBuilds []string
}

// demandOf returns what another host must offer for the sandbox to be the same there.
func demandOf(box db.Sandbox) demand {
	return demand{
		Runtime: box.Runtime, Requires: box.Capabilities, Isolation: box.Isolation, HostLabels: box.HostLabels,
		VCPUs: box.Vcpus, MemoryMiB: box.MemoryMiB, DiskMiB: box.DiskMiB,
	}
}

// restoring returns the demand of starting from a state whose memory, if it has any, is of the build.
func (d demand) restoring(memoryBuild string, diskOnly bool) demand {
	if d.Saved, d.MemoryBuilds = true, nil; memoryBuild != "" && !diskOnly {
		d.MemoryBuilds = []string{memoryBuild}
	}
	return d
}

func keep(offers []offer, wanted func(offer) bool) []offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !wanted(o) })
}

// among returns the offers that could hold the sandbox when empty. Load plays no part: a request never gets weaker
// isolation because the stronger is busy.
func (d demand) among(offers []offer, order []string) ([]offer, error) {
	if len(offers) == 0 {
		return nil, problem.New(problem.NoCapacity, "no host offers a runtime yet; start an agent, or try again shortly")
	}
	if offers = keep(offers, d.labelled); len(offers) == 0 {
		return nil, problem.New(problem.Unsatisfiable,
			"no host has all of the host_labels that were asked for; check them, or ask the operator which there are")
	}
	offers = keep(offers, func(o offer) bool { return (!d.Saved || !o.Lost) && (d.Isolation == "" || o.Isolation == d.Isolation) })
	found, err := d.isolated(keep(offers, d.restorable), order)
	if err != nil && len(d.MemoryBuilds) > 0 {
		if _, otherwise := d.isolated(offers, order); otherwise == nil {
			return nil, problem.New(problem.SnapshotIncompatible,
				`no host in service can restore the saved memory; "memory": false starts from the disk alone`)
		}
	}
	return found, err
}

func (d demand) labelled(o offer) bool {
	for name, value := range d.HostLabels {
		if has, found := o.Labels[name]; !found || has != value {
			return false
		}
	}
	return true
}

func (d demand) restorable(o offer) bool {
	return len(d.MemoryBuilds) == 0 ||
		slices.ContainsFunc(d.MemoryBuilds, func(build string) bool { return slices.Contains(o.MemoryBuilds, build) })
}

// isolated is suitable among the offers whose isolation meets the minimum. It blames the policy only for a request that
// could be served without it.
func (d demand) isolated(offers []offer, order []string) ([]offer, error) {
	found, err := d.suitable(keep(offers, func(o offer) bool { return policy.Isolation(o.Isolation).Meets(d.MinIsolation) }), order)
	if err == nil || d.MinIsolation == "" {
		return found, err
	}
	weaker, otherwise := d.suitable(offers, order)
	if otherwise != nil {
		return nil, otherwise
	}
	return nil, problem.New(problem.PolicyDenied,
		"the policy or the tenant's ceiling has min_isolation %s, but this sandbox could only have %s (%s); available are: %s",
		d.MinIsolation, weaker[0].Isolation, weaker[0].Runtime, describe(offers))
}

// suitable picks the runtime, and returns those of its offers that are large enough.
func (d demand) suitable(offers []offer, order []string) ([]offer, error) {
	named, requires := d.Runtime != "", d.Requires
	if named {
		order = []string{d.Runtime}
	} else if d.PausesOnTimeout && !slices.Contains(requires, memorySnapshot) {
		requires = append(slices.Clone(requires), memorySnapshot)
	}
	for _, runtime := range order {
		found := keep(offers, func(o offer) bool {
			lacks := func(capability string) bool { return !slices.Contains(o.Capabilities, capability) }
			return o.Runtime == runtime && (named || o.Isolation != emulated) && !slices.ContainsFunc(requires, lacks)
		})
		if len(found) == 0 {
			continue
		}
		// Emulation is the last resort even when the runtime is named.
		if native := keep(found, func(o offer) bool { return o.Isolation != emulated }); len(native) > 0 {
			found = native
		}
		return d.largeEnough(found)
	}

	wanted := "a default runtime"
	if named {
		wanted = fmt.Sprintf("the runtime %q", d.Runtime)
	}
	if len(requires) > 0 {
		wanted += fmt.Sprintf(" with %q", requires)
	}
	if d.Saved {
		return nil, problem.New(problem.Unsatisfiable,
			"no host that could start the saved state has %s; ask the operator for one. They have: %s", wanted, describe(offers))
	}
	return nil, problem.New(problem.Unsatisfiable, "no host has %s; name one that is available: %s", wanted, describe(offers))
}

func describe(offers []offer) string {
	if len(offers) == 0 {
		return "none"
	}
	kinds := make([]string, len(offers))
	for i, o := range offers {
		kinds[i] = fmt.Sprintf("%s (%s)", o.Runtime, strings.Join(append([]string{o.Isolation}, o.Capabilities...), ", "))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), "; ")
}

func (d demand) fits(o offer) bool {
	return int64(d.VCPUs) <= o.MaxVcpus && o.MinMemoryMiB <= d.MemoryMiB && int64(d.MemoryMiB) <= o.MaxMemoryMiB &&
		int64(d.DiskMiB) <= o.MaxDiskMiB
}

func (d demand) largeEnough(offers []offer) ([]offer, error) {
	if found := keep(offers, d.fits); len(found) > 0 {
		return found, nil
	}
	widest := db.ListOffersRow{MinMemoryMiB: math.MaxInt32}
	for _, o := range offers {
		widest.MaxVcpus, widest.MaxDiskMiB = max(widest.MaxVcpus, o.MaxVcpus), max(widest.MaxDiskMiB, o.MaxDiskMiB)
		widest.MinMemoryMiB, widest.MaxMemoryMiB = min(widest.MinMemoryMiB, o.MinMemoryMiB), max(widest.MaxMemoryMiB, o.MaxMemoryMiB)
	}
	return nil, problem.New(problem.Unsatisfiable,
		"no host can run a %s sandbox with vcpus %d, memory_mib %d and disk_mib %d; "+
			"hosts allow vcpus up to %d, memory_mib from %d to %d, and disk_mib up to %d",
		offers[0].Runtime, d.VCPUs, d.MemoryMiB, d.DiskMiB, widest.MaxVcpus, widest.MinMemoryMiB, widest.MaxMemoryMiB, widest.MaxDiskMiB)
}
