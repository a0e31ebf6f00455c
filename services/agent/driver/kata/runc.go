package kata

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	containerd "github.com/containerd/containerd/v2/client"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/fsfreeze"
)

// RuncRuntime is the name of the driver that NewRuncForTests returns.
const RuncRuntime = "containerd-runc"

// NewRuncForTests returns the driver with runc in Kata's place, so that its work with containerd can be tested where
// there is no Kata. It isolates nothing: its guests are privileged on the host's own kernel.
func NewRuncForTests(ctx context.Context, host driver.Host, containerdSocket string) (*Driver, error) {
	if !testing.Testing() {
		return nil, errors.New("runc is for tests alone")
	}
	return newDriver(ctx, host, newDaemon(containerdSocket, host.DataDir), runc{})
}

type runc struct{}

func (runc) describe(info *driver.Info) { info.Runtime, info.Isolation = RuncRuntime, "none" }
func (runc) sharesKernel() bool         { return true }
func (runc) forget(string) error        { return nil }

func (runc) prepare(driver.Machine) (containerd.NewContainerOpts, error) {
	return containerd.WithRuntime("io.containerd.runc.v2", nil), checkCgroups()
}

// thawFromHost keeps a guest from being killed with its root frozen, which the host's kernel could then never free.
func thawFromHost(pid int) {
	if root, err := os.Open(fmt.Sprintf("/proc/%d/root", pid)); err == nil {
		_ = fsfreeze.Thaw(root)
		_ = root.Close()
	}
}
