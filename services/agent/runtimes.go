package agent

import (
	"context"
	"fmt"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/gvisor"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/driver/qemu"
	"github.com/glovebox/glovebox/services/agent/sandbox"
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
