package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/gvisor"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/driver/qemu"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// RuntimeNames lists the runtimes that an agent knows.
var RuntimeNames = []string{kata.Runtime, qemu.Runtime, gvisor.Runtime}

// Runtimes returns the ways to run the named runtimes, the stronger isolation first.
func Runtimes(names []string, allowEmulation bool, kataConfig kata.Config) ([]sandbox.Runtime, error) {
	var runtimes []sandbox.Runtime
	for _, name := range names {
		switch name {
		case gvisor.Runtime:
			runtimes = append(runtimes, runtimeOf(name, driver.UserspaceKernel, gvisor.New))
		case kata.Runtime:
			runtimes = append(runtimes, runtimeOf(name, driver.MicroVM, func(ctx context.Context, host driver.Host) (*kata.Driver, error) {
				return kata.New(ctx, host, kataConfig)
			}))
		case qemu.Runtime:
			runtimes = append(runtimes, runtimeOf(name, driver.MicroVM, qemu.NewKVM))
			if allowEmulation {
				runtimes = append(runtimes, runtimeOf(name, driver.Emulated, qemu.NewEmulated))
			}
		default:
			return nil, fmt.Errorf("there is no runtime %q; choose from %v", name, RuntimeNames)
		}
	}
	return runtimes, nil
}

func runtimeOf[D driver.Driver](name, isolation string, open func(context.Context, driver.Host) (D, error)) sandbox.Runtime {
	return sandbox.Runtime{Name: name, Isolation: isolation, Open: func(ctx context.Context, host driver.Host) (driver.Driver, error) {
		return open(ctx, host)
	}}
}

// Diagnose boots every runtime in a scratch folder, and tells how each fared. Of config it takes the settings
// that say where the runtimes are and how long they may take.
func Diagnose(ctx context.Context, config Config) (_ []sandbox.Proof, err error) {
	// Not the usual temporary folder, which is often in memory.
	scratch, err := os.MkdirTemp("/var/tmp", "glovebox-doctor-")
	if err != nil {
		return nil, err
	}
	dataDir, volume := filepath.Join(scratch, "host"), filepath.Join(scratch, "host.xfs")
	defer func() {
		if released := reflinkfs.Release(dataDir, volume); released != nil {
			err = errors.Join(err, released)
		} else {
			err = errors.Join(err, os.RemoveAll(scratch))
		}
	}()
	if err := reflinkfs.Ensure(ctx, dataDir, volume); err != nil {
		return nil, fmt.Errorf("make a filesystem with reflinks, which needs the package xfsprogs and loop devices: %w", err)
	}
	config.DataDir, config.Runtimes, config.AllowEmulation, config.MaxProcesses = dataDir, RuntimeNames, true, 64
	manager, err := openManager(ctx, config, "glovebox-doctor-"+ids.New(), egress.Config{}, nil)
	if err != nil {
		return nil, err
	}
	return manager.Proofs(), manager.Close()
}
