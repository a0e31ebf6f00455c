package files

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/changes"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxAttributeBytes bounds the extended attributes in one file's description. ext4 holds no more than half of that.
const maxAttributeBytes = 8 << 10

// readAttributes leaves out what cannot be read, since the rest of a description is still of use.
func readAttributes(name, prefix string) map[string]string {
	all, _ := changes.ExtendedAttributes(name)
	found, room := map[string]string{}, maxAttributeBytes
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if size := len(key) + len(all[key]); strings.HasPrefix(key, prefix) && size <= room {
			found[strings.ToValidUTF8(key, "\uFFFD")], room = strings.ToValidUTF8(all[key], "\uFFFD"), room-size
		}
	}
	return found
}

// extend sets extended attributes, each given as NAME=VALUE. It runs as root, so it keeps to those that are a user's.
func (d *draft) extend(attributes []string) error {
	for _, attribute := range attributes {
		name, value, _ := strings.Cut(attribute, "=")
		if !strings.HasPrefix(name, "user.") {
			return problem.New(problem.InvalidRequest, "the name of an extended attribute begins with user., unlike %.100q", name)
		}
		switch err := unix.Fsetxattr(int(d.file.Fd()), name, []byte(value), 0); {
		case errors.Is(err, unix.EOPNOTSUPP):
			return problem.New(problem.InvalidRequest, "the filesystem of %q keeps no extended attributes; leave them out, or write elsewhere", d.file.Name())
		case errors.Is(err, unix.ERANGE), errors.Is(err, unix.E2BIG):
			return problem.New(problem.InvalidRequest, "the extended attribute %.100q is too long", name)
		case err != nil:
			return err
		}
	}
	return nil
}
