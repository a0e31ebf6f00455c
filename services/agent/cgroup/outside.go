package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// systemd and container runtimes stop a service by killing its cgroup. This file keeps sandboxes out of the agent's.

// findOthers lists the hierarchies of a v1 host that limit nothing here. Any of them may be the one by which the
// agent's processes are tracked.
func (p *Parent) findOthers() error {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	for _, mount := range mounts {
		root := mount.Mountpoint
		used := slices.ContainsFunc(append([]string{accounting}, controllers...), func(controller string) bool {
			return strings.HasPrefix(p.Dirs[controller], root+"/")
		})
		if used || filepath.Dir(root) != mountRoot || !exists(root, "cgroup.procs") {
			continue
		}
		if mount.FSType == "cgroup2" {
			p.otherV2 = root
		} else {
			p.othersV1 = append(p.othersV1, root)
		}
	}
	return err
}

// BelowOwn reports whether whatever kills this process's cgroup would kill the sandboxes too.
func (p *Parent) BelowOwn() bool {
	for _, dir := range p.Dirs {
		// A hierarchy's true root, which nobody kills, is the only cgroup that has the first file or lacks the second.
		for ; exists(dir, "cgroup.procs") && !exists(dir, "release_agent") && (!p.Unified || exists(dir, "cgroup.type")); dir = filepath.Dir(dir) {
			members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs")) // It may be gone.
			if slices.Contains(strings.Fields(string(members)), strconv.Itoa(os.Getpid())) {
				return true
			}
		}
	}
	return false
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
