package kata

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/mount"
	"github.com/containerd/containerd/v2/pkg/cio"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/errdefs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	// dirLabel names the folder of a container's machine.
	dirLabel = "glovebox.machine"
	// daemonTimeout bounds each wait for a containerd that may be stuck.
	daemonTimeout = 20 * time.Second
	// startTimeout is beyond all that a shim waits for by itself, so that its own error comes first.
	startTimeout = 5 * time.Minute
	retryPause   = 20 * time.Millisecond
)

// daemon is one agent's part of a containerd.
type daemon struct {
	socket    string
	namespace string
}

func newDaemon(socket, dataDir string) daemon {
	return daemon{socket: socket, namespace: fmt.Sprintf("glovebox-%.8x", sha256.Sum256([]byte(dataDir)))}
}

func (d daemon) findSocket() error {
	if _, err := os.Stat(d.socket); err != nil {
		return d.unreachable(err)
	}
	return nil
}

func (d daemon) unreachable(err error) error {
	return lack{"containerd does not answer", fmt.Errorf("%w; start it, or name its socket with --containerd", err)}
}

// connect makes a connection for one job. Unlike the client's own dialer, it does not wait for a dead containerd.
func (d daemon) connect(ctx context.Context) (*containerd.Client, error) {
	inNamespace := func(ctx context.Context) context.Context { return namespaces.WithNamespace(ctx, d.namespace) }
	conn, err := grpc.NewClient("passthrough:///containerd",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", d.socket)
		}),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
			return call(inNamespace(ctx), method, request, reply, conn, options...)
		}),
	)
	if err != nil {
		return nil, err
	}
	client, err := containerd.NewWithConn(conn, containerd.WithDefaultNamespace(d.namespace))
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
		defer cancel()
		_, err = client.Version(ctx)
	}
	if err != nil {
		return nil, errors.Join(d.unreachable(err), conn.Close())
	}
	return client, nil
}

// containerOf returns the name of a machine's container, or "" if it got none.
func containerOf(machineDir string) (string, error) {
	name, err := os.ReadFile(filepath.Join(machineDir, containerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if len(name) > 0 && !ids.Valid(strings.Replace(string(name), "-", "", 1)) {
		return "", err // A crash of the host garbled it, and Sweep finds the container.
	}
	return string(name), err
}

// run starts the machine's container on the root device, and returns the process that holds the guest.
func (d *Driver) run(ctx context.Context, client *containerd.Client, machine driver.Machine, runtime containerd.NewContainerOpts, root string) (int, error) {
	// Each run has its own name, so that a late clean-up of one cannot touch the next.
	name := fmt.Sprintf("%.20s-%.8s", machine.SandboxID, ids.New())
	if err := os.WriteFile(filepath.Join(machine.Dir, containerFile), []byte(name), 0o600); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("containerd or the shim did not answer within %s", startTimeout))
	defer cancel()
	// A shim goes on starting when its caller gives up, so it is killed instead, and its end is awaited.
	calls, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	killerDone := make(chan struct{})
	stopKiller := context.AfterFunc(ctx, func() {
		defer close(killerDone)
		defer time.AfterFunc(daemonTimeout, hangUp).Stop()
		for ; calls.Err() == nil; time.Sleep(retryPause) {
			_ = d.kill(calls, machine, name) // Release tries again, and reports.
		}
	})
	defer func() {
		if hangUp(); !stopKiller() {
			<-killerDone
		}
	}()

	container, err := client.NewContainer(calls, name, runtime, containerd.WithSpec(d.spec(machine)),
		containerd.WithContainerLabels(map[string]string{dirLabel: machine.Dir}))
	if err != nil {
		return 0, fmt.Errorf("make a container: %w", err)
	}
	task, err := container.NewTask(calls, cio.NullIO, containerd.WithRootFS([]mount.Mount{{Type: "ext4", Source: root}}))
	if err == nil {
		err = task.Start(calls)
	}
	if err != nil {
		// Neither shim says in a form that could be relied on whether its virtual machine broke, or never could work.
		return 0, fmt.Errorf("start the container %s: %w", name, errors.Join(cmp.Or(context.Cause(ctx), driver.ErrFalseStart), err))
	}
	// Otherwise no limit would hold it, and nothing would end it.
	if pid := int(task.Pid()); machine.Cgroup.Contains(pid) {
		return pid, nil
	}
	return 0, fmt.Errorf("process %d of the container %s has ended, or is outside the sandbox's cgroup", task.Pid(), name)
}

// Check implements driver.Checker. A virtual machine can outlive its shim, and the guest daemon inside it. It does
// not need containerd, whose silence therefore says nothing.
func (d *Driver) Check(ctx context.Context, machine driver.Machine) string {
	name, err := containerOf(machine.Dir)
	if err != nil || name == "" {
		return ""
	}
	client, err := d.daemon.connect(ctx)
	if err != nil {
		return ""
	}
	defer client.Close()
	container, err := client.LoadContainer(ctx, name)
	if err != nil {
		return ""
	}
	task, err := container.Task(ctx, nil)
	if errdefs.IsNotFound(err) {
		return "its shim has ended"
	} else if err != nil {
		return ""
	}
	if status, err := task.Status(ctx); err == nil && status.Status == containerd.Stopped {
		return "its first process has ended"
	}
	return ""
}

// Release implements driver.Releaser. It kills the machine, since an orderly stop would need containerd and the
// guest's good will.
func (d *Driver) Release(ctx context.Context, machine driver.Machine) error {
	name, err := containerOf(machine.Dir)
	if err != nil {
		return err
	}
	if name != "" {
		if err := d.kill(ctx, machine, name); err != nil {
			return err
		}
		if err := d.remove(ctx, name); err != nil {
			slog.WarnContext(ctx, "containerd keeps the record of an ended machine until it can be swept", "container", name, "error", err)
		}
	}
	return detachLoops(filepath.Join(machine.Dir, diskFile))
}

// kill removes the shim's state first. containerd runs the clean-up of a shim that dies, and from that state Kata's
// would make the cgroup again and wait for the dead guest.
func (d *Driver) kill(ctx context.Context, machine driver.Machine, name string) error {
	_ = d.shim.forget(name) // The shim may still be writing.
	if err := machine.Cgroup.Kill(ctx); err != nil {
		return err
	}
	return d.shim.forget(name)
}

// remove deletes a container and its task. It tries again while containerd is itself clearing up after the shim.
func (d *Driver) remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	client, err := d.daemon.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if err = deleteContainer(ctx, client, name); err == nil {
			break
		} else if ctx.Err() != nil || errdefs.IsUnavailable(err) {
			return err
		}
		time.Sleep(retryPause)
	}
	// This fails while the namespace has other containers, and the next container makes it again.
	_ = client.NamespaceService().Delete(ctx, d.daemon.namespace)
	// A shim that is killed leaves its socket, whose name is a convention of containerd's. runtime-rs writes capitals.
	hash := sha256.Sum256([]byte(filepath.Join(d.daemon.socket, d.daemon.namespace, name)))
	_, _ = os.Remove(fmt.Sprintf("/run/containerd/s/%x", hash)), os.Remove(fmt.Sprintf("/run/containerd/s/%X", hash))
	return errors.Join(d.daemon.removeBundle(name), d.shim.forget(name))
}

// removeBundle removes the folders that containerd keeps until its next start when a dead shim's own clean-up
// fails, as Kata's does after kill. They are found only if containerd's socket is in its state folder, as is usual.
func (d daemon) removeBundle(name string) error {
	bundle := filepath.Join(filepath.Dir(d.socket), "io.containerd.runtime.v2.task", d.namespace, name)
	// This fails if anything is still mounted there, which must then not be emptied.
	if err := os.Remove(filepath.Join(bundle, "rootfs")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if work, err := os.Readlink(filepath.Join(bundle, "work")); err == nil && filepath.Base(work) == name {
		if err := os.RemoveAll(work); err != nil {
			return err
		}
	}
	return os.RemoveAll(bundle)
}

func deleteContainer(ctx context.Context, client *containerd.Client, name string) error {
	container, err := client.LoadContainer(ctx, name)
	if errdefs.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	task, err := container.Task(ctx, nil)
	if err == nil {
		_, err = task.Delete(ctx, containerd.WithProcessKill)
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	return container.Delete(ctx)
}

// Sweep implements driver.Releaser. It removes the containers that no machine's folder names.
func (d *Driver) Sweep(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	client, err := d.daemon.connect(listing)
	if err != nil {
		return err
	}
	defer client.Close()
	containers, err := client.ContainerService().List(namespaces.WithNamespace(listing, d.daemon.namespace))
	for _, container := range containers {
		if name, readErr := containerOf(container.Labels[dirLabel]); readErr != nil {
			err = errors.Join(err, readErr)
		} else if name != container.ID {
			err = errors.Join(err, d.remove(ctx, container.ID))
		}
	}
	return err
}
