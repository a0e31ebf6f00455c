// Package cgroup keeps each command in a cgroup of its own, below one that limits and freezes them all.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	controllers = "+pids +memory"
	// spareTasks are kept from any one command, so that another can still start and end a fork bomb.
	spareTasks = 16
)

// Group is a cgroup's directory.
type Group string

// Tree is the parent of every command's group. The daemon itself stays outside it.
type Tree struct {
	root      Group
	made      atomic.Uint64
	tasksEach atomic.Int64
}

// NewTree makes the tree below the daemon's own cgroup, in the cgroup2 filesystem at mount.
func NewTree(mount string) (*Tree, error) {
	own, err := ownGroup(mount)
	if err != nil {
		return nil, err
	}
	err = own.write("cgroup.subtree_control", controllers)
	if errors.Is(err, unix.EBUSY) {
		// Only the true root may both hold processes and hand out controllers.
		if err = own.moveDaemonBelow(); err == nil {
			err = own.write("cgroup.subtree_control", controllers)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the pids and memory controllers are needed: %w", err)
	}
	root, err := own.makeChild("commands")
	if err != nil {
		return nil, err
	}
	// Where the kernel can, a command with a thousand busy processes then starves neither the daemon nor other commands.
	_ = own.write("cgroup.subtree_control", "+cpu")
	_ = root.write("cgroup.subtree_control", "+cpu")
	return &Tree{root: root}, root.write("cgroup.subtree_control", controllers)
}

func ownGroup(mount string) (Group, error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(memberships)) {
		if path, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified {
			return Group(filepath.Join(mount, path)), nil
		}
	}
	return Group(mount), nil
}

// Limit bounds all commands together. Zero lifts a bound.
func (t *Tree) Limit(tasks int, memoryBytes uint64) error {
	bound := func(value uint64) string {
		if value == 0 {
			return "max"
		}
		return strconv.FormatUint(value, 10)
	}
	t.tasksEach.Store(int64(tasks - min(spareTasks, tasks/4)))
	return errors.Join(t.root.write("pids.max", bound(uint64(tasks))), t.root.write("memory.max", bound(memoryBytes)))
}

// Freeze stops every command. A process that is still inside the kernel after patience runs out stops before it
// returns from there, so that is no failure.
func (t *Tree) Freeze(patience time.Duration) error {
	if err := t.root.write("cgroup.freeze", "1"); err != nil {
		return err
	}
	t.root.awaitEvent("frozen", 1, patience)
	return nil
}

// Thaw undoes Freeze.
func (t *Tree) Thaw() error { return t.root.write("cgroup.freeze", "0") }

// KillAll ends every command and all that commands left behind, and waits until they are gone.
func (t *Tree) KillAll(patience time.Duration) error {
	if err := t.root.Kill(); err != nil {
		return err
	}
	t.root.AwaitEmpty(patience)
	if t.root.counter("cgroup.events", "populated") != 0 {
		return errors.New("a process outlived its kill")
	}
	return nil
}

// NewGroup makes an empty group for a command.
func (t *Tree) NewGroup() (Group, error) {
	group, err := t.root.makeChild(strconv.FormatUint(t.made.Add(1), 10))
	if tasks := t.tasksEach.Load(); err == nil && tasks > 0 {
		if err = group.write("pids.max", strconv.FormatInt(tasks, 10)); err != nil {
			group.Remove()
		}
	}
	return group, err
}

// Open returns a descriptor that a new process can be cloned into.
func (g Group) Open() (int, error) {
	return unix.Open(string(g), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}

// Kill sends SIGKILL to every process in the group, even one that is forking. A removed group has none.
func (g Group) Kill() error {
	if err := g.write("cgroup.kill", "1"); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENODEV) {
		return err
	}
	return nil
}

// AwaitEmpty returns when the group has no process, or patience runs out.
func (g Group) AwaitEmpty(patience time.Duration) { g.awaitEvent("populated", 0, patience) }

// OOMKilled reports whether the kernel has killed a process of the group for memory.
func (g Group) OOMKilled() bool { return g.counter("memory.events", "oom_kill") > 0 }

// Processes lists the group's processes.
func (g Group) Processes() []int {
	var pids []int
	for field := range strings.FieldsSeq(g.read("cgroup.procs")) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Remove removes the group unless it is in use, and reports whether it is gone.
func (g Group) Remove() bool {
	err := unix.Rmdir(string(g))
	return err == nil || errors.Is(err, unix.ENOENT)
}

func (g Group) makeChild(name string) (Group, error) {
	child := filepath.Join(string(g), name)
	return Group(child), os.Mkdir(child, 0o755)
}

func (g Group) moveDaemonBelow() error {
	leaf, err := g.makeChild("daemon")
	if err != nil {
		return err
	}
	return leaf.write("cgroup.procs", strconv.Itoa(os.Getpid()))
}

func (g Group) awaitEvent(key string, wanted int, patience time.Duration) {
	deadline := time.Now().Add(patience)
	for pause := 200 * time.Microsecond; g.counter("cgroup.events", key) != wanted && time.Now().Before(deadline); {
		time.Sleep(pause)
		pause = min(2*pause, 20*time.Millisecond)
	}
}

// counter reads one line of a file of "key number" lines. What is missing counts as zero.
func (g Group) counter(file, key string) int {
	for line := range strings.Lines(g.read(file)) {
		if text, found := strings.CutPrefix(line, key+" "); found {
			value, _ := strconv.Atoi(strings.TrimSpace(text))
			return value
		}
	}
	return 0
}

// read returns nothing for a group that is gone.
func (g Group) read(file string) string {
	content, _ := os.ReadFile(filepath.Join(string(g), file))
	return string(content)
}

func (g Group) write(file, value string) error {
	path := filepath.Join(string(g), file)
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		_ = unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("write %q to %s: %w", value, path, err)
	}
	return nil
}
