package fleet

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// onlyHierarchy is the name of that of a host with cgroup v2 alone.
	onlyHierarchy = "."
)

// cgroup has a folder for each hierarchy, by the name under which that is mounted.
type cgroup map[string]string

// ownCgroup returns this process's, or on v2 the nearest above that can pass on controllers.
func ownCgroup() cgroup {
	own := cgroup{}
	for line := range strings.Lines(contents("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		name, path := strings.TrimPrefix(fields[1], "name="), fields[2]
		if name == "" && exists(cgroupRoot, "cgroup.procs") {
			dir := filepath.Join(cgroupRoot, path)
			for dir != cgroupRoot && !delegates(dir) {
				dir = filepath.Dir(dir)
			}
			return cgroup{onlyHierarchy: dir}
		} else if name == "" {
			name = "unified"
		}
		// A container sees its own cgroup as the root. A new cpuset has no processors.
		for _, dir := range []string{filepath.Join(cgroupRoot, name), filepath.Join(cgroupRoot, name, path)} {
			if name != "cpuset" && exists(dir, "cgroup.procs") {
				own[name] = dir
			}
		}
	}
	return own
}

func delegates(dir string) bool {
	enabled := strings.Fields(contents(filepath.Join(dir, "cgroup.subtree_control")))
	return slices.Contains(enabled, "cpu") && slices.Contains(enabled, "memory") && slices.Contains(enabled, "pids")
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func (c cgroup) child(name string) cgroup {
	child := cgroup{}
	for hierarchy, dir := range c {
		child[hierarchy] = filepath.Join(dir, name)
	}
	return child
}

func (c cgroup) dirs() []string { return slices.Sorted(maps.Values(c)) }

func (c cgroup) create() error {
	for hierarchy, dir := range c {
		if above := filepath.Dir(dir); hierarchy == onlyHierarchy && !delegates(above) {
			if err := os.WriteFile(filepath.Join(above, "cgroup.subtree_control"), []byte("+cpu +memory +pids"), 0); err != nil {
				return err
			}
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// weighAs gives the cgroup the share of so many processes.
func (c cgroup) weighAs(processes int) error {
	for _, dir := range c {
		for file, each := range map[string]int{"cpu.shares": 1024, "cpu.weight": 100} {
			if exists(dir, file) {
				return os.WriteFile(filepath.Join(dir, file), []byte(strconv.Itoa(processes*each)), 0)
			}
		}
	}
	return nil
}

// processes lists those that are in the cgroup, or below it, in any hierarchy.
func (c cgroup) processes() (pids []int) {
	for _, dir := range c {
		_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Name() == "cgroup.procs" {
				for field := range strings.FieldsSeq(contents(path)) {
					if pid, _ := strconv.Atoi(field); pid > 0 {
						pids = append(pids, pid)
					}
				}
			}
			return nil // Cgroups come and go.
		})
	}
	return pids
}

// asRoot returns commands that leave a machine, which has a /run of its own, no cgroups but this one and those below.
func (c cgroup) asRoot() string {
	script := "mkdir /run/cgroup\n"
	if c[onlyHierarchy] == "" {
		script += "mount -t tmpfs tmpfs /run/cgroup\n"
	}
	for hierarchy, dir := range c {
		script += fmt.Sprintf("mkdir -p /run/cgroup/%[1]s; mount --bind %[2]s /run/cgroup/%[1]s\n", hierarchy, quote(dir))
	}
	return script + "umount -l " + cgroupRoot + "; mount --move /run/cgroup " + cgroupRoot + "\n"
}
