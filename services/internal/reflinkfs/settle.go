package reflinkfs

import (
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// XFS_IOC_FREE_EOFBLOCKS and its flag for a least size, which package unix lacks.
const (
	collectRequest = 0x8080583a
	onlyLargeFiles = 1 << 4
)

type collection struct {
	version, flags uint32
	_              [4]uint32
	leastBytes     uint64
	_              [12]uint64
}

// Settle waits until the room of deleted files counts as free, which XFS sees to in the background. On another
// filesystem, or without root, it does nothing.
func Settle(dir string) {
	file, err := os.Open(dir)
	if err != nil {
		return
	}
	defer file.Close()
	// The request also trims what is set aside for growing files, but none is this large.
	request := collection{version: 1, flags: onlyLargeFiles, leastBytes: math.MaxInt64}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, file.Fd(), collectRequest, uintptr(unsafe.Pointer(&request)))
}
