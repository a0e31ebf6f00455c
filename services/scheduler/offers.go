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
type offer = db.ListOffersRow

func keep(offers []offer, wanted func(offer) bool) []offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !wanted(o) })
}

// isolatedAndSuitable is suitable among the offers whose isolation meets a minimum. It blames the policy only for a
// request that could be served without it.
func isolatedAndSuitable(offers []offer, row db.PlaceSandboxParams, order []string, minimum policy.Isolation) ([]offer, error) {
	found, err := suitable(keep(offers, func(o offer) bool { return policy.Isolation(o.Isolation).Meets(minimum) }), row, order)
	if err == nil || minimum == "" {
		return found, err
	}
	weaker, otherwise := suitable(offers, row, order)
	if otherwise != nil {
		return nil, otherwise
	}
	return nil, problem.New(problem.PolicyDenied,
		"the policy or the tenant's ceiling has min_isolation %s, but this sandbox could only have %s (%s); available are: %s",
		minimum, weaker[0].Isolation, weaker[0].Runtime, describe(offers))
}

// suitable picks the runtime, and returns those of its offers that could hold the sandbox when empty. Load plays no
// part: a request never gets weaker isolation because the stronger is busy.
func suitable(offers []offer, row db.PlaceSandboxParams, order []string) ([]offer, error) {
	named, requires := row.Runtime != "", row.Requires
	if named {
		order = []string{row.Runtime}
	} else if row.OnTimeout == onTimeoutPause && !slices.Contains(requires, memorySnapshot) {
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
		return largeEnough(found, row)
	}

	wanted := "a default runtime"
	if named {
		wanted = fmt.Sprintf("the runtime %q", row.Runtime)
	}
	if row.SnapshotID != nil {
		wanted += " beside the snapshot"
	}
	if len(requires) > 0 {
		wanted += fmt.Sprintf(" with %q", requires)
	}
	return nil, problem.New(problem.Unsatisfiable, "no host has %s; name one that is available: %s",
		wanted, describe(offers))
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

// sizes are those that an offer allows one sandbox.
type sizes struct{ vcpus, minMemory, memory, disk int64 }

func sizesOf(o offer) sizes {
	return sizes{
		vcpus:     int64(min(o.Host.Vcpus, o.Host.VcpuCapacity)),
		minMemory: int64(o.MinMemoryMiB),
		memory:    min(o.Host.MemoryMiB, o.Host.MemoryCapacityMiB),
		disk:      o.Host.DiskMiB,
	}
}

func (s sizes) allow(row db.PlaceSandboxParams) bool {
	memory := int64(row.MemoryMiB)
	return int64(row.Vcpus) <= s.vcpus && s.minMemory <= memory && memory <= s.memory && int64(row.DiskMiB) <= s.disk
}

func largeEnough(offers []offer, row db.PlaceSandboxParams) ([]offer, error) {
	if found := keep(offers, func(o offer) bool { return sizesOf(o).allow(row) }); len(found) > 0 {
		return found, nil
	}
	widest := sizes{minMemory: math.MaxInt64}
	for _, o := range offers {
		s := sizesOf(o)
		widest = sizes{
			vcpus: max(widest.vcpus, s.vcpus), minMemory: min(widest.minMemory, s.minMemory),
			memory: max(widest.memory, s.memory), disk: max(widest.disk, s.disk),
		}
	}
	return nil, problem.New(problem.Unsatisfiable,
		"no host can run a %s sandbox with vcpus %d, memory_mib %d and disk_mib %d; "+
			"hosts allow vcpus up to %d, memory_mib from %d to %d, and disk_mib up to %d",
		offers[0].Runtime, row.Vcpus, row.MemoryMiB, row.DiskMiB, widest.vcpus, widest.minMemory, widest.memory, widest.disk)
}
