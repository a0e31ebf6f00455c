package qemu

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// A build is all that QEMU sees of the filesystem: itself, its libraries and firmware, and the guest's kernel.
const (
	program       = "qemu-system-x86_64"
	libraryDir    = "/lib"
	firmwareDir   = "/firmware"
	kernelFile    = "vmlinux"
	initramfsFile = "initramfs"
)

func pinBuild(ctx context.Context, host driver.Host) (string, error) {
	installed, err := exec.LookPath(program)
	if err != nil {
		return "", errors.New(program + " is missing; install the package qemu-system-x86")
	}
	if _, err := exec.LookPath("mkfs.ext4"); err != nil {
		return "", errors.New("mkfs.ext4 is missing; install the package e2fsprogs")
	}
	files := map[string]string{
		program:                 installed,
		kernelFile:              filepath.Join(host.RuntimeDir, "vm", "vmlinux"),
		initramfsFile + "/init": filepath.Join(host.RuntimeDir, driver.GuestProgram),
	}
	modules, err := os.ReadDir(filepath.Join(host.RuntimeDir, "vm", "modules"))
	if err != nil {
		return "", fmt.Errorf("%w; `make build` fetches the guest kernel", err)
	}
	for _, module := range modules {
		files[filepath.Join(initramfsFile, guestlink.ModuleDir, module.Name())] = filepath.Join(host.RuntimeDir, "vm", "modules", module.Name())
	}
	if err := errors.Join(addLibraries(ctx, files, installed), addFirmware(ctx, files, installed)); err != nil {
		return "", err
	}
	return host.Builds.Pin(ctx, Runtime, files, func(dir string) error {
		return errors.Join(os.Mkdir(filepath.Join(dir, "dev"), 0o755), packInitramfs(filepath.Join(dir, initramfsFile)))
	})
}

func addLibraries(ctx context.Context, files map[string]string, installed string) error {
	listing, err := exec.CommandContext(ctx, "ldd", installed).Output()
	if err != nil {
		return fmt.Errorf("list QEMU's libraries: %w", err)
	}
	for line := range strings.Lines(string(listing)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 4 && fields[1] == "=>":
			files[filepath.Join(libraryDir, fields[0])] = fields[2]
		case len(fields) == 2 && filepath.IsAbs(fields[0]):
			files[fields[0]] = fields[0] // The loader, which must keep its path.
		}
	}
	// Some versions keep the emulator in a module.
	emulators, err := filepath.Glob(filepath.Join(filepath.Dir(installed), "../lib*/*/qemu/accel-tcg-x86_64.so"))
	for _, emulator := range emulators {
		files[filepath.Join(libraryDir, filepath.Base(emulator))] = emulator
	}
	return err
}

func addFirmware(ctx context.Context, files map[string]string, installed string) error {
	listing, err := exec.CommandContext(ctx, installed, "-L", "help").Output()
	if err != nil {
		return fmt.Errorf("list QEMU's firmware folders: %w", err)
	}
	for _, name := range []string{"bios-microvm.bin", "pvh.bin", "kvmvapic.bin"} {
		target := filepath.Join(firmwareDir, name)
		for dir := range strings.Lines(string(listing)) {
			path := filepath.Join(strings.TrimSpace(dir), name)
			if _, err := os.Stat(path); err == nil && files[target] == "" {
				files[target] = path
			}
		}
		if files[target] == "" {
			return fmt.Errorf("QEMU's firmware %s is missing; install the packages qemu-system-data and seabios", name)
		}
	}
	return nil
}

// packInitramfs replaces the folder at path with a cpio archive of it, in the "newc" form that Linux reads.
func packInitramfs(path string) error {
	tree := path + ".tree"
	if err := os.Rename(path, tree); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := bufio.NewWriter(file) // It keeps its first error for Flush.
	inode := 0
	add := func(name string, mode, major, minor int, contents []byte) {
		inode++
		header := fmt.Sprintf("070701%08X%08X%016X%08X%08X%08X%016X%08X%08X%08X%08X%s\x00",
			inode, mode, 0, 1, 0, len(contents), 0, major, minor, len(name)+1, 0, name)
		for _, part := range [][]byte{[]byte(header), contents} {
			_, _ = archive.Write(part)
			_, _ = archive.Write(make([]byte, -len(part)&3))
		}
	}
	add("dev", unix.S_IFDIR|0o755, 0, 0, nil)
	add("dev/console", unix.S_IFCHR|0o600, 5, 1, nil)
	err = fs.WalkDir(os.DirFS(tree), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			add(name, unix.S_IFDIR|0o755, 0, 0, nil)
			return err
		}
		contents, err := os.ReadFile(filepath.Join(tree, name))
		add(name, unix.S_IFREG|0o755, 0, 0, contents)
		return err
	})
	add("TRAILER!!!", 0, 0, 0, nil)
	return errors.Join(err, archive.Flush(), file.Close(), os.RemoveAll(tree))
}
