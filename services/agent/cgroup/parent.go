// Package cgroup limits and ends the host processes of a sandbox, on cgroup v1 and v2.
package cgroup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
)

const mountRoot = "/sys/fs/cgroup"

var controllers = []string{"cpu", "memory", "pids"}

// accounting counts processor time on v1, where it may have a hierarchy of its own. Sandboxes run without it too.
const accounting = "cpuacct"

// Parent is the cgroup below which every sandbox of a host has its own.
type Parent struct {
	Unified bool `json:"unified"`
	// Dirs has each controller's folder. On v2 they are all the same.
	Dirs map[string]string `json:"dirs"`

	// In the other hierarchies of a v1 host, sandboxes go to these roots.
	othersV1 []string
	otherV2  string
}

// OpenParent makes or finds the parent. An absolute path starts at the root of the hierarchy, and any other below
// the current cgroup. The result is kept in memoFile and wins for as long as it exists, since a restarted agent may
// be in another cgroup than the one that started its sandboxes.
//
// Only with an absolute path do sandboxes leave the agent's cgroup in every hierarchy.
func OpenParent(path, memoFile string) (*Parent, error) {
	parent, err := recallOrCreate(path, memoFile)
	if err == nil && filepath.IsAbs(path) && !parent.Unified {
		err = parent.findOthers()
	}
	return parent, err
}

const memoVersion = 1

type memo struct {
	Version int `json:"version"`
	Parent
}

func recallOrCreate(path, memoFile string) (*Parent, error) {
	var kept memo
	encoded, _ := os.ReadFile(memoFile) // There may be none.
	if err := versioned.Decode(encoded, memoVersion, &kept); versioned.IsNewer(err) {
		return nil, fmt.Errorf("read %s: %w", memoFile, err)
	} else if _, gone := os.Stat(kept.Dirs["memory"]); err == nil && gone == nil {
		return &kept.Parent, nil
	}
	var root unix.Statfs_t
	if err := unix.Statfs(mountRoot, &root); err != nil {
		return nil, fmt.Errorf("find the cgroups in %s: %w", mountRoot, err)
	}
	parent := Parent{Unified: root.Type == unix.CGROUP2_SUPER_MAGIC, Dirs: map[string]string{}}
	create := parent.createV1
	if parent.Unified {
		create = parent.createV2
	}
	if err := create(path); err != nil {
		return nil, fmt.Errorf("make the cgroup %s: %w", path, err)
	}
	encoded, err := json.Marshal(memo{memoVersion, parent})
	if err != nil {
		return nil, err
	}
	return &parent, durable.ReplaceFile(memoFile, encoded)
}

func (p *Parent) createV1(path string) error {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup"))
	if err != nil {
		return err
	}
	slices.Reverse(mounts) // In a container, the host's hierarchies may be mounted over its own.
	for _, controller := range append([]string{accounting}, controllers...) {
		at := slices.IndexFunc(mounts, func(mount *mountinfo.Info) bool {
			return filepath.Dir(mount.Mountpoint) == mountRoot && slices.Contains(strings.Split(mount.VFSOptions, ","), controller)
		})
		if at < 0 && controller == accounting {
			continue
		} else if at < 0 {
			return fmt.Errorf("the %s controller is not mounted", controller)
		}
		base := mounts[at].Mountpoint
		if !filepath.IsAbs(path) {
			own, err := cgroupOf("self", controller)
			if err != nil {
				return err
			}
			base = filepath.Join(base, strings.TrimPrefix(own, mounts[at].Root))
		}
		p.Dirs[controller] = filepath.Join(base, path)
		if err := os.MkdirAll(p.Dirs[controller], 0o755); err != nil {
			return err
		}
	}
	return nil
}

func (p *Parent) createV2(path string) error {
	dir := mountRoot
	if !filepath.IsAbs(path) {
		own, err := cgroupOf("self", "")
		if err != nil {
			return err
		}
		// A cgroup that holds processes cannot pass on controllers, so the nearest ancestor that does takes its place.
		for dir = filepath.Join(mountRoot, own); dir != mountRoot && !delegates(dir); {
			dir = filepath.Dir(dir)
		}
	}
	for part := range strings.SplitSeq(strings.Trim(filepath.Clean(path), "/"), "/") {
		if err := delegate(dir); err != nil {
			return err
		}
		dir = filepath.Join(dir, part)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	for _, controller := range controllers {
		p.Dirs[controller] = dir
	}
	return delegate(dir)
}

func delegates(dir string) bool {
	enabled, err := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
	return err == nil && !slices.ContainsFunc(controllers, func(controller string) bool {
		return !slices.Contains(strings.Fields(string(enabled)), controller)
	})
}

func delegate(dir string) error {
	if delegates(dir) {
		return nil
	}
	return write(dir, "cgroup.subtree_control", "+"+strings.Join(controllers, " +"))
}

// cgroupOf returns the cgroup of a process, as /proc names it, for a v1 controller, or on v2 for "".
func cgroupOf(process, controller string) (string, error) {
	lines, err := os.ReadFile("/proc/" + process + "/cgroup")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(lines)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			return fields[2], nil
		}
	}
	return "", fmt.Errorf("process %s is in no %s cgroup", process, controller)
}

// Group returns the child of that name, which need not exist.
func (p *Parent) Group(name string) Group { return Group{parent: p, name: name} }

// Names lists the children.
func (p *Parent) Names() ([]string, error) {
	var names []string
	for _, dir := range p.Dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// RemoveIfEmpty removes the parent unless sandboxes still run below it.
func (p *Parent) RemoveIfEmpty() error {
	if names, err := p.Names(); err != nil || len(names) > 0 {
		return err
	}
	for _, dir := range p.Dirs {
		if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
