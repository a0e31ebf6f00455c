package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openTrap hands QEMU its memory image read-only.
//
// QEMU opens a memory file for writing even when it maps it privately. The file is shared with other sandboxes, so
// a QEMU that a guest had taken over could change their memory. The file is therefore not in the jail at all: a
// seccomp filter holds that open, the only one whose flags are exactly O_RDWR, and the agent answers it with a
// read-only descriptor.
type openTrap struct {
	listener int
	// added is the descriptor's number in QEMU, once it has one. An open that is made again gets the same.
	added *uintptr
}

// trapWritableOpens applies to the calling thread and the processes that it starts.
func trapWritableOpens() (*openTrap, error) {
	const numberOffset, thirdArgumentOffset = 0, 32
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: numberOffset},
		// The filter also turns down QEMU's requests for huge pages, which round each of its buffers up to 2 MiB.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MADVISE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: thirdArgumentOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.MADV_HUGEPAGE, Jf: 5},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_OPENAT, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: thirdArgumentOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.O_RDWR, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("give up new privileges: %w", err)
	}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|flags,
			uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
		return listener, errno
	}
	// This keeps a signal from withdrawing an open that is being answered. Linux has it from 5.19.
	listener, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		listener, errno = install(0)
	}
	if errno != 0 {
		return nil, fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return &openTrap{listener: int(listener)}, nil
}

// answer waits for the open and makes it return file.
func (t *openTrap) answer(ctx context.Context, file *os.File) error {
	for {
		events := []unix.PollFd{{Fd: int32(t.listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, 50); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case events[0].Revents&unix.POLLHUP != 0:
			return errors.New("QEMU ended as it started")
		case events[0].Revents&unix.POLLIN != 0:
			// A signal to QEMU can withdraw the request, which it then makes again.
			if err := t.reply(file); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
}

func (t *openTrap) reply(file *os.File) error {
	var request struct { // struct seccomp_notif
		id uint64
		_  [72]byte
	}
	if _, err := t.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&request)); err != nil {
		return err
	}
	if t.added == nil {
		addition := struct { // struct seccomp_notif_addfd
			id                        uint64
			_, source, _, targetFlags uint32
		}{id: request.id, source: uint32(file.Fd()), targetFlags: unix.O_CLOEXEC}
		added, err := t.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition))
		if err != nil {
			return err
		}
		t.added = &added
	}
	response := struct{ id, result, _ uint64 }{id: request.id, result: uint64(*t.added)} // struct seccomp_notif_resp
	_, err := t.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
	return err
}

func (t *openTrap) ioctl(request uintptr, argument unsafe.Pointer) (uintptr, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(t.listener), request, uintptr(argument))
		if errno == 0 {
			return result, nil
		} else if errno != unix.EINTR {
			return 0, fmt.Errorf("hand QEMU its memory: %w", errno)
		}
	}
}

// close makes every later such open fail.
func (t *openTrap) close() { _ = unix.Close(t.listener) }
