package etc

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// authorityPath holds the authority alone. It is there even while there is none, since Node warns otherwise.
	authorityPath = "/run/glovebox-ca.crt"
	sudoersPath   = "/etc/sudoers.d/glovebox"
	// madeMark begins a bundle that the template lacked.
	madeMark = "# made by glovebox\n"
	// addedMark goes before the authority in a bundle, whose last line may be unfinished.
	addedMark = "\n# added by glovebox\n"
)

// bundles are where the families of images keep their roots: Debian and Alpine, Fedora, SUSE, Arch, and then the
// names that are mostly links to those.
var bundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/var/lib/ca-certificates/ca-bundle.pem",
	"/etc/ca-certificates/extracted/tls-ca-bundle.pem",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/cert.pem",
}

// anchors are what the same families make their bundles from. The first is written in every image, for a package of
// certificates that is installed later.
var anchors = []string{
	"/usr/local/share/ca-certificates/glovebox.crt",
	"/etc/pki/ca-trust/source/anchors/glovebox.crt",
	"/etc/pki/trust/anchors/glovebox.crt",
	"/etc/ca-certificates/trust-source/anchors/glovebox.crt",
}

// pythonBundles match the roots that Python's packages bring along.
var pythonBundles = []string{
	"/usr/local/lib/python3*/*-packages/certifi/cacert.pem",
	"/usr/local/lib/python3*/*-packages/pip/_vendor/certifi/cacert.pem",
	"/usr/lib/python3*/*-packages/certifi/cacert.pem",
	"/opt/*/lib/python3*/*-packages/certifi/cacert.pem",
}

// Trust makes a sandbox's tools trust one certificate authority beside the template's. Its zero value is ready.
type Trust struct {
	Root Root

	authority string
	// found are the image's distinct bundles, once env is set.
	found []string
	env   map[string]string
}

// Holds reports whether Install has nothing to do.
func (t *Trust) Holds(authority string) bool { return t.env != nil && t.authority == authority }

// Env returns the variables for the tools that ignore the system's bundle. The map is never changed afterwards.
func (t *Trust) Env() map[string]string { return t.env }

// Install replaces the authority, which is in PEM. With an empty one it still does all that a later call can be spared.
func (t *Trust) Install(authority string) error {
	if t.Holds(authority) {
		return nil
	}
	var err error
	if t.env == nil {
		err = t.prepare()
	}
	// The disk may be older than the daemon.
	previous, _ := readRegular(t.Root.at(anchors[0]))
	for _, bundle := range t.found {
		err = errors.Join(err, swapAuthority(t.Root.at(bundle), previous, []byte(authority)))
	}
	err = errors.Join(err, overwrite(t.Root.at(authorityPath), authority, 0o644))
	for i, anchor := range anchors {
		switch anchor = t.Root.at(anchor); {
		case authority == "":
			_ = unix.Unlink(anchor) // It is mostly not there.
		case i == 0 || unix.Access(path.Dir(anchor), unix.F_OK) == nil:
			err = errors.Join(err, overwrite(anchor, authority, 0o644))
		}
	}
	if err == nil {
		t.authority = authority
	}
	return err
}

func (t *Trust) prepare() (err error) {
	type inode struct{ device, number uint64 }
	var seen []inode
	for _, bundle := range bundles {
		var stat unix.Stat_t
		if unix.Stat(t.Root.at(bundle), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && !slices.Contains(seen, inode{stat.Dev, stat.Ino}) {
			seen, t.found = append(seen, inode{stat.Dev, stat.Ino}), append(t.found, bundle)
		}
	}
	if len(t.found) == 0 {
		t.found = bundles[:1]
		err = overwrite(t.Root.at(bundles[0]), madeMark+t.pythonRoots(), 0o644)
	}
	t.env = map[string]string{"SSL_CERT_FILE": t.found[0], "REQUESTS_CA_BUNDLE": t.found[0], "NODE_EXTRA_CA_CERTS": authorityPath}
	names := strings.Join(slices.Sorted(maps.Keys(t.env)), " ")
	return errors.Join(err, overwrite(t.Root.at(sudoersPath), `Defaults env_keep += "`+names+"\"\n", 0o440))
}

// pythonRoots keeps the variables from hiding the only roots that an image with no bundle may have.
func (t *Trust) pythonRoots() string {
	for _, pattern := range pythonBundles {
		if matches, _ := filepath.Glob(t.Root.at(pattern)); len(matches) > 0 { // The patterns are well formed.
			roots, _ := readRegular(matches[0])
			return string(roots)
		}
	}
	return ""
}

// swapAuthority reads the bundle only if there is an authority to take out, which a new sandbox does not have.
func swapAuthority(bundle string, previous, next []byte) error {
	// Under an overlay, it is the opening that copies the file.
	fd, err := unix.Open(bundle, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", bundle, err)
	}
	defer unix.Close(fd)
	if len(previous) > 0 {
		content, err := readRegular(bundle)
		if err != nil {
			return err
		}
		if kept := without(content, previous); len(kept) < len(content) {
			if bytes.Equal(previous, next) {
				return nil
			}
			if err := errors.Join(writeAt(fd, kept, 0), unix.Ftruncate(fd, int64(len(kept)))); err != nil {
				return fmt.Errorf("write %s: %w", bundle, err)
			}
		}
	}
	if len(next) == 0 {
		return nil
	}
	end, err := unix.Seek(fd, 0, unix.SEEK_END)
	if err == nil {
		if err = writeAt(fd, append([]byte(addedMark), next...), end); err != nil {
			_ = unix.Ftruncate(fd, end) // Half a certificate would spoil the whole bundle.
		}
	}
	if err != nil {
		return fmt.Errorf("add to %s: %w", bundle, err)
	}
	return nil
}

// without takes the authority's certificates out of a bundle, whether the daemon or a tool put them there.
func without(bundle, authority []byte) []byte {
	if len(authority) > 0 {
		bundle = bytes.ReplaceAll(bundle, append([]byte(addedMark), authority...), nil)
	}
	for block, rest := pem.Decode(authority); block != nil; block, rest = pem.Decode(rest) {
		bundle = bytes.ReplaceAll(bundle, pem.EncodeToMemory(block), nil)
	}
	return bundle
}

// IsBundle reports whether the file at an absolute path may hold the sandbox's authority among the template's.
func IsBundle(name string) bool { return slices.Contains(bundles, name) }

// WithoutCA returns what a template may keep of a bundle. That is nothing if the daemon made it.
func WithoutCA(bundle []byte) []byte {
	if bytes.HasPrefix(bundle, []byte(madeMark)) {
		return nil
	}
	authority, _ := os.ReadFile(authorityPath) // Without one there is nothing to take out.
	return without(bundle, authority)
}
