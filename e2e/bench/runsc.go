package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/glovebox/glovebox/e2e/harness"
)

// bareRunsc is the baseline: runsc with its default settings and its own sample spec, on the base template's files.
type bareRunsc struct {
	program string
	dir     string
}

// idleRun numbers the container that stays, after those that run true.
const idleRun = crowd

// bareRunsc works in a folder beside the stack's.
func (b *bench) bareRunsc() (*bareRunsc, error) {
	if b.bare != nil {
		return b.bare, nil
	}
	program, err := harness.Bin("runsc")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(filepath.Dir(b.stack.Dir), "glovebox-bench-")
	if err != nil {
		return nil, err
	}
	r := &bareRunsc{program: program, dir: dir}
	b.bare = r
	root := filepath.Join(dir, "rootfs")
	if err := os.Mkdir(root, 0o755); err != nil {
		return nil, err
	}
	if err := r.finish(exec.Command("tar", "-xf", filepath.Join(filepath.Dir(program), "base", "rootfs.tar"), "-C", root)); err != nil {
		return nil, err
	}
	err = r.bundle(idleRun, "sleep", "infinity")
	for run := range crowd {
		err = errors.Join(err, r.bundle(run, "true"))
	}
	// Otherwise the unpacked files would be written back during the samples.
	return r, errors.Join(err, r.finish(exec.Command("sync", "--file-system", root)))
}

// name is that of a container, of its bundle, and of the cgroup which runsc makes and removes.
func (r *bareRunsc) name(run int) string { return fmt.Sprintf("%s-%03d", filepath.Base(r.dir), run) }

func (r *bareRunsc) bundle(run int, argv ...string) error {
	dir := filepath.Join(r.dir, r.name(run))
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := r.runsc(append([]string{"spec", "--bundle", dir, "--"}, argv...)...); err != nil {
		return err
	}
	path := filepath.Join(dir, "config.json")
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var spec harness.Object
	if err := json.Unmarshal(encoded, &spec); err != nil {
		return err
	}
	spec["root"] = harness.Object{"path": filepath.Join(r.dir, "rootfs")}
	// A relative path keeps the cgroup below the current one, like those of the stack.
	spec["linux"].(harness.Object)["cgroupsPath"] = r.name(run)
	if encoded, err = json.Marshal(spec); err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

func (r *bareRunsc) runTrue(run int) error {
	return r.runsc("run", "--bundle", filepath.Join(r.dir, r.name(run)), r.name(run))
}

func (r *bareRunsc) startIdle() error {
	return r.runsc("run", "--detach", "--bundle", filepath.Join(r.dir, r.name(idleRun)), r.name(idleRun))
}

func (r *bareRunsc) execTrue() error { return r.runsc("exec", r.name(idleRun), "true") }

func (r *bareRunsc) stopIdle() error { return r.runsc("delete", "--force", r.name(idleRun)) }

func (r *bareRunsc) runsc(arguments ...string) error {
	return r.finish(exec.Command(r.program, append([]string{"--root", filepath.Join(r.dir, "state")}, arguments...)...))
}

// finish runs a command with its output in a file, since a detached sandbox would hold a pipe open.
func (r *bareRunsc) finish(command *exec.Cmd) error {
	log, err := os.CreateTemp(r.dir, "log")
	if err != nil {
		return err
	}
	defer log.Close()
	command.Stdin, command.Stdout, command.Stderr = log, log, log // runsc would take over the host's /dev/null.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}     // Ctrl-C must not stop runsc half way.
	if err := command.Run(); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s: %w: %s", strings.Join(command.Args, " "), err, output)
	}
	return nil
}

func (r *bareRunsc) close() (problems error) {
	if r == nil {
		return nil
	}
	// runsc keeps a network namespace mounted in its state folder.
	state, _ := filepath.Glob(filepath.Join(r.dir, "state", "*"))
	for _, path := range state {
		var err error
		for err == nil { // Runs that begin at once each mount it.
			err = syscall.Unmount(path, syscall.MNT_DETACH)
		}
		if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, fs.ErrNotExist) {
			problems = errors.Join(problems, err)
		}
	}
	return errors.Join(problems, os.RemoveAll(r.dir))
}
