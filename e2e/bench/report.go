package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// series is the samples of one thing.
type series struct {
	name    string
	samples []float64
}

// percentile is by nearest rank.
func (s series) percentile(percent float64) float64 {
	sorted := slices.Sorted(slices.Values(s.samples))
	return sorted[int(math.Ceil(percent/100*float64(len(sorted))))-1]
}

type result struct {
	subject, baseline series
	unit              string
	// limit bounds the ratio of the two medians, or the subject's median if there is no baseline. Zero is no target.
	limit float64
}

// contender is one side of a comparison. take returns a sample.
type contender struct {
	name string
	take func() (time.Duration, error)
}

// compare samples the two in turn, changing which goes first, after one round that only warms caches.
func compare(rounds int, limit float64, subject, baseline contender) (result, error) {
	sides := [2]contender{subject, baseline}
	taken := [2]series{{name: subject.name}, {name: baseline.name}}
	for round := range rounds + 1 {
		for turn := range sides {
			side := (round + turn) % 2
			sample, err := sides[side].take()
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", sides[side].name, err)
			}
			if round > 0 {
				taken[side].samples = append(taken[side].samples, sample.Seconds()*1000)
			}
		}
	}
	return result{subject: taken[0], baseline: taken[1], unit: "ms", limit: limit}, nil
}

func timed(work func() error) (time.Duration, error) {
	started := time.Now()
	err := work()
	return time.Since(started), err
}

func (r result) verdict() string {
	figure, unit, text := r.subject.percentile(50), " "+r.unit, "\t"
	if len(r.baseline.samples) > 0 {
		figure, unit = figure/r.baseline.percentile(50), ""
		text = fmt.Sprintf("%.3f\t", figure)
	}
	switch {
	case r.limit == 0:
		return text + "\t"
	case figure <= r.limit:
		return fmt.Sprintf("%sat most %g%s\tmet", text, r.limit, unit)
	default:
		return fmt.Sprintf("%sat most %g%s\tMISSED", text, r.limit, unit)
	}
}

func report(out io.Writer, results []result, qemuIsolation string) error {
	var text strings.Builder
	text.WriteString("\nmeasure\tn\tp50\tp95\tratio\ttarget\t\n")
	row := func(indent string, s series, unit, verdict string) {
		fmt.Fprintf(&text, "%s%s\t%d\t%.1f %s\t%.1f %[5]s\t%[7]s\n",
			indent, s.name, len(s.samples), s.percentile(50), unit, s.percentile(95), verdict)
	}
	for _, r := range results {
		row("", r.subject, r.unit, r.verdict())
		if len(r.baseline.samples) > 0 {
			row("  against ", r.baseline, r.unit, "\t\t")
		}
	}
	fmt.Fprintf(&text, "\nRatios are of medians. CPUs: %d.", runtime.NumCPU())
	if qemuIsolation != "" {
		fmt.Fprintf(&text, " Isolation of qemu: %s.", qemuIsolation)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
