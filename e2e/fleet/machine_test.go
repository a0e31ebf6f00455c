package fleet

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// The network is 192.0.2.0/24, which is set aside for documentation, and has no route out. The test itself is number 1.
const (
	testNumber = 1
	lastNumber = 20
)

// What a machine sees of the fleet's folder, and of the repository.
const (
	home       = "/run/home"
	repository = "/run/glovebox"
)

func ipOf(number int) string  { return fmt.Sprintf("192.0.2.%d", number) }
func macOf(number int) string { return fmt.Sprintf("02:00:00:00:00:%02x", number) }

// configure returns commands that bring a device up. Its neighbours are fixed, so that one which is cut off is merely
// silent, and no failed lookup gives it away.
func configure(device string, number int) string {
	batch := fmt.Sprintf("link set lo up\nlink set %[1]s address %[2]s up\naddress add %[3]s/24 dev %[1]s\n", device, macOf(number), ipOf(number))
	for other := testNumber; other <= lastNumber; other++ {
		batch += fmt.Sprintf("neighbour add %s lladdr %s dev %s\n", ipOf(other), macOf(other), device)
	}
	return "ip -batch - <<END\n" + batch + "END\n"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func shell(t *testing.T, script string) {
	t.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
}

// machine is a set of namespaces on the fleet's bridge.
type machine struct {
	name, ip string
	// first is the process whose end is that of all the others.
	first *exec.Cmd
}

// newMachine runs prepare while the machine can still see the fleet's folder. $dir is the machine's own part of that.
func (f *fleet) newMachine(t *testing.T, name string, number int, prepare string) *machine {
	t.Helper()
	script := fmt.Sprintf(`dir=%[1]s
		mount -t proc proc /proc; mount -t tmpfs -o mode=755 tmpfs /run
		mkdir "$dir" %[2]s %[3]s; mount --bind "$dir" %[2]s; mount --rbind %[4]s %[3]s
		%[5]s
		mount -t tmpfs tmpfs %[6]s
		echo ready; sleep infinity & wait`, quote(filepath.Join(f.dir, name)), home, repository, quote(f.repository), prepare, quote(f.dir))
	m := &machine{name: name, ip: ipOf(number), first: exec.Command("sh", "-ec", script)}
	m.first.Dir, m.first.Stderr, m.first.SysProcAttr = "/", os.Stderr, newNamespaces()
	output, err := m.first.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, m.first.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err, "%s did not come up", name)

	shell(t, fmt.Sprintf("ip link add %s up master fleet type veth peer name eth0 netns %d", m.port(), m.first.Process.Pid))
	m.run(t, "sh", "-ec", configure("eth0", number))
	return m
}

func (m *machine) port() string { return fmt.Sprint("port", m.first.Process.Pid) }

// path returns where the test finds one of the machine's files.
func (m *machine) path(parts ...string) string {
	return filepath.Join(slices.Concat([]string{fmt.Sprintf("/proc/%d/root", m.first.Process.Pid)}, parts)...)
}

// cutOff drops the machine's packets, both ways, until the test ends or reconnect is called.
func (m *machine) cutOff(t *testing.T) (reconnect func()) {
	t.Helper()
	shell(t, "ip link set "+m.port()+" nomaster")
	reconnect = func() { shell(t, "ip link set "+m.port()+" master fleet") }
	t.Cleanup(reconnect)
	return reconnect
}

// powerOff ends the machine with no goodbye on any connection.
func (m *machine) powerOff(t *testing.T) {
	t.Helper()
	shell(t, "ip link delete "+m.port())
	require.NoError(t, m.first.Process.Kill())
	_ = m.first.Wait() // It was killed.
}

// start starts a command on the machine.
func (m *machine) start(command *exec.Cmd) error {
	command.Dir, command.Env = "/", append(command.Env, "PATH="+os.Getenv("PATH"))
	first, err := unix.PidfdOpen(m.first.Process.Pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(first)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // It stays locked, so the thread ends with the goroutine.
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(first, unix.CLONE_NEWPID|unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWNS)
		}
		if err == nil {
			err = command.Start()
		}
		started <- err
	}()
	return <-started
}

// try runs a command on the machine to its end.
func (m *machine) try(env []string, arguments ...string) error {
	var output bytes.Buffer
	command := exec.Command("env", arguments...)
	command.Env, command.Stdout, command.Stderr = slices.Clone(env), &output, &output
	err := m.start(command)
	if err == nil {
		err = command.Wait()
	}
	if err != nil {
		return fmt.Errorf("%q on %s: %w\n%s", arguments, m.name, err, &output)
	}
	return nil
}

func (m *machine) run(t *testing.T, arguments ...string) {
	t.Helper()
	require.NoError(t, m.try(nil, arguments...))
}
