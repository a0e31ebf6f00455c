// Package fsfreeze holds a filesystem still, so that a copy of its disk is whole and needs no recovery.
package fsfreeze

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// FIFREEZE and FITHAW, which package unix lacks.
const (
	freezeRequest = 0xc0045877
	thawRequest   = 0xc0045878
)

// Freeze writes out the filesystem that holds file, and blocks every write to it until Thaw. It may be repeated.
func Freeze(file *os.File) error {
	if err := unix.IoctlSetInt(int(file.Fd()), freezeRequest, 0); !errors.Is(err, unix.EBUSY) {
		return err
	}
	return nil
}

// Thaw undoes Freeze. It does nothing to a filesystem that is not frozen.
func Thaw(file *os.File) error {
	if err := unix.IoctlSetInt(int(file.Fd()), thawRequest, 0); !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}
