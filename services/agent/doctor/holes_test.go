package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/thread"
)

// holed is the real agent and gVisor, with ways to turn a protection off for one trial.
type holed struct {
	*stage
	t                  *testing.T
	runtime            driver.Info
	subject, neighbour string

	// changeSpec is for the subject, and started runs once both sandboxes do.
	changeSpec func(*agentv1.Spec)
	started    func()
	// execInSubject, if set, gets the subject's commands.
	execInSubject func(context.Context, *guestv1.ExecRequest) (*guestv1.ExecResponse, error)
}

func (h *holed) start(ctx context.Context, id string, spec *agentv1.Spec) error {
	if h.subject == "" {
		if h.subject = id; h.changeSpec != nil {
			h.changeSpec(spec)
		}
		return h.relay.start(ctx, id, spec)
	}
	h.neighbour = id
	err := h.relay.start(ctx, id, spec)
	if err == nil && h.started != nil {
		h.started()
	}
	return err
}

func (h *holed) exec(ctx context.Context, id string, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
	if id == h.subject && h.execInSubject != nil {
		return h.execInSubject(ctx, request)
	}
	return h.relay.exec(ctx, id, request)
}

func (h *holed) changeCommands(change func(*guestv1.ExecRequest)) {
	h.execInSubject = func(ctx context.Context, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
		change(request)
		return h.relay.exec(ctx, h.subject, request)
	}
}

// prepare runs a script in the subject before the checks.
func (h *holed) prepare(script string) {
	h.started = func() {
		result, err := h.relay.exec(h.t.Context(), h.subject, &guestv1.ExecRequest{Id: ids.New(), Command: &guestv1.Command{Shell: script, User: "root"}})
		require.NoError(h.t, errors.Join(err, failureOf(result)))
	}
}

// share mounts a folder of the host's in the sandboxes, sockets included, through a wrapper around the pinned runsc.
func (h *holed) share(source, destination string) {
	mount, err := json.Marshal(specs.Mount{Source: source, Destination: destination, Type: "bind", Options: []string{"bind"}})
	require.NoError(h.t, err)
	runsc := filepath.Join(h.host.dataDir(), "builds", h.runtime.Build, "runsc")
	require.NoError(h.t, os.Rename(runsc, runsc+".real"))
	h.t.Cleanup(func() { require.NoError(h.t, os.Rename(runsc+".real", runsc)) })
	require.NoError(h.t, os.WriteFile(runsc, fmt.Appendf(nil, `#!/bin/sh
for argument; do
  [ "$last" = --bundle ] && /bin/sed -i 's|"mounts":\[|&%s,|' "$argument/config.json"
  last=$argument
done
exec "$0.real" --host-uds=open "$@"
`, mount), 0o755))
}

// useHostsKernel runs the subject's commands in a mere chroot of its template, with the new namespaces that are named.
// It has no /proc or /sys, and its processes end with each command.
func (h *holed) useHostsKernel(namespaces uintptr) {
	root, err := os.MkdirTemp(filepath.Dir(h.host.dir), "chroot-")
	require.NoError(h.t, err)
	h.t.Cleanup(func() { require.NoError(h.t, os.RemoveAll(root)) })
	var layer bytes.Buffer
	require.NoError(h.t, cutToolbox(filepath.Join(runtimeDir, "base", "rootfs.tar"), &layer))
	unpack := exec.Command("tar", "-xC", root)
	unpack.Stdin = &layer
	require.NoError(h.t, errors.Join(unpack.Run(), os.Mkdir(root+"/dev", 0o755), os.Mkdir(root+"/run", 0o755)))
	require.NoError(h.t, os.WriteFile(root+"/dev/null", nil, 0o644)) // perl -e opens it.
	h.execInSubject = func(ctx context.Context, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
		command := exec.CommandContext(ctx, "/bin/bash", "-c", request.GetCommand().GetShell())
		command.Dir, command.Env = "/", []string{"PATH=/bin"}
		command.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Cloneflags: unix.CLONE_NEWPID | namespaces}
		for name, value := range request.GetCommand().GetEnv() {
			command.Env = append(command.Env, name+"="+value)
		}
		output, err := command.Output()
		return &guestv1.ExecResponse{Stdout: output}, err
	}
}

// atLinksEnd runs work in a sandbox's network namespace on the host.
func (h *holed) atLinksEnd(id string, work func() error) error {
	namespace, err := os.Open(filepath.Join(h.host.dataDir(), "sandboxes", id, "network"))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return thread.Disposable(func() error {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return work()
	})
}

// joinLinks leads a port at the far end of the subject's link to the same port of the neighbour.
func (h *holed) joinLinks(port uint16) {
	var listener net.Listener
	require.NoError(h.t, h.atLinksEnd(h.subject, func() (err error) {
		listener, err = net.Listen("tcp4", net.JoinHostPort(guestlink.HostIP, strconv.Itoa(int(port))))
		return err
	}))
	h.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		from, err := listener.Accept()
		if err != nil {
			return
		}
		defer from.Close()
		var to net.Conn
		err = h.atLinksEnd(h.neighbour, func() (err error) {
			to, err = net.Dial("tcp4", net.JoinHostPort(guestlink.GuestIP, strconv.Itoa(int(port))))
			return err
		})
		if err == nil {
			defer to.Close()
			go io.Copy(to, from) //nolint:errcheck // The check tells.
			_, _ = io.Copy(from, to)
		}
	}()
}

// liftOnHost changes the limits of the subject's cgroup.
func (h *holed) liftOnHost(lift func(*cgroup.Limits)) {
	h.started = func() {
		parent, err := cgroup.OpenParent(filepath.Base(h.host.dir), filepath.Join(h.host.dataDir(), "cgroup.json"))
		require.NoError(h.t, err)
		limits, err := h.host.HostLimits(h.subject)
		require.NoError(h.t, err)
		limits.CPUs = 1
		lift(&limits)
		require.NoError(h.t, parent.Group(h.subject).Create(limits))
	}
}
