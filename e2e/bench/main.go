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
	{"create", 40, (*bench).create},
	{"exec", 200, (*bench).exec},
	{"restore", 20, (*bench).restore},
	{"fork-memory", 1, (*bench).forkMemory},
	{"resnapshot", 5, (*bench).resnapshot},
	{"transaction", 10, (*bench).transaction},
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
	stack, err := harness.Prepare(harness.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Destroy()) }()
	if err := stack.Start(); err != nil {
		return err
	}

	b := &bench{ctx: ctx, stack: stack}
	var results []result
	for _, measure := range measures {
		if !slices.Contains(chosen, measure.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintln(os.Stderr, "==> Measuring", measure.name)
		taken, problem := measure.run(b, cmp.Or(rounds, measure.rounds))
		if problem = errors.Join(problem, b.tidy()); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", measure.name, problem))
			continue
		}
		results = append(results, taken...)
	}
	return errors.Join(err, report(os.Stdout, results, b.qemuIsolation))
}
