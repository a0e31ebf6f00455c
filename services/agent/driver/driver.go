// Package driver is the contract between the agent and a runtime.
//
// The agent owns a machine's folder, cgroup and link. A driver keeps all its files in the folder and all its
// processes in the cgroup, and holds nothing in memory. So the agent ends a machine, even one that is half started,
// by killing the cgroup and removing the folder, and a restarted agent can take over any machine. A
// runtime that cannot keep to that has a Releaser.
//
// The agent makes one call at a time for a machine. Package conformance tests every driver.
package driver

import (
	"context"
	"errors"
	"os"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/network"
)

// The kinds of isolation.
const (
	MicroVM         = "microvm"
	Emulated        = "emulated"
	UserspaceKernel = "userspace-kernel"
)

// The capabilities that the API shows.
const (
	DiskSnapshot   = "disk_snapshot"
	MemorySnapshot = "memory_snapshot"
	// SharedMemory means that machines started from one image share its pages until they write them.
	SharedMemory = "shared_memory"
)

// Host is what the agent lends to every driver.
type Host struct {
	// DataDir is this agent's alone, and holds the machines' folders.
	DataDir string
	// RuntimeDir holds the programs that come with Glovebox.
	RuntimeDir string
	Builds     cache.Builds
	Templates  *cache.Templates
}

// GuestProgram is the guest daemon's name in RuntimeDir.
const GuestProgram = "glovebox-guest"

// GuestNetworkFile is where in its folder a driver may pin the far end of a machine's link. The agent unpins it.
const GuestNetworkFile = "network"

// ErrNotInstalled means that a host does without a runtime which does not come with Glovebox. That is no fault.
var ErrNotInstalled = errors.New("not installed")

// ErrFalseStart marks a Start that failed before anything of the tenant's ran, in a way that need not recur. The agent
// tries once more, on a new machine.
var ErrFalseStart = errors.New("the runtime failed to set up the machine")

// Info describes a driver.
type Info struct {
	Runtime      string
	Isolation    string
	Capabilities []string
	MinMemoryMiB int64
	Link         network.Kind
	// Build is the pinned build with which new machines boot.
	Build string
	// Platform must be the same where memory is saved and where it is restored.
	Platform string
}

// Machine is one run of a sandbox, from a boot or restore to the end of its processes.
type Machine struct {
	image.Shape
	SandboxID string
	Dir       string
	// Build is the pinned build that runs it.
	Build  string
	Cgroup cgroup.Group
	Link   *network.Link
	// PID is the process whose end is the machine's end. It is what Start returned.
	PID int
}

// SaveOptions say what an image must be able to do.
type SaveOptions struct {
	// Memory asks for an image from which the processes go on.
	Memory bool
	// Disk asks for an image that can also start from its disk alone.
	Disk bool
}

// Saved tells of a save.
type Saved struct {
	// Replace advises the agent to end the machine and start it again from the image, on the same link, instead of
	// calling Continue. The guest and its connections do not notice, and it then shares the image's memory.
	Replace bool
}

// Driver runs the machines of one runtime.
type Driver interface {
	Info() Info

	// Overhead returns what a machine needs on the host beyond its guest's memory, and its most host tasks.
	Overhead(shape image.Shape, guestProcesses int) (memoryBytes int64, tasks int)

	// Start launches a machine in its empty folder and returns without waiting for the guest. It boots the template
	// if from is nil, boots from's disk if from has no memory, and otherwise restores from. The runtime's messages go
	// to log. The machine must not need from's folder afterwards.
	Start(ctx context.Context, machine Machine, from *image.Image, log *os.File) (pid int, err error)

	// Save writes the machine into the empty folder dir. It calls stopping just before the machine stops. Whether
	// it succeeds or not the machine may be left stopped, and is otherwise unharmed.
	Save(ctx context.Context, machine Machine, dir string, options SaveOptions, stopping func() error) (Saved, error)

	// Continue lets a machine run after Save, or after an agent died at any point of Save. It does nothing to a
	// machine that runs.
	Continue(ctx context.Context, machine Machine) error
}

// Releaser is a Driver whose runtime keeps state outside a machine's folder and cgroup.
type Releaser interface {
	// Release ends a machine and frees that state, before the agent removes its cgroup and folder. Only Dir and Cgroup
	// are set, and the machine may be half started, an earlier agent's, or gone. What Release cannot reach soon it
	// leaves to Sweep.
	Release(ctx context.Context, machine Machine) error
	// Sweep frees the state of machines whose folders are gone. The agent calls it at its start and now and then,
	// alongside other calls.
	Sweep(ctx context.Context) error
}

// LinkHolder is a Driver whose machines keep their links alive, so that these outlive the agent's mounts.
type LinkHolder interface {
	// HeldLink returns the link of a machine that an earlier agent started. Only Cgroup and PID are set.
	HeldLink(machine Machine) (*network.Link, error)
}

// Checker is a Driver whose machines can get stuck while their process lives.
type Checker interface {
	// Check gets a stuck machine going if it can. It returns the reason if the machine will never run again.
	Check(ctx context.Context, machine Machine) string
}
