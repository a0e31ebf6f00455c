package cli

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

func TestNumbersOnTheCommandLine(t *testing.T) {
	const refused = -1
	for _, kind := range []struct {
		value func(*int) pflag.Value
		cases map[string]int
	}{
		{seconds, map[string]int{"90": 90, "1h30m": 5400, "7d": 604800, "0": refused, "-5": refused, "1500ms": refused, "999999999d": refused, "": refused}},
		{mebibytes, map[string]int{"512": 512, "2G": 2048, "64MiB": 64, "0": refused, "1.5G": refused, "2B": refused, "1T": refused}},
		{count, map[string]int{"3": 3, "0": refused, "three": refused}},
	} {
		for text, want := range kind.cases {
			var got int
			if kind.value(&got).Set(text) != nil {
				got = refused
			}
			assert.Equal(t, want, got, text)
		}
	}
}

func TestAnExitCodeNeverWrapsToSuccess(t *testing.T) {
	assert.Equal(t, exitCode(255), exitOf(glovebox.Exit{ExitCode: 256}))
}
