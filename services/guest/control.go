package guest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/boot"
	"github.com/glovebox/glovebox/services/guest/etc"
	"github.com/glovebox/glovebox/services/guest/process"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/guest/volumes"
	"github.com/glovebox/glovebox/services/internal/fsfreeze"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// The watchdog counts ticks instead of waiting once, because a restore can move the monotonic clock by days.
const (
	watchdogTick  = 10 * time.Second
	watchdogTicks = 30
)

// control implements ControlService.
type control struct {
	machine   *boot.Machine
	settings  *settings.Store
	processes *process.Service
	volumes   *volumes.Mounts

	mu           sync.Mutex
	stopWatchdog context.CancelFunc // Set while quiesced.
	frozenRoot   *os.File
	trust        etc.Trust
}

func (*control) Ping(context.Context, *guestv1.PingRequest) (*guestv1.PingResponse, error) {
	return &guestv1.PingResponse{}, nil
}

func (c *control) Configure(_ context.Context, request *guestv1.ConfigureRequest) (*guestv1.ConfigureResponse, error) {
	if request.GetSandboxId() == "" || len(request.GetEntropy()) == 0 || request.GetNow() == nil {
		return nil, problem.New(problem.InvalidRequest, "configuring a sandbox takes its id, entropy and the time")
	}
	c.mu.Lock()
	defer c.mu.Unlock()

	// First, since what follows may write to it.
	if err := c.thawRoot(); err != nil {
		return nil, err
	}
	if err := c.machine.Refresh(request.GetEntropy(), request.GetNow().AsTime()); err != nil {
		return nil, err
	}
	// Nothing will serve the others, so whatever touched one would wait for ever.
	c.volumes.Keep(request.GetMounts())
	previous := c.settings.Load()
	next := &settings.Settings{
		SandboxID:  request.GetSandboxId(),
		Generation: request.GetGeneration(),
		Since:      previous.Since,
		Env:        request.GetEnv(),
		User:       request.GetUser(),
		Workdir:    request.GetWorkdir(),
		Size: settings.Size{
			VCPUs:        int(request.GetVcpus()),
			MemoryBytes:  request.GetMemoryBytes(),
			MaxProcesses: int(request.GetMaxProcesses()),
		},
	}
	if next.SandboxID != previous.SandboxID || next.Generation != previous.Generation {
		next.Since = settings.Now()
	}
	if err := c.personalise(previous, next, request.GetTrustedCa()); err != nil {
		return nil, err
	}
	if next.Workdir != previous.Workdir {
		if err := next.MakeWorkdir(); err != nil {
			slog.Warn("could not make the working directory", "error", err)
		}
	}
	if next.Size != previous.Size {
		if err := c.processes.Limit(next.Size); err != nil {
			return nil, fmt.Errorf("apply limits: %w", err)
		}
	}
	if err := c.adopt(next, request.GetFilesystem()); err != nil {
		return nil, problem.New(problem.InvalidRequest, "%v", err)
	}
	response := c.mount(next, request.GetMounts())
	return response, c.thaw()
}

// personalise names the machine and installs its authority. The files are a courtesy to programs, so a full disk is no
// failure.
func (c *control) personalise(previous, next *settings.Settings, authority string) error {
	renamed := next.SandboxID != previous.SandboxID
	if renamed {
		if err := unix.Sethostname([]byte(next.SandboxID)); err != nil {
			return fmt.Errorf("set the host name: %w", err)
		}
	}
	var err error
	if renamed || !c.trust.Holds(authority) {
		err = previous.Filesystem.Writing("/", func() (err error) {
			if renamed {
				err = etc.Root("").Name(next.SandboxID)
			}
			return errors.Join(err, c.trust.Install(authority))
		})
	}
	if next.TrustEnv = c.trust.Env(); err != nil {
		slog.Warn("could not write the sandbox's files in /etc", "error", err)
	}
	return nil
}

func (c *control) Quiesce(_ context.Context, request *guestv1.QuiesceRequest) (*guestv1.QuiesceResponse, error) {
	if err := c.freeze(); err != nil {
		return nil, fmt.Errorf("freeze processes: %w", err)
	}
	if request.GetSync() {
		unix.Sync()
	}
	if request.GetFreezeRoot() {
		if err := c.freezeRoot(); err != nil {
			return nil, fmt.Errorf("freeze the root filesystem: %w", err)
		}
	}
	return &guestv1.QuiesceResponse{}, nil
}

func (c *control) freezeRoot() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopWatchdog == nil {
		return errors.New("the quiesce has ended, so nothing would thaw it")
	}
	if c.frozenRoot == nil {
		if c.frozenRoot, err = os.Open("/"); err != nil {
			return err
		}
	}
	return fsfreeze.Freeze(c.frozenRoot)
}

// thawRoot needs c.mu.
func (c *control) thawRoot() error {
	if c.frozenRoot == nil {
		return nil
	}
	if err := fsfreeze.Thaw(c.frozenRoot); err != nil {
		return fmt.Errorf("thaw the root filesystem: %w", err)
	}
	_ = c.frozenRoot.Close()
	c.frozenRoot = nil
	return nil
}

func (c *control) freeze() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.processes.Freeze(); err != nil {
		return err
	}
	if c.stopWatchdog != nil {
		c.stopWatchdog()
	}
	ctx, stop := context.WithCancel(context.Background())
	c.stopWatchdog = stop
	go c.watchdog(ctx)
	return nil
}

// thaw needs c.mu.
func (c *control) thaw() error {
	if c.stopWatchdog == nil {
		return nil
	}
	if err := c.processes.Thaw(); err != nil {
		return fmt.Errorf("thaw processes: %w", err)
	}
	c.stopWatchdog()
	c.stopWatchdog = nil
	return nil
}

// watchdog ends a Quiesce whose agent died before it could.
func (c *control) watchdog(ctx context.Context) {
	for range watchdogTicks {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchdogTick):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil {
		slog.Warn("thawing because no Configure followed a Quiesce", "error", errors.Join(c.thawRoot(), c.thaw()))
	}
}
