// Command bench measures a fresh local stack through its API. Each figure is set against a baseline from the same
// run, with the samples of the two interleaved, so that the ratio means something on a noisy machine.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/glovebox/glovebox/e2e/harness"
)

type measure struct {
	name string
	// rounds is the default number of samples.
	rounds int
	run    func(b *bench, rounds int) ([]result, error)
}

var measures = []measure{
	{"pool", 50, (*bench).startFromPool},
	{"start", 50, (*bench).start},
	{"docker", 20, (*bench).docker},
	{"qemu", 10, (*bench).startQEMU},
	{"exec", 200, (*bench).exec},
	{"exec-direct", 500, (*bench).execDirect},
	{"transfer", 3, (*bench).transfer},
	{"code", 10, (*bench).firstCell},
	{"burst", 2, (*bench).burst},
	{"idle", 1, (*bench).idle},
	{"node", 1, (*bench).node},
	{"restore", 10, (*bench).restore},
	{"fork-memory", 1, (*bench).forkMemory},
	{"resnapshot", 3, (*bench).resnapshot},
	{"transaction", 5, (*bench).transaction},
	{"revocation", 50, (*bench).revocation},
}

func main() {
	var names []string
	for _, measure := range measures {
		names = append(names, measure.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the measures to take")
	rounds := flag.Int("rounds", 0, "samples of each measure, in place of its own default")
	flag.Parse()

	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "bench: there is no measure %q; choose from %s\n", name, strings.Join(names, ", "))
			os.Exit(2)
		}
	}
	if *rounds < 0 {
		fmt.Fprintln(os.Stderr, "bench: -rounds cannot be negative")
		os.Exit(2)
	}
	if err := run(chosen, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(chosen []string, rounds int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Fprintln(os.Stderr, "==> Starting a local stack")
	stack, err := harness.Prepare(harness.Options{Env: []string{"GLOVEBOX_CPU_OVERCOMMIT=256", "GLOVEBOX_MEMORY_OVERCOMMIT=32"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Destroy()) }()
	if err := stack.Start(); err != nil {
		return err
	}

	pool, err := stack.BasePool(ctx)
	if err != nil {
		return err
	}
	b := &bench{ctx: ctx, stack: stack, pool: &pool}
	defer func() { err = errors.Join(err, b.bare.close()) }()
	// An agent learns of the pool within a second, and might otherwise fill it after it was seen empty.
	if _, err := stack.AwaitFull(ctx, pool, 0); err != nil {
		return err
	}
	if err := b.dropPool(); err != nil {
		return err
	}
	var results []result
	for _, measure := range measures {
		if !slices.Contains(chosen, measure.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintln(os.Stderr, "==> Measuring", measure.name)
		taken, problem := measure.run(b, cmp.Or(rounds, measure.rounds))
		if problem = errors.Join(problem, b.tidy(), b.dropPool()); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", measure.name, problem))
			results = append(results, result{subject: series{name: measure.name}, note: "it FAILED; see the error below"})
			continue
		}
		results = append(results, taken...)
	}
	return errors.Join(err, report(os.Stdout, results, b.qemuIsolation))
}
