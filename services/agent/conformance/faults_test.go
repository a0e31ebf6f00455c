package conformance

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// stumbling is a driver that asks for every saved machine to be replaced, and then fails that one start.
type stumbling struct {
	driver.Driver
	saved atomic.Bool
	// forgetful fails every start from saved memory.
	forgetful atomic.Bool
}

func (d *stumbling) Save(ctx context.Context, machine driver.Machine, dir string, options driver.SaveOptions, stopping func() error) (driver.Saved, error) {
	_, err := d.Driver.Save(ctx, machine, dir, options, stopping)
	d.saved.Store(true)
	return driver.Saved{Replace: true}, err
}

func (d *stumbling) Start(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	if d.saved.Swap(false) || d.forgetful.Load() && from != nil && from.HasMemory() {
		return 0, errors.New("stumbled")
	}
	return d.Driver.Start(ctx, machine, from, log)
}

// wrapDriver puts what wrap returns in the place of a runtime's driver, until the test ends.
func wrapDriver(t *testing.T, runtime driver.Info, wrap func(driver.Driver) driver.Driver) {
	t.Helper()
	original := host.config.Runtimes
	var ways []sandbox.Runtime
	for _, way := range original {
		if open := way.Open; way.Name == runtime.Runtime {
			way.Open = func(ctx context.Context, host driver.Host) (driver.Driver, error) {
				opened, err := open(ctx, host)
				return wrap(opened), err
			}
		}
		ways = append(ways, way)
	}
	restartHost(t, func() { host.config.Runtimes = ways })
	t.Cleanup(func() { restartHost(t, func() { host.config.Runtimes = original }) })
}

func TestAnImageOutlivesAFailedMoveOntoIt(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if !savesMemory(runtime) {
			return // Only a machine whose memory was saved is moved.
		}
		b := start(t, runtime)
		require.NoError(t, b.write(t.Context(), "file", "before"))
		var faulty *stumbling
		wrapDriver(t, runtime, func(d driver.Driver) driver.Driver {
			if d == nil || d.Info().Isolation != runtime.Isolation {
				return d
			}
			faulty = &stumbling{Driver: d}
			return faulty
		})
		response, err := b.transactions.Transact(t.Context(), &agentv1.TransactRequest{Exec: execRequest("echo during >file; false")})
		require.NoError(t, err)
		require.True(t, response.GetRolledBack())
		require.Equal(t, "before", b.run(t, "cat file; echo unflushed >late"))

		faulty.forgetful.Store(true)
		_, err = b.transactions.Transact(t.Context(), &agentv1.TransactRequest{Exec: execRequest("false")})
		requireProblem(t, problem.RuntimeFailed, err)
		hasDisk := slices.Contains(runtime.Capabilities, driver.SharedMemory)
		require.Equal(t, hasDisk, strings.Contains(err.Error(), `"memory": false`), err)
		faulty.forgetful.Store(false)
		status, err := b.tryResume(t, hasDisk)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		require.Equal(t, "unflushed", b.run(t, "cat late"))
	})
}
