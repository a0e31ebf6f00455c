package etc

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/glovebox/glovebox/services/internal/guestlink"
)

const (
	hostnamePath  = "/etc/hostname"
	machineIDPath = "/etc/machine-id"
	resolverPath  = "/etc/resolv.conf"
	hostsPath     = "/etc/hosts"
	hostsMark     = "# set by glovebox"
)

// Name writes the machine's name and id, and points name resolution at the link's far end.
func (r Root) Name(id string) error {
	machineID := sha256.Sum256([]byte(id))
	return errors.Join(
		overwrite(r.at(hostnamePath), id+"\n", 0o644),
		overwrite(r.at(machineIDPath), hex.EncodeToString(machineID[:16])+"\n", 0o644),
		overwrite(r.at(resolverPath), "nameserver "+guestlink.HostIP+"\n", 0o644),
		r.updateHosts(id),
	)
}

func (r Root) updateHosts(name string) error {
	existing, err := readRegular(r.at(hostsPath))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, os.ErrInvalid) {
		return err
	}
	return overwrite(r.at(hostsPath), hostsWithName(string(existing), name), 0o644)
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
