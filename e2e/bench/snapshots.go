package main

import (
	"fmt"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// holder fills as many MiB of memory as its argument says, with no two pages alike. On SIGUSR1 it changes 10 MiB.
const holder = `
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
data = bytearray(os.urandom(1 << 20)) * int(sys.argv[1])
for page in range(0, len(data), 4096):
    data[page:page + 8] = page.to_bytes(8, "little")
with open("holder.tmp", "w") as file:
    file.write(str(os.getpid()))
os.rename("holder.tmp", "holder.pid")
signal.sigwait([signal.SIGUSR1])
for page in range(0, 10 << 20, 4096):
    data[page] ^= 1
open("changed", "w").close()
signal.pause()
`

// newHolder returns a microVM in which a process holds heldMiB of memory.
func (b *bench) newHolder(memoryMiB, heldMiB int) (*harness.Sandbox, error) {
	sandbox, err := b.newSandbox(harness.Object{"runtime": "qemu", "memory_mib": memoryMiB})
	if err != nil {
		return nil, err
	}
	if err := b.post(sandbox.Path("/processes"), harness.Object{"argv": []string{"python3", "-c", holder, fmt.Sprint(heldMiB)}}, nil); err != nil {
		return nil, err
	}
	return sandbox, b.succeed(sandbox, harness.Object{"command": "until [ -e holder.pid ]; do sleep 0.2; done", "timeout_seconds": 170})
}

// restore compares sandboxes of one size, so that only what they hold differs.
func (b *bench) restore(rounds int) ([]result, error) {
	from := func(name string, heldMiB int) (contender, error) {
		sandbox, err := b.newHolder(1536, heldMiB)
		if err != nil {
			return contender{}, err
		}
		snapshot, err := b.newSnapshot(sandbox)
		return b.starting(name, harness.Object{"snapshot": snapshot.ID}), err
	}
	large, err := from("qemu: snapshot holding 1 GiB to first exec", 1024)
	if err != nil {
		return nil, err
	}
	small, err := from("one holding 16 MiB", 16)
	if err != nil {
		return nil, err
	}
	taken, err := compare(rounds, ratioAtMost(1.3), large, small)
	return []result{taken}, err
}

func (b *bench) forkMemory(rounds int) ([]result, error) {
	const children, idleTime = 10, 5 * time.Second
	added := series{name: "qemu: host memory for each of 10 children of 512 MiB"}
	for range rounds {
		parent, err := b.newHolder(1024, 512)
		if err != nil {
			return nil, err
		}
		var forks struct {
			Items []*harness.Sandbox `json:"items"`
		}
		if err := b.post(parent.Path("/forks"), harness.Object{"count": children}, &forks); err != nil {
			return nil, err
		}
		for _, child := range forks.Items {
			b.made = append(b.made, child.Path(""))
			if err := b.succeed(child, harness.Object{"command": `read -r pid <holder.pid; kill -0 "$pid"`}); err != nil {
				return nil, err
			}
		}
		time.Sleep(idleTime)
		var total int64
		for _, child := range forks.Items {
			kilobytes, err := b.ownKilobytes(child)
			if err != nil {
				return nil, err
			}
			total += kilobytes
		}
		added.samples = append(added.samples, float64(total)/1024/children)
		if err := b.tidy(); err != nil {
			return nil, err
		}
	}
	return []result{{subject: added, unit: "MiB", target: atMost(50)}}, nil
}

// ownKilobytes is what a sandbox's host processes share with no other: private pages, clean or dirty, and page tables.
func (b *bench) ownKilobytes(sandbox *harness.Sandbox) (total int64, err error) {
	for _, trace := range b.stack.Traces(sandbox.ID) {
		if trace.Kind != harness.Process {
			continue
		}
		for field, file := range map[string]string{"Private_Clean": "smaps_rollup", "Private_Dirty": "smaps_rollup", "Swap": "smaps_rollup", "VmPTE": "status"} {
			kilobytes, err := harness.Kilobytes(trace.PID, file, field)
			if err != nil {
				return 0, err
			}
			total += kilobytes
		}
	}
	if total == 0 {
		return 0, fmt.Errorf("found no process of the sandbox %s", sandbox.ID)
	}
	return total, nil
}

func (b *bench) resnapshot(rounds int) ([]result, error) {
	taken := result{
		subject:  series{name: "qemu: time stopped, second snapshot after 10 MiB changed"},
		baseline: series{name: "the first, holding 512 MiB"},
		unit:     "ms", target: ratioAtMost(0.2),
	}
	for range rounds {
		sandbox, err := b.newHolder(1024, 512)
		if err != nil {
			return nil, err
		}
		first, err := b.newSnapshot(sandbox)
		if err != nil {
			return nil, err
		}
		const change = `read -r pid <holder.pid; kill -USR1 "$pid" && until [ -e changed ]; do sleep 0.2; done`
		if err := b.succeed(sandbox, harness.Object{"command": change}); err != nil {
			return nil, err
		}
		second, err := b.newSnapshot(sandbox)
		if err != nil {
			return nil, err
		}
		taken.baseline.samples = append(taken.baseline.samples, first.StoppedMS)
		taken.subject.samples = append(taken.subject.samples, second.StoppedMS)
		if err := b.tidy(); err != nil {
			return nil, err
		}
	}
	return []result{taken}, nil
}

func (b *bench) transaction(rounds int) (results []result, err error) {
	for _, runtime := range harness.Runtimes {
		sandbox, err := b.newSandbox(harness.Object{"runtime": runtime})
		if err != nil {
			return nil, err
		}
		sleep := func(transactional bool) func() error {
			return func() error {
				return b.succeed(sandbox, harness.Object{"argv": []string{"sleep", "2"}, "transactional": transactional})
			}
		}
		taken, err := compare(rounds, ratioAtMost(1.05),
			settling(runtime+": a 2 s command in a transaction", sleep(true)), settling("the command alone", sleep(false)))
		if err != nil {
			return nil, err
		}
		results = append(results, taken)
	}
	return results, nil
}
