package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/glovebox/glovebox/services/agent/doctor"
	"github.com/glovebox/glovebox/services/agent/driver"
)

// checkContainment fails unless every check holds. A runtime that is not installed is a failure only if it was named.
func checkContainment(ctx context.Context, out io.Writer, config doctor.Config, named bool) error {
	report := containmentReport{out: out, named: named}
	if err := doctor.CheckContainment(ctx, config, report.add); err != nil {
		return err
	}
	return report.conclude()
}

type containmentReport struct {
	out          io.Writer
	named        bool
	held, failed int
	emulated     bool
}

func (r *containmentReport) add(finding doctor.Finding) {
	word, detail := "FAIL", finding.Detail
	switch {
	case finding.Verdict == doctor.Held:
		word = "ok"
		r.held++
		r.emulated = r.emulated || finding.Isolation == driver.Emulated
	case finding.Verdict == doctor.Absent && !r.named:
		word = "-"
	case finding.Verdict == doctor.Breached:
		r.failed++
	default:
		detail = "could not check: " + detail
		r.failed++
	}
	runtime := fmt.Sprintf("%s (%s)", finding.Runtime, finding.Isolation)
	fmt.Fprintf(r.out, "%-4s %-25s %-17s %s\n", word, runtime, finding.Check, printable(strings.ReplaceAll(detail, "\n", "; ")))
}

func (r *containmentReport) conclude() error {
	if r.emulated {
		fmt.Fprintln(r.out, "qemu ran without KVM. Emulated qemu is no security boundary, whatever these checks show: keep hostile code off it.")
	}
	switch {
	case r.failed > 0:
		return fmt.Errorf("%d of %d checks failed", r.failed, r.failed+r.held)
	case r.held == 0:
		return errors.New("this host has no runtime to check")
	}
	_, err := fmt.Fprintf(r.out, "All %d checks passed.\n", r.held)
	return err
}
