package changes

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// ExtendedAttributes returns those attributes of a file that belong to it, and not to the kernel that holds it.
func ExtendedAttributes(name string) (map[string]string, error) {
	list, err := readSized(func(into []byte) (int, error) { return unix.Llistxattr(name, into) })
	if errors.Is(err, unix.EOPNOTSUPP) || err == nil && list == "" {
		return nil, nil
	}
	attributes := map[string]string{}
	for key := range strings.SplitSeq(list, "\x00") {
		if err == nil && (strings.HasPrefix(key, "user.") || strings.HasPrefix(key, "system.posix_acl_") || key == "security.capability") {
			attributes[key], err = readSized(func(into []byte) (int, error) { return unix.Lgetxattr(name, key, into) })
		}
	}
	return attributes, err
}

// readSized makes a call that answers an empty buffer with the size that it needs.
func readSized(read func(into []byte) (int, error)) (string, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buffer := make([]byte, size)
	size, err = read(buffer)
	return string(buffer[:max(size, 0)]), err
}
