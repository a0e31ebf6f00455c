package harness

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// TraceKind is a kind of thing that a stack holds on the host.
type TraceKind string

// The kinds of trace. A network namespace is held by a mount, a process or an open file.
const (
	Process    TraceKind = "process"
	Cgroup     TraceKind = "cgroup"
	Mount      TraceKind = "mount"
	LoopDevice TraceKind = "loop device"
	File       TraceKind = "file"
	OpenFile   TraceKind = "open file"
)

// Trace is something that a stack holds on the host.
type Trace struct {
	Kind TraceKind
	// Name is a path, or for a process its name and the reason to count it.
	Name string
	PID  int
}

// Residue lists the stack's processes, cgroups, mounts and loop devices.
func (s *Stack) Residue() []Trace {
	return slices.Concat(s.processes(), s.cgroups(), s.mounts(), s.loopDevices())
}

// AwaitNoResidue waits for a stopped stack to hold nothing. The kernel frees a loop device only some time after its unmount.
func (s *Stack) AwaitNoResidue() error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(pollInterval) {
		if left := s.Residue(); len(left) == 0 {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the stopped stack left these behind: %v", left)
		}
	}
}

// Traces lists what the host holds for one sandbox or snapshot.
func (s *Stack) Traces(id string) []Trace {
	traces := slices.Concat(s.processes(), s.cgroups(), s.mounts(), s.files(), s.agentFiles())
	machine := s.MachineOf(id)
	return slices.DeleteFunc(traces, func(trace Trace) bool {
		return !strings.Contains(trace.Name, id) && !strings.Contains(trace.Name, machine)
	})
}

// hostID is part of the name of the cgroup below which the stack's sandboxes run.
func (s *Stack) hostID() (string, bool) {
	var secrets struct {
		HostID string `json:"host_id"`
	}
	encoded, err := os.ReadFile(filepath.Join(s.Dir, "secrets.json"))
	found := err == nil && json.Unmarshal(encoded, &secrets) == nil && secrets.HostID != ""
	return secrets.HostID, found
}

// processes finds sandboxes by their cgroup, and the services and databases by their working folder.
func (s *Stack) processes() (traces []Trace) {
	hostID, known := s.hostID()
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		cwd, err := os.Readlink(dir + "/cwd")
		if err != nil {
			continue // It has ended.
		}
		name := strings.TrimSpace(contents(dir + "/comm"))
		groups := strings.Fields(contents(dir + "/cgroup"))
		if at := slices.IndexFunc(groups, func(group string) bool { return known && strings.Contains(group, hostID) }); at >= 0 {
			traces = append(traces, Trace{Process, name + " in " + groups[at], pid})
		} else if s.holds(cwd) {
			traces = append(traces, Trace{Process, name + " at " + cwd, pid})
		}
	}
	return traces
}

func (s *Stack) cgroups() (traces []Trace) {
	hostID, known := s.hostID()
	if !known {
		return nil
	}
	for _, path := range walk("/sys/fs/cgroup", true) {
		if strings.Contains(path, hostID) {
			traces = append(traces, Trace{Kind: Cgroup, Name: path})
		}
	}
	return traces
}

func (s *Stack) mounts() (traces []Trace) {
	unescape := strings.NewReplacer(`\040`, " ", `\134`, `\`)
	for line := range strings.Lines(contents("/proc/self/mountinfo")) {
		if path := unescape.Replace(strings.Fields(line)[4]); s.holds(path) {
			traces = append(traces, Trace{Kind: Mount, Name: path})
		}
	}
	return traces
}

func (s *Stack) loopDevices() (traces []Trace) {
	files, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, file := range files {
		if s.holds(strings.TrimSpace(contents(file))) {
			traces = append(traces, Trace{Kind: LoopDevice, Name: filepath.Dir(filepath.Dir(file))})
		}
	}
	return traces
}

func (s *Stack) files() (traces []Trace) {
	for _, path := range slices.Concat(walk(filepath.Join(s.Dir, "host"), false), walk(filepath.Join(s.Dir, "objects"), false)) {
		traces = append(traces, Trace{Kind: File, Name: path})
	}
	return traces
}

// agentFiles lists what the agent has open.
func (s *Stack) agentFiles() (traces []Trace) {
	pid, _ := s.PID(Agent)
	for _, target := range links(fmt.Sprintf("/proc/%d/fd/*", pid)) {
		traces = append(traces, Trace{Kind: OpenFile, Name: target})
	}
	return traces
}

func (s *Stack) holds(path string) bool { return strings.HasPrefix(path+"/", s.root+"/") }

// sweep removes the residue by force. Errors are passed over, since each round tries again.
func (s *Stack) sweep() error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(pollInterval) {
		residue := s.Residue()
		if len(residue) == 0 {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("could not remove %v", residue)
		}
		for _, trace := range slices.Backward(residue) {
			switch trace.Kind {
			case Process:
				// Only a sandbox outlives `gloveboxd dev`. Anything else is on its way out, or somebody's shell.
				if !strings.Contains(trace.Name, " at ") {
					_ = syscall.Kill(trace.PID, syscall.SIGKILL)
				}
			case Cgroup:
				_ = syscall.Rmdir(trace.Name)
			case Mount:
				_ = syscall.Unmount(trace.Name, syscall.MNT_DETACH)
			}
		}
	}
}

// contents is empty for a file that has vanished.
func contents(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// links returns the targets of the links that match, passing over what vanishes meanwhile.
func links(pattern string) (targets []string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

// walk passes over what vanishes meanwhile.
func walk(root string, onlyDirs bool) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || !onlyDirs) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
