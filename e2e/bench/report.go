package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// series is the samples of one thing. None is ever left out.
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
	// target is nil if there is none.
	target target
	// note is printed below the table. A result with no samples says there why it was not run.
	note string
}

// target judges the medians of a subject and its baseline.
type target func(subject, baseline float64, unit string) (text string, met bool)

func ratioAtMost(limit float64) target {
	return func(subject, baseline float64, _ string) (string, bool) {
		return fmt.Sprintf("at most %g", limit), subject <= limit*baseline
	}
}

func ratioAtLeast(limit float64) target {
	return func(subject, baseline float64, _ string) (string, bool) {
		return fmt.Sprintf("at least %g", limit), subject >= limit*baseline
	}
}

func atMostMore(limit float64) target {
	return func(subject, baseline float64, unit string) (string, bool) {
		return fmt.Sprintf("at most %g %s more: %+.1f", limit, unit, subject-baseline), subject <= baseline+limit
	}
}

func atMost(limit float64) target {
	return func(subject, _ float64, unit string) (string, bool) {
		return fmt.Sprintf("at most %g %s", limit, unit), subject <= limit
	}
}

// verdict returns the columns for the ratio, the target and the outcome.
func (r result) verdict() string {
	var ratio string
	subject, baseline := r.subject.percentile(50), 0.0
	if len(r.baseline.samples) > 0 {
		baseline = r.baseline.percentile(50)
		ratio = fmt.Sprintf("%.3f", subject/baseline)
	}
	if r.target == nil {
		return ratio + "\t\t"
	}
	text, met := r.target(subject, baseline, r.unit)
	return ratio + "\t" + text + "\t" + map[bool]string{true: "met", false: "MISSED"}[met]
}

func report(out io.Writer, results []result, qemuIsolation string) error {
	var text, notes strings.Builder
	text.WriteString("\nmeasure\tn\tp50\tp95\tp99\t\tratio\ttarget\t\n")
	row := func(indent string, s series, unit, verdict string) {
		fmt.Fprintf(&text, "%s%s\t%d\t%.1f\t%.1f\t%.1f\t%s\t%s\n",
			indent, s.name, len(s.samples), s.percentile(50), s.percentile(95), s.percentile(99), unit, verdict)
	}
	for _, r := range results {
		if r.note != "" {
			fmt.Fprintf(&notes, "\n%s: %s", r.subject.name, r.note)
		}
		if len(r.subject.samples) == 0 {
			fmt.Fprintf(&text, "%s\t0\t\t\t\t\t\t\tNOT RUN\n", r.subject.name)
			continue
		}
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
	if _, err := fmt.Fprintln(table, text.String()+notes.String()); err != nil {
		return err
	}
	return table.Flush()
}
