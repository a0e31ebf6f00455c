package dev

import (
	"context"
	"io"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/child"
)

func TestProgramThatCannotStartIsReportedWithItsLog(t *testing.T) {
	folder, err := openFolder(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, folder.close()) }()

	reports := make(chan error, 1)
	s := supervisor{folder: folder, console: &console{out: io.Discard}, crashing: func(err error) { reports <- err }}
	stop, err := s.keep(t.Context(), program{
		name: "broken",
		start: func(_ context.Context, log io.Writer) (*child.Process, error) {
			command := exec.Command("sh", "-c", "echo no such flag; exit 3")
			command.Stdout = log
			return child.Start(command, syscall.SIGKILL)
		},
	})
	require.NoError(t, err)

	report := <-reports
	_ = stop(syscall.SIGTERM, time.Minute) // Whether it fails depends on how far the latest attempt has come.
	assert.ErrorContains(t, report, "exit status 3")
	assert.ErrorContains(t, report, "no such flag")
}
