package conformance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// connectedBox is a sandbox in a world of servers, in which commands run as root.
type connectedBox struct {
	*box
	world   *egresstest.World
	runtime driver.Info
}

func TestEgress(t *testing.T) {
	world := egresstest.New(t)
	world.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Echo", r.Header.Get("Authorization"))
		fmt.Fprintln(w, r.Header.Get("Authorization"))
	})
	restartHost(t, func() { host.config.Egress = world.Config() })
	defer func() { host.config.Egress = egress.Config{} }()
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := connectedBox{start(t, runtime, func(spec *agentv1.Spec) { spec.Policy = world.Policy("one.example.com") }), world, runtime}
		require.NoError(t, b.write(t.Context(), "/tmp/public.pem", world.Public.PEM))
		t.Run("only what is allowed is resolved or reached", b.onlyWhatIsAllowedIsReached)
		t.Run("a withdrawn rule ends its connections", b.aWithdrawnRuleEndsItsConnections)
		t.Run("a secret stays outside", b.aSecretStaysOutside)
		t.Run("rules and addresses outlast changes", b.rulesAndAddressesOutlastChanges)
	})
}

// asRoot returns all that a shell command prints, whatever its exit.
func (b connectedBox) asRoot(t *testing.T, shell string) string {
	t.Helper()
	result := b.execWith(t, "exec 2>&1; "+shell, func(request *guestv1.ExecRequest) { request.Command.User = "root" })
	return strings.TrimSpace(string(result.GetStdout()))
}

func (b connectedBox) setPolicy(t *testing.T, policy *agentv1.Policy) {
	t.Helper()
	_, err := host.SetPolicy(t.Context(), &agentv1.SetPolicyRequest{SandboxId: b.id, Policy: policy})
	require.NoError(t, err)
}

func (b connectedBox) addressOf(t *testing.T, name string) string {
	t.Helper()
	return strings.Fields(b.asRoot(t, "getent ahostsv4 "+name))[0]
}

func (b connectedBox) onlyWhatIsAllowedIsReached(t *testing.T) {
	const refusedTwo = "does not allow two.example.com:"
	b.world.Forget()
	one := b.addressOf(t, "one.example.com")
	for shell, want := range map[string]string{
		"curl -sS http://one.example.com":                                            "hello from one.example.com",
		"curl -sS --cacert /tmp/public.pem https://one.example.com":                  "hello from one.example.com",
		"RES_OPTIONS=use-vc curl -sS http://one.example.com":                         "hello from one.example.com",
		"head -1 </dev/tcp/one.example.com/22":                                       "SSH-2.0-test",
		"curl -sS http://two.example.com":                                            refusedTwo + "80",
		"curl -sS https://two.example.com":                                           refusedTwo + "443",
		"curl -sS -H 'Host: two.example.com' http://one.example.com":                 `but names "two.example.com"`,
		"curl -sS --resolve two.example.com:443:" + one + " https://two.example.com": `but names "two.example.com"`,
		"curl -sS -H 'Host: one.example.com' http://" + egresstest.Address:           "does not allow " + egresstest.Address,
	} {
		require.Contains(t, b.asRoot(t, shell), want, shell)
	}
	require.Subset(t, []string{"one.example.com"}, b.world.Queries())
	for _, request := range b.world.Requests() {
		require.Equal(t, "one.example.com", request.Host)
	}

	require.NoError(t, b.write(t.Context(), "/tmp/datagrams.py", `
import socket, sys
def ask(port, packet):
    s = socket.socket(type=socket.SOCK_DGRAM); s.connect((sys.argv[1], port)); s.send(packet)
    try: print(socket.inet_ntoa(s.recv(512)[-4:]))
    except OSError as error: print(error.strerror)
ask(53, b"id\1\0\0\1" + bytes(6) + b"\3one\7example\3com\0\0\1\0\1")
ask(443, b"quic")
`))
	require.Equal(t, one+"\nConnection refused", b.asRoot(t, "python3 -S /tmp/datagrams.py "+egresstest.Address), "any DNS server is the proxy")

	b.setPolicy(t, b.world.Policy("203.0.113.0/24:22", "*:"+guestlink.Port))
	require.Equal(t, "SSH-2.0-test", b.asRoot(t, "head -1 </dev/tcp/"+egresstest.Address+"/22"))
	require.Contains(t, b.asRoot(t, "echo >/dev/tcp/"+guestlink.HostIP+"/"+guestlink.Port), "refused")
}

// holdConnection leaves a connection open in the background, and returns a function that waits for its end.
func (b connectedBox) holdConnection(t *testing.T) (awaitEnd func()) {
	t.Helper()
	b.asRoot(t, "rm -f /tmp/held /tmp/ended; (cat </dev/tcp/one.example.com/22 >/tmp/held; touch /tmp/ended) 2>/dev/null &")
	b.waitUntil(t, "test -s /tmp/held")
	b.run(t, "test ! -e /tmp/ended")
	return func() { b.waitUntil(t, "test -e /tmp/ended") }
}

func (b connectedBox) aWithdrawnRuleEndsItsConnections(t *testing.T) {
	older := b.world.Policy("one.example.com")
	b.setPolicy(t, older)
	awaitEnd := b.holdConnection(t)
	b.setPolicy(t, b.world.Policy("one.example.com:443"))
	awaitEnd()
	b.setPolicy(t, older)
	require.Contains(t, b.asRoot(t, "curl -sS http://one.example.com"), "does not allow")
}

func (b connectedBox) aSecretStaysOutside(t *testing.T) {
	secret, control := "sk-"+rand.Text(), "control-"+rand.Text()
	b.setPolicy(t, b.world.Bind(b.world.Policy("*.example.com"), secret, "one.example.com"))
	// A shell keeps the variables that it began with, so each look needs a new one.
	awaitToken := func(wanted string) {
		require.Eventually(t, func() bool { return b.run(t, `echo "$TOKEN"`) == wanted }, patience, 20*time.Millisecond)
	}
	awaitToken(egresstest.Placeholder)

	echoed := b.asRoot(t, `curl -sSi -H "Authorization: Bearer $TOKEN" https://one.example.com/echo | tee /root/echoed; echo `+control+` >/root/control; sync`)
	require.Equal(t, "Bearer "+secret, b.world.LastRequest().Header.Get("Authorization"))
	require.Equal(t, 2, strings.Count(echoed, "Bearer "+strings.Repeat("*", len(secret))), echoed)
	require.Equal(t, egresstest.Placeholder, b.asRoot(t, `curl -sS --cacert /tmp/public.pem -H "Authorization: $TOKEN" https://two.example.com/echo`))

	snapshot := b.snapshot(t)
	saved := filepath.Join(host.config.DataDir, "snapshots", snapshot)
	require.NotEmpty(t, filesWith(t, saved, control), "the search can see into a snapshot")
	require.Empty(t, filesWith(t, saved, secret))
	require.Empty(t, filesWith(t, b.dir(), secret))

	b.setPolicy(t, b.world.Policy("*.example.com"))
	awaitToken("")
}

// filesWith searches the data of the files below dir, passing over holes.
func filesWith(t *testing.T, dir, text string) (paths []string) {
	t.Helper()
	chunk := make([]byte, 1<<20)
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // A running machine's files come and go.
		}
		file, err := os.Open(path)
		if err != nil {
			return nil // Likewise.
		}
		defer file.Close()
		for offset := int64(0); ; offset += int64(len(chunk) - len(text)) {
			if offset, err = file.Seek(offset, unix.SEEK_DATA); err != nil {
				return nil // There is no more data.
			}
			n, _ := io.ReadFull(file, chunk)
			if bytes.Contains(chunk[:n], []byte(text)) {
				paths = append(paths, path)
				return nil
			}
		}
	}))
	return paths
}

func (b connectedBox) rulesAndAddressesOutlastChanges(t *testing.T) {
	b.setPolicy(t, b.world.Policy("*.example.com:22"))
	// Only the table tells which name this is: the rule is a wildcard, and the client says nothing.
	connect := "head -1 </dev/tcp/" + b.addressOf(t, "kept.example.com") + "/22"
	restartHost(t, func() {})
	require.Equal(t, "SSH-2.0-test", b.asRoot(t, connect))

	awaitEnd := b.holdConnection(t)
	b.pause(t)
	b.setPolicy(t, b.world.Policy("kept.example.com"))
	b.resume(t)
	if savesMemory(b.runtime) {
		awaitEnd()
	}
	require.Equal(t, "SSH-2.0-test", b.asRoot(t, connect))
	require.Contains(t, b.asRoot(t, "curl -sS http://one.example.com"), "does not allow")

	children, request := b.unborn(t, 1)
	request.Policy = b.world.Policy("*:22")
	forked, err := host.Fork(t.Context(), request)
	require.NoError(t, err)
	require.Nil(t, forked.GetProblem())
	child := connectedBox{children[0], b.world, b.runtime}
	require.Equal(t, "SSH-2.0-test", child.asRoot(t, connect))
	require.Contains(t, child.asRoot(t, "curl -sS http://kept.example.com"), "does not allow", "a child has the policy that it is given")
	require.Equal(t, "hello from kept.example.com", b.asRoot(t, "curl -sS http://kept.example.com"))
}
