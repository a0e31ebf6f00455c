package main

import (
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadArgumentsAreRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"audit verfy":                     `unknown command "verfy"`,
		"encryption rotat":                `unknown command "rotat"`,
		"agent --memory-overcommit NaN":   "--memory-overcommit is NaN",
		"agent --cpu-overcommit inf":      "--cpu-overcommit is +Inf",
		"agent --disk-reserve-mib -1":     "--disk-reserve-mib is -1",
		"gateway --cache-mib -5":          "--cache-mib is -5",
		"check --patience -1s":            "--patience is -1s",
		"scheduler --own-ranges 10.0.0/8": "neither an address nor a range",
	} {
		command := rootCommand()
		command.SetArgs(strings.Fields(arguments))
		command.SetOut(io.Discard)
		assert.ErrorContains(t, command.Execute(), want, arguments)
	}
}

func TestRangesAreKeptInTheFormThatIsJudged(t *testing.T) {
	var ranges rangesFlag
	require.NoError(t, ranges.Set("203.0.113.9/24, 2001:db8::1,::ffff:203.0.113.7,::ffff:198.51.100.0/120"))
	assert.Equal(t, "203.0.113.0/24,2001:db8::1/128,203.0.113.7/32,198.51.100.0/24", ranges.String())
}

func TestAuthoritiesMayBeginWithAByteOrderMark(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	file := filepath.Join(t.TempDir(), "authority.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(file, append([]byte("\ufeff"), certificate...), 0o600))
	assert.NoError(t, gatewayCommand().Flags().Set("registry-ca-file", file))
}
