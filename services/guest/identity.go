package guest

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
)

const (
	hostsPath     = "/etc/hosts"
	hostsMark     = "# set by glovebox"
	maxHostsBytes = 8 << 20
)

// assumeIdentity names the machine. The files are a courtesy to programs, so a full or read-only disk is no failure.
func assumeIdentity(id string) error {
	if err := unix.Sethostname([]byte(id)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	machineID := sha256.Sum256([]byte(id))
	err := errors.Join(
		os.MkdirAll("/etc", 0o755),
		overwrite("/etc/hostname", id+"\n"),
		overwrite("/etc/machine-id", hex.EncodeToString(machineID[:16])+"\n"),
		overwrite("/etc/resolv.conf", "nameserver "+guestlink.HostIP+"\n"),
		updateHosts(id),
	)
	if err != nil {
		slog.Warn("could not write the sandbox's identity to /etc", "error", err)
	}
	return nil
}

func updateHosts(name string) error {
	var existing []byte
	if info, err := os.Stat(hostsPath); err == nil && info.Mode().IsRegular() {
		if info.Size() > maxHostsBytes {
			return errors.New(hostsPath + " is too large to edit")
		}
		if existing, err = os.ReadFile(hostsPath); err != nil {
			return err
		}
	}
	return overwrite(hostsPath, hostsWithName(string(existing), name))
}

// hostsWithName replaces the marked lines of a hosts file and keeps all others.
func hostsWithName(existing, name string) string {
	var hosts strings.Builder
	for line := range strings.Lines(existing) {
		if line = strings.TrimSuffix(line, "\n"); !strings.HasSuffix(line, hostsMark) {
			hosts.WriteString(line + "\n")
		}
	}
	for _, entry := range []string{"127.0.0.1\tlocalhost", "::1\tlocalhost ip6-localhost ip6-loopback", "127.0.1.1\t" + name} {
		hosts.WriteString(entry + " " + hostsMark + "\n")
	}
	return hosts.String()
}

// overwrite writes in place, which needs no free block and works on a bind mount. Images often have a dangling link
// at these paths, so anything but a regular file is replaced.
func overwrite(path, content string) error {
	const flags = os.O_WRONLY | os.O_CREATE | unix.O_NOFOLLOW | unix.O_NONBLOCK
	file, err := os.OpenFile(path, flags, 0o644)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENXIO) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		file, err = os.OpenFile(path, flags, 0o644)
	}
	if err != nil {
		return err
	}
	if _, err = file.WriteString(content); err == nil {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Close())
}
