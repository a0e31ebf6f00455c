package kata

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/glovebox/glovebox/services/internal/durable"
)

const (
	udevDir  = "/run/udev"
	udevFile = "rules.d/10-glovebox-kata.rules"
	udevRule = `SUBSYSTEM=="block", KERNEL=="loop*", ATTR{loop/backing_file}=="*/` + diskFile + `*", ` +
		`ENV{UDEV_DISABLE_PERSISTENT_STORAGE_RULES_FLAG}="1", ENV{SYSTEMD_READY}="0", ENV{UDISKS_IGNORE}="1"` + "\n"
)

// hideFromUdev keeps udev, if the host has it, from reading the disks of machines. It would otherwise give their
// loop devices names in /dev/disk/by-label and by-uuid that a tenant chose, and offer them to LVM, md and btrfs.
func hideFromUdev(ctx context.Context, udevDir string) error {
	if _, err := os.Stat(udevDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	path := filepath.Join(udevDir, udevFile)
	if present, _ := os.ReadFile(path); string(present) == udevRule {
		return nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), durable.ReplaceFile(path, []byte(udevRule)), os.Chmod(path, 0o644)); err != nil {
		return lack{"udev cannot be kept from the sandboxes' disks", err}
	}
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	_ = exec.CommandContext(ctx, "udevadm", "control", "--reload").Run() // Otherwise udev notices within 3 s.
	return nil
}
