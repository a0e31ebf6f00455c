package e2e

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/e2e/harness"
)

// openPseudoTerminal returns the side of the person, and that of the program.
func openPseudoTerminal(t *testing.T) (person, program *os.File) {
	descriptor, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(descriptor, unix.TIOCGPTN)
	require.NoError(t, err)
	person = os.NewFile(uintptr(descriptor), "ptmx")
	require.NoError(t, person.SetDeadline(time.Now().Add(harness.Patience)))
	program, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = person.Close(), program.Close() })
	return person, program
}

func testCLIShell(t *testing.T, user *cliUser, id string) {
	person, program := openPseudoTerminal(t)
	resize := func(rows, cols uint16) {
		require.NoError(t, unix.IoctlSetWinsize(int(program.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols}))
	}
	modes := func() uint32 {
		state, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS)
		require.NoError(t, err)
		return state.Lflag
	}
	converse := func(keys, answer string) {
		t.Helper()
		_, err := io.WriteString(person, keys)
		require.NoError(t, err)
		readThrough(t, person, answer)
	}
	resize(30, 100)
	before := modes()
	command := user.command(t, "shell", id)
	command.Stdin, command.Stdout, command.Stderr = program, program, program
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, command.Start())

	readThrough(t, person, "$ ")
	assert.Zero(t, modes()&(unix.ICANON|unix.ECHO|unix.ISIG))
	converse("stty size\r", "30 100\r\n")
	resize(40, 120)
	converse(`until [ "$(stty size)" = "40 120" ]; do sleep 0.02; done; echo re$((1+1))sized`+"\r", "re2sized")
	converse(`sh -c 'echo sl$((1+1))eeping; exec sleep 999'`+"\r", "sl2eeping")
	converse("\x03", "$ ")
	converse("echo status $?\r", "status 130")
	converse("exit 5\r", "logout")
	assert.Equal(t, 5, exitCodeOf(t, command))
	assert.Equal(t, before, modes())
}
