package kata

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const loopControl = "/dev/loop-control"

// attachLoop makes a block device of a file. While a claimed device is open, this host's kernel cannot mount it.
func attachLoop(path string, claim bool) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	control, err := os.Open(loopControl)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	flags := os.O_RDWR
	if claim {
		flags |= unix.O_EXCL
	}
	for try := 0; ; try++ {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, fmt.Errorf("find a free loop device: %w", err)
		}
		device, err := os.OpenFile("/dev/loop"+strconv.Itoa(number), flags, 0)
		if err == nil {
			if err = unix.IoctlLoopConfigure(int(device.Fd()), &unix.LoopConfig{Fd: uint32(file.Fd())}); err == nil {
				return device, nil
			}
			_ = device.Close()
		}
		// Someone else took the device first, or is still letting go of it.
		if taken := errors.Is(err, unix.EBUSY) || errors.Is(err, unix.ENXIO); !taken || try == 500 {
			return nil, fmt.Errorf("attach a loop device: %w", err)
		}
		time.Sleep(retryPause)
	}
}

// detachWhenUnused has the kernel free the device at its last close.
func detachWhenUnused(device *os.File) error {
	if err := unix.IoctlSetInt(int(device.Fd()), unix.LOOP_CLR_FD, 0); err != nil && !errors.Is(err, unix.ENXIO) {
		return fmt.Errorf("detach %s: %w", device.Name(), err)
	}
	return nil
}

// detachLoops frees the devices that an unfinished start left on a file.
func detachLoops(path string) error {
	var file unix.Stat_t
	if err := unix.Stat(path, &file); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The kernel shows a path with its links resolved, so only the part from the sandbox's folder on is compared.
	ending := strings.TrimPrefix(path, filepath.Join(path, "../../..")) + "\n"
	entries, err := os.ReadDir("/sys/block")
	for _, entry := range entries {
		backing, _ := os.ReadFile(filepath.Join("/sys/block", entry.Name(), "loop/backing_file"))
		if !strings.HasSuffix(string(backing), ending) {
			continue
		}
		device, openErr := os.Open("/dev/" + entry.Name())
		if openErr != nil {
			continue // It is being freed.
		}
		if status, _ := unix.IoctlLoopGetStatus64(int(device.Fd())); status != nil && status.Device == file.Dev && status.Inode == file.Ino {
			err = errors.Join(err, detachWhenUnused(device))
		}
		err = errors.Join(err, device.Close())
	}
	return err
}
