package conformance

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
)

// crashing is a driver whose first restored machine dies before its guest answers.
type crashing struct {
	driver.Driver
	crashed *atomic.Bool
}

func (d crashing) Start(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	pid, err := d.Driver.Start(ctx, machine, from, log)
	if err == nil && from != nil && from.HasMemory() && !d.crashed.Swap(true) {
		err = syscall.Kill(pid, syscall.SIGKILL)
	}
	return pid, err
}

func TestARestoreThatDiesAtOnceIsTriedOnceMore(t *testing.T) {
	runtime := runtimeInfo(t, host.runtimes[0]) // None of this depends on it.
	if !savesMemory(runtime) {
		return
	}
	b := start(t, runtime)
	b.startMemo(t, "kept", 0)
	b.pause(t)

	var crashed atomic.Bool
	var ways []sandbox.Runtime
	original := host.config.Runtimes
	for _, way := range original {
		if open := way.Open; way.Name == runtime.Runtime {
			way.Open = func(ctx context.Context, host driver.Host) (driver.Driver, error) {
				opened, err := open(ctx, host)
				return crashing{opened, &crashed}, err
			}
		}
		ways = append(ways, way)
	}
	restartHost(t, func() { host.config.Runtimes = ways })
	t.Cleanup(func() { restartHost(t, func() { host.config.Runtimes = original }) })
	b.resume(t)
	require.True(t, crashed.Load())
	require.Equal(t, "kept", b.memo(t, ""))
}
