package e2e

import (
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testCLICopy(t *testing.T, user *cliUser, id string) {
	user.shell(t, `mkdir -p project/src project/empty; seq 100000 > project/src/data; ln -s src/data project/link
		echo 'echo ran' > "project/a b.sh"; chmod 755 "project/a b.sh"; touch project/$'caf\xe9'`)
	user.ok(t, "cp", "project", id+":")
	assert.Equal(t, "ran", user.ok(t, "exec", id, "sh", "-c", "'project/a b.sh'"))
	user.ok(t, "cp", id+":project", "back")
	user.ok(t, "cp", id+":project", "back2/")
	user.ok(t, "cp", "project/.", id+":flat/")
	user.ok(t, "cp", id+":flat/.", "back2")
	user.shell(t, `diff -r --no-dereference project back; diff -r project back2/project; diff -r -x project project back2; test -x "back/a b.sh"`)

	assert.Contains(t, user.feed(t, "", "cp", "--progress", "project/src/data", id+":/tmp").stderr, "575.1 KiB of 575.1 KiB (100%)")
	assert.Contains(t, user.feed(t, "", "cp", "--progress", id+":/tmp/data", ".").stderr, "575.1 KiB of 575.1 KiB (100%)")
	user.shell(t, "cmp data project/src/data; echo piped | glovebox cp - "+id+":piped")
	assert.Equal(t, "piped", user.ok(t, "cp", id+":piped", "-"))
	user.fails(t, 1, "(file_not_found)", "cp", id+":nosuch", "data")
	user.fails(t, 1, "exactly one side", "cp", "a", "b")

	user.ok(t, "exec", id, "sh", "-c", `mkdir traps; cd traps; ln -s ../data $'up\033[2J'; ln -s "$0/data" absolute; touch tool; chmod 4755 tool`, user.dir)
	result := user.feed(t, "", "cp", id+":traps", "traps")
	assert.Equal(t, 1, result.code)
	assert.Contains(t, result.stderr, `"absolute" leads outside`)
	assert.NotContains(t, result.stderr, "\x1b")
	assert.Equal(t, "tool\n", user.shell(t, "cmp data project/src/data; test ! -u traps/tool; ls -A traps"))
}

func testCLIPortForward(t *testing.T, user *cliUser, id string) {
	user.ok(t, "exec", "--detach", id, "sh", "-c", echoServer+" > ready")
	user.ok(t, "exec", id, "sh", "-c", "until [ -s ready ]; do sleep 0.02; done")
	command, output := user.start(t, "port-forward", id, ":7000", ":7001")
	ask := func(address string) (string, error) {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return "", err
		}
		defer connection.Close()
		_, err = io.WriteString(connection, "hello")
		closeErr := connection.(*net.TCPConn).CloseWrite()
		answer, readErr := io.ReadAll(connection)
		return string(answer), errors.Join(err, closeErr, readErr)
	}
	open, closed := strings.Fields(readThrough(t, output, " -> 7000\n"))[0], strings.Fields(readThrough(t, output, " -> 7001\n"))[0]
	assert.Regexp(t, `^127\.0\.0\.1:`, open)
	_, err := ask(closed)
	assert.Error(t, err)
	answer, err := ask(open)
	require.NoError(t, err)
	assert.Equal(t, "HELLO", answer)
	require.NoError(t, command.Process.Signal(syscall.SIGINT))
	assert.Zero(t, exitCodeOf(t, command))
}
