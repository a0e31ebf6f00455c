package process

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/cgroup"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// spawn starts the plan as the leader of a new session. It is born in its group, so no child of it can be elsewhere.
// The caller must be locked to its thread.
func (p *plan) spawn(group cgroup.Group, streams *stdio) (pid int, err error) {
	groupFD, err := group.Open()
	if err != nil {
		return 0, fmt.Errorf("open %s: %w", group, err)
	}
	defer unix.Close(groupFD)

	// The child inherits this thread's restrictions, and its affinity, which is what nproc counts.
	if err := p.policy.BindChildren(); err != nil {
		return 0, err
	}
	if p.vcpus > 0 && p.vcpus < runtime.NumCPU() {
		var cpus unix.CPUSet
		for cpu := range p.vcpus {
			cpus.Set(cpu)
		}
		_ = unix.SchedSetaffinity(0, &cpus) // The host enforces the CPU limit in any case.
	}
	return syscall.ForkExec(p.program, p.argv, &syscall.ProcAttr{
		Dir:   p.cwd,
		Env:   p.env,
		Files: []uintptr{uintptr(streams.child[0]), uintptr(streams.child[1]), uintptr(streams.child[2])},
		Sys: &syscall.SysProcAttr{
			Credential:  &syscall.Credential{Uid: p.who.UID, Gid: p.who.GID, Groups: p.who.Groups},
			Setsid:      true,
			Setctty:     streams.terminal != nil,
			UseCgroupFD: true,
			CgroupFD:    groupFD,
		},
	})
}

// explain turns a failure to start into a problem, if it is the caller's to fix.
func (p *plan) explain(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case unix.EAGAIN:
		return problem.New(problem.SandboxLimit, "the sandbox is at its limit on processes and threads; end some and try again")
	case unix.ENOMEM:
		return problem.New(problem.SandboxLimit, "the sandbox is out of memory; end some processes and try again")
	case unix.EMFILE, unix.ENFILE, unix.ENOSPC:
		return problem.New(problem.SandboxLimit, "the sandbox has too many files or terminals open; end some processes and try again")
	case unix.E2BIG:
		return problem.New(problem.InvalidRequest, "the arguments and environment are too long together; pass data in a file or on standard input")
	case unix.EACCES, unix.EPERM:
		return problem.New(problem.PermissionDenied, "user %q may not run %.200q in %q; check the permissions of both, or give another user",
			p.who.Name, p.program, p.cwd)
	case unix.ENOENT, unix.ENOTDIR:
		return problem.New(problem.InvalidRequest, "there is no program %.200q, or the interpreter that it names is missing", p.program)
	case unix.ENOEXEC:
		return problem.New(problem.InvalidRequest, "%.200q is not a program for this machine; a script needs a #! line", p.program)
	case unix.ELOOP, unix.ENAMETOOLONG, unix.ETXTBSY, unix.EISDIR, unix.ELIBBAD:
		return problem.New(problem.InvalidRequest, "cannot run %.200q: %v", p.program, errno)
	default:
		return fmt.Errorf("start %s: %w", p.program, err)
	}
}
