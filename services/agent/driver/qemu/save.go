package qemu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

const (
	maxDevicesBytes = 16 << 20
	// A page stays private after it is saved, so every later save writes it again. Past this much, moving the
	// machine onto the new image is the cheaper way.
	replaceAboveBytes = 48 << 20
)

// Save implements driver.Driver. The machine is left stopped.
func (*Driver) Save(ctx context.Context, machine driver.Machine, dir string, options driver.SaveOptions, stopping func() error) (driver.Saved, error) {
	monitor, err := dialMonitor(ctx, machine.Dir)
	if err != nil {
		return driver.Saved{}, err
	}
	defer monitor.close()

	// A clone first flushes its source, so as much of that as can be is done while the machine still runs.
	disk := filepath.Join(machine.Dir, diskFile)
	if options.Memory {
		err = reflinkfs.Clone(filepath.Join(machine.Dir, memoryFile), filepath.Join(dir, memoryFile))
	}
	if err := errors.Join(err, durable.Sync(disk)); err != nil {
		return driver.Saved{}, err
	}
	if err := stopping(); err != nil {
		return driver.Saved{}, err
	}
	if err := monitor.call("stop", nil, nil); err != nil {
		return driver.Saved{}, err
	}
	cloned := make(chan error, 1)
	go func() { cloned <- reflinkfs.Clone(disk, filepath.Join(dir, diskFile)) }()
	var written int64
	if options.Memory {
		if err = saveDevices(monitor, machine, dir); err == nil {
			written, err = writePrivatePages(ctx, machine.PID, filepath.Join(machine.Dir, memoryFile), filepath.Join(dir, memoryFile))
		}
	}
	return driver.Saved{Replace: written > replaceAboveBytes}, errors.Join(err, <-cloned)
}

// saveDevices saves all but the memory. Despite its name, the command has nothing to do with Xen.
func saveDevices(monitor *monitor, machine driver.Machine, dir string) error {
	if err := monitor.call("xen-save-devices-state", map[string]any{"filename": jailedDevices, "live": false}, nil); err != nil {
		return err
	}
	// QEMU can still write its own file, so the image gets a copy.
	file, err := os.Open(filepath.Join(machine.Dir, devicesFile))
	if err != nil {
		return err
	}
	defer file.Close()
	state, err := io.ReadAll(io.LimitReader(file, maxDevicesBytes))
	if err != nil {
		return err
	}
	if len(state) == 0 || len(state) == maxDevicesBytes {
		return fmt.Errorf("QEMU saved %d bytes of device state", len(state))
	}
	return os.WriteFile(filepath.Join(dir, devicesFile), state, 0o600)
}
