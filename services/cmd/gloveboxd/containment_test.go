package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/agent/doctor"
)

func TestOnlyChecksThatHoldPass(t *testing.T) {
	for _, each := range []struct {
		verdicts      []doctor.Verdict
		named         bool
		line, failure string
	}{
		{[]doctor.Verdict{doctor.Held, doctor.Absent}, false, "All 1 checks passed.", ""},
		{[]doctor.Verdict{doctor.Held, doctor.Absent}, true, "could not check", "1 of 2 checks failed"},
		{[]doctor.Verdict{doctor.Held, doctor.Unchecked}, false, "could not check", "1 of 2 checks failed"},
		{[]doctor.Verdict{doctor.Breached, doctor.Held}, false, `FAIL gvisor (userspace-kernel) host-files        a; b\x1b`, "1 of 2 checks failed"},
		{[]doctor.Verdict{doctor.Absent}, false, "-    gvisor", "this host has no runtime to check"},
	} {
		var out strings.Builder
		report := containmentReport{out: &out, named: each.named}
		for _, verdict := range each.verdicts {
			report.add(doctor.Finding{Runtime: "gvisor", Isolation: "userspace-kernel", Check: "host-files", Verdict: verdict, Detail: "a\nb\x1b"})
		}
		if err := report.conclude(); each.failure == "" {
			assert.NoError(t, err)
		} else {
			assert.EqualError(t, err, each.failure)
		}
		assert.Contains(t, out.String(), each.line)
	}
}
