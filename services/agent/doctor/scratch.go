package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// maxProcesses is low, so that little is needed to reach it.
const maxProcesses = 32

// scratchHost is an agent's manager that lasts for one run of the doctor. Its cgroup has the name of its folder.
type scratchHost struct {
	*sandbox.Manager
	dir string
}

func (h *scratchHost) dataDir() string     { return filepath.Join(h.dir, "host") }
func (h *scratchHost) volumeFile() string  { return filepath.Join(h.dir, "host.xfs") }
func (h *scratchHost) objectStore() string { return filepath.Join(h.dir, "objects") }

func openScratchHost(ctx context.Context, config Config, proxy egress.Config) (_ *scratchHost, err error) {
	runtimes, err := agent.Runtimes(config.Runtimes, true, config.Kata)
	if err != nil {
		return nil, err
	}
	runtimeDir, runtimeErr := filepath.Abs(config.RuntimeDir)
	dir, dirErr := filepath.Abs(filepath.Join(config.ScratchDir, "glovebox-doctor-"+ids.New()))
	if err := errors.Join(runtimeErr, dirErr); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make a folder in --scratch-dir: %w", err)
	}
	h := &scratchHost{dir: dir}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.removeFolder())
		}
	}()
	if err := reflinkfs.Ensure(ctx, h.dataDir(), h.volumeFile()); err != nil {
		if errors.Is(err, exec.ErrNotFound) {
			err = fmt.Errorf("%w; install the packages xfsprogs and mount", err)
		}
		return nil, fmt.Errorf("make a filesystem with reflinks on a loop device: %w", err)
	}
	h.Manager, err = sandbox.Open(ctx, sandbox.Config{
		DataDir:        h.dataDir(),
		ObjectStore:    h.objectStore(),
		RuntimeDir:     runtimeDir,
		CgroupParent:   filepath.Base(dir),
		Runtimes:       runtimes,
		KVMBootTimeout: cmp.Or(config.KVMBootTimeout, agent.DefaultKVMBootTimeout),
		MaxProcesses:   maxProcesses,
		Egress:         proxy,
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (h *scratchHost) deleteSandboxes() (err error) {
	for id := range h.Sandboxes() {
		_, failure := h.Delete(context.Background(), &agentv1.DeleteRequest{SandboxId: id})
		err = errors.Join(err, failure)
	}
	return err
}

func (h *scratchHost) close() error {
	err := h.deleteSandboxes()
	cache.AwaitAbandoned() // The saving of a boot has a machine of its own.
	return errors.Join(err, h.Close(), h.removeFolder())
}

func (h *scratchHost) removeFolder() error {
	cache.AwaitAbandoned()
	if err := reflinkfs.Release(h.dataDir(), h.volumeFile()); err != nil {
		return err
	}
	return os.RemoveAll(h.dir)
}
