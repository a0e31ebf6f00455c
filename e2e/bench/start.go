package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// crowd is how many sandboxes start at once, or one after another.
const crowd = 100

var (
	onGvisor    = harness.Object{"runtime": "gvisor"}
	nodeVersion = harness.Object{"argv": []string{"node", "-v"}}
)

func (b *bench) starting(name string, request harness.Object) contender {
	return contender{name, func() (time.Duration, error) { return b.timeFirstCommand(request, trueCommand) }}
}

// newPool returns a full pool of gvisor sandboxes.
func (b *bench) newPool(template string, minimum int) (pool harness.Pool, err error) {
	request := harness.Object{"template": template, "runtime": "gvisor", "minimum": minimum}
	if err := b.stack.Admin.JSON(b.ctx, http.MethodPost, "/v1/admin/pools", request, &pool); err != nil {
		return pool, err
	}
	b.pool = &pool
	return b.stack.AwaitFull(b.ctx, pool, 0)
}

// dropPool returns once no machine waits.
func (b *bench) dropPool() error {
	if b.pool == nil {
		return nil
	}
	if err := b.stack.Admin.JSON(b.ctx, http.MethodDelete, b.pool.Path(), nil, nil); err != nil {
		return err
	}
	b.pool = nil
	return waitFor("the pool to empty", func() bool { return len(b.stack.Standbys()) == 0 })
}

func (b *bench) startFromPool(rounds int) ([]result, error) {
	bare, err := b.bareRunsc()
	if err != nil {
		return nil, err
	}
	pool, err := b.newPool("base", 2)
	if err != nil {
		return nil, err
	}
	taken, err := compare(rounds, ratioAtMost(0.5),
		contender{"gvisor: start from the pool", func() (time.Duration, error) {
			elapsed, err := b.timeFirstCommand(onGvisor, trueCommand)
			if err == nil {
				pool, err = b.stack.AwaitFull(b.ctx, pool, pool.Taken+1)
			}
			return elapsed, err
		}},
		settling("bare runsc run", func() error { return bare.runTrue(0) }))
	return []result{taken}, err
}

func (b *bench) start(rounds int) ([]result, error) {
	bare, err := b.bareRunsc()
	if err != nil {
		return nil, err
	}
	taken, err := compare(rounds, ratioAtMost(1.8),
		b.starting("gvisor: start, no pool", onGvisor), settling("bare runsc run", func() error { return bare.runTrue(0) }))
	return []result{taken}, err
}

// startQEMU has the baseline boot from a disk-only snapshot, which gives the same machine and files and saves no boot.
func (b *bench) startQEMU(rounds int) ([]result, error) {
	request := harness.Object{"runtime": "qemu"}
	sandbox, err := b.newSandbox(request)
	if err != nil {
		return nil, err
	}
	snapshot, err := b.newSnapshot(sandbox)
	if err != nil {
		return nil, err
	}
	taken, err := compare(rounds, ratioAtMost(0.15), b.starting("qemu: start, no pool", request),
		b.starting("a cold boot of the same machine", harness.Object{"snapshot": snapshot.ID, "memory": false}))
	return []result{taken}, err
}

// startAtOnce deletes no sandbox until all have answered.
func (b *bench) startAtOnce(command harness.Object) ([]time.Duration, error) {
	ends, err := atOnce(crowd, func(int) error { return b.firstCommand(onGvisor, command) })
	err = errors.Join(err, b.tidy())
	time.Sleep(10 * settleTime)
	return ends, err
}

func (b *bench) burst(rounds int) ([]result, error) {
	bare, err := b.bareRunsc()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(bare.runTrue(0), b.firstCommand(onGvisor, trueCommand), b.tidy()); err != nil { // To warm the caches.
		return nil, err
	}
	each := result{subject: series{name: "gvisor: each of 100 starts at once"}, baseline: series{name: "bare runsc run"}, unit: "ms", target: ratioAtMost(2)}
	last := each
	last.subject.name = "gvisor: the last of them"
	for range rounds {
		ours, err := b.startAtOnce(trueCommand)
		if err != nil {
			return nil, err
		}
		theirs, err := atOnce(crowd, bare.runTrue)
		if err != nil {
			return nil, err
		}
		time.Sleep(10 * settleTime)
		each.subject.add(ours...)
		each.baseline.add(theirs...)
		last.subject.add(slices.Max(ours))
		last.baseline.add(slices.Max(theirs))
	}
	return []result{each, last}, nil
}

// node takes the figure that public comparisons of sandbox services use, without a pool and with one that is large enough.
func (b *bench) node(int) (results []result, err error) {
	inSequence := func(command harness.Object) (samples []time.Duration, err error) {
		for range crowd {
			elapsed, err := timed(func() error { return b.firstCommand(onGvisor, command) })
			if err = errors.Join(err, b.tidy()); err != nil {
				return nil, err
			}
			samples = append(samples, elapsed)
		}
		return samples, nil
	}
	for _, way := range []struct {
		name   string
		pooled bool
		run    func(command harness.Object) ([]time.Duration, error)
	}{
		{"in sequence, no pool", false, inSequence},
		{"at once, no pool", false, b.startAtOnce},
		{"in sequence, pool of 100", true, inSequence},
		{"at once, pool of 100", true, b.startAtOnce},
	} {
		if way.pooled {
			if _, err := b.newPool("base", crowd); err != nil {
				return nil, err
			}
		}
		samples, err := way.run(nodeVersion)
		if err = errors.Join(err, b.dropPool()); err != nil {
			return nil, fmt.Errorf("%s: %w", way.name, err)
		}
		taken := result{subject: series{name: "gvisor: create and node -v, " + way.name}, unit: "ms"}
		taken.subject.add(samples...)
		results = append(results, taken)
	}
	return results, nil
}
