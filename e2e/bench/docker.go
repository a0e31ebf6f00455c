package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/glovebox/glovebox/e2e/harness"
)

// dockerScript gives the engine empty folders in place of those that it writes on the host. It makes a bridge for its
// containers, as by default, but no firewall rules, which would only slow it.
const dockerScript = `
mkdir "$DIR/etc" "$DIR/work"
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /opt
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$DIR/etc,workdir=$DIR/work" /etc
echo {} >"$DIR/daemon.json"
dockerd --config-file "$DIR/daemon.json" --host "$DOCKER_HOST" --data-root "$DIR/data" --cgroup-parent "/${DIR##*/}" \
	--exec-opt native.cgroupdriver=cgroupfs --iptables=false --ip-masq=false --ip-forward=false &
wait`

// docker is a baseline: Docker Engine in network, mount and PID namespaces of its own, with the base template's files.
type docker struct {
	ctx    context.Context
	dir    string
	env    []string
	engine *exec.Cmd
}

func (b *bench) docker(rounds int) (_ []result, err error) {
	subject := b.starting("gvisor: start, no pool", onGvisor)
	dir, err := os.MkdirTemp(filepath.Dir(b.stack.Dir), "glovebox-bench-docker-")
	if err != nil {
		return nil, err
	}
	d := &docker{ctx: b.ctx, dir: dir}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.start(); err != nil {
		return []result{{subject: series{name: subject.name + ", against Docker"}, note: "Docker does not run here: " + err.Error()}}, nil //nolint:nilerr // The report says so.
	}
	taken, err := compare(rounds, ratioAtMost(0.5), subject, settling("docker run --rm", d.runTrue))
	return []result{taken}, err
}

func (d *docker) start() error {
	rootfs, err := harness.Bin("base/rootfs.tar")
	if err != nil {
		return err
	}
	unpacked := filepath.Join(rootfs, "../../../.cache/docker/usr") // By `make bench`.
	d.env = []string{
		fmt.Sprintf("PATH=%[1]s/bin:%[1]s/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", unpacked),
		"DIR=" + d.dir, "HOME=" + d.dir, "DOCKER_HOST=unix://" + filepath.Join(d.dir, "socket"),
	}
	log, err := os.Create(filepath.Join(d.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	engine := exec.Command("sh", "-euc", dockerScript)
	engine.Env, engine.Stdout, engine.Stderr = d.env, log, log
	engine.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Setpgid: true}
	if err := engine.Start(); err != nil {
		return err
	}
	d.engine = engine
	ended := func() bool { // It is a zombie until close.
		_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", engine.Process.Pid))
		return err != nil
	}
	if err := waitFor("Docker to answer", func() bool { return ended() || d.run("version") == nil }); err != nil || ended() {
		said, _ := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("%s", said[max(0, len(said)-500):]), err)
	}
	return errors.Join(d.run("import", rootfs, "bench"), exec.Command("sync", "--file-system", d.dir).Run(), d.runTrue())
}

func (d *docker) runTrue() error { return d.run("run", "--rm", "--pull=never", "bench", "true") }

func (d *docker) run(arguments ...string) error {
	// env looks the client up in the new PATH.
	command := exec.CommandContext(d.ctx, "env", append([]string{"docker"}, arguments...)...)
	command.Env = d.env
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("docker %s: %w: %s", arguments[0], err, output)
	}
	return nil
}

// close kills the first process of the namespace, and so all of them.
func (d *docker) close() (problems error) {
	if d.engine != nil {
		_ = d.engine.Process.Kill() // It may have ended.
		_ = d.engine.Wait()
	}
	var groups []string
	for _, hierarchy := range []string{"", "*"} {
		for _, below := range []string{"", "*"} {
			found, _ := filepath.Glob(filepath.Join("/sys/fs/cgroup", hierarchy, filepath.Base(d.dir), below))
			groups = append(groups, found...)
		}
	}
	for _, group := range slices.Backward(groups) {
		if err := syscall.Rmdir(group); !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, fs.ErrNotExist) {
			problems = errors.Join(problems, err)
		}
	}
	return errors.Join(problems, os.RemoveAll(d.dir))
}
