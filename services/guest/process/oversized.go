package process

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets into struct seccomp_data. An argument's lower half comes first.
const (
	numberOffset    = 0
	argumentsOffset = 16
)

// refuseOversizedCalls makes a system call fail with ENOMEM if it would fill more than limit bytes at once.
// gVisor finishes such a call even after SIGKILL, so the memory guard could not save the sandbox from it. Programs
// expect the error, since Linux by default refuses a buffer that is larger than memory.
//
// The filter is inherited by every command. It is no security boundary: the host's limit is.
func refuseOversizedCalls(limit uint64) error {
	var program []unix.SockFilter
	for _, call := range []struct {
		number, lengthArgument uint32
		onlyIf                 []unix.SockFilter
	}{
		{number: unix.SYS_READ, lengthArgument: 2},
		{number: unix.SYS_PREAD64, lengthArgument: 2},
		{number: unix.SYS_GETRANDOM, lengthArgument: 1},
		{number: unix.SYS_MMAP, lengthArgument: 1, onlyIf: allowUnlessSet(3, unix.MAP_POPULATE|unix.MAP_ANONYMOUS)},
	} {
		check := append(call.onlyIf, refuseAbove(call.lengthArgument, limit)...)
		program = append(program, load(numberOffset), jump(unix.BPF_JEQ, call.number, 0, uint8(len(check))))
		program = append(program, check...)
	}
	program = append(program, verdict(unix.SECCOMP_RET_ALLOW))

	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return fmt.Errorf("install a system call filter: %w", errno)
	}
	return nil
}

func allowUnlessSet(argument, flags uint32) []unix.SockFilter {
	return []unix.SockFilter{
		load(argumentsOffset + 8*argument),
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: flags},
		jump(unix.BPF_JEQ, flags, 1, 0),
		verdict(unix.SECCOMP_RET_ALLOW),
	}
}

func refuseAbove(argument uint32, limit uint64) []unix.SockFilter {
	lower := argumentsOffset + 8*argument
	return []unix.SockFilter{
		load(lower + 4),
		jump(unix.BPF_JGT, uint32(limit>>32), 3, 0),
		jump(unix.BPF_JEQ, uint32(limit>>32), 0, 3),
		load(lower),
		jump(unix.BPF_JGT, uint32(limit), 0, 1),
		verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOMEM)),
		verdict(unix.SECCOMP_RET_ALLOW),
	}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
