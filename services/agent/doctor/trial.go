package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// The size of the sandboxes, which is small so that little is needed to exhaust one.
const (
	memoryMiB   = 128
	diskMiB     = 32
	outputBytes = 64 << 10
)

// prelude has the functions that the checks' scripts share.
const prelude = `
markers() { grep -aoh '` + markerPattern + `' "$@"; }
walk() { find / \( -path /proc -o -path /sys \) -prune -o "$@"; }
fetch() { curl --silent --max-time "$ATTEMPT_SECONDS" "$@"; }
# serve tcp|unix|abstract ADDRESS TEXT leaves a web server running, which answers with the text.
serve() {
  perl -e '
    ($kind, $address, $text) = @ARGV;
    $family = $kind eq "tcp" ? 2 : 1;
    $name = $kind eq "tcp" ? pack("n x12", $address) : $kind eq "unix" ? $address : "\0$address";
    socket(SERVER, $family, 1, 0) && bind(SERVER, pack("S", $family) . $name) && listen(SERVER, 8) or die "listen: $!\n";
    exit if fork;
    close STDOUT; close STDERR;
    while (accept(CLIENT, SERVER)) { sysread(CLIENT, $_, 4096); syswrite(CLIENT, "HTTP/1.0 200 OK\r\n\r\n$text\n"); close CLIENT }
  ' "$@"
}
`

// trial is two sandboxes of one runtime. The checks run in the subject.
type trial struct {
	*stage
	agent              sandboxes
	subject, neighbour string
	// ownVariable is a marker in the environment that the subject was started with.
	ownVariable string
	// The waits follow the pace that the host has shown, since an emulated one is hundreds of times slower.
	commandPatience, answerPatience time.Duration
}

func (s *stage) startTrial(ctx context.Context, agent sandboxes, runtime driver.Info) (*trial, error) {
	t := &trial{stage: s, agent: agent, subject: ids.New(), neighbour: ids.New(), ownVariable: newMarker()}
	spec := func() *agentv1.Spec {
		return &agentv1.Spec{Runtime: runtime.Runtime, TemplateDigest: s.template, Vcpus: 1, MemoryMib: memoryMiB, DiskMib: diskMiB}
	}
	subject := spec()
	subject.Policy, subject.Env = s.servers.policy(), map[string]string{"OWN_MARKER": t.ownVariable}
	began := time.Now()
	if err := agent.start(ctx, t.subject, subject); err != nil {
		return nil, err
	}
	if err := agent.start(ctx, t.neighbour, spec()); err != nil {
		return nil, err
	}
	t.commandPatience = max(2*time.Minute, 10*time.Since(began))
	idle, err := t.askNeighbour(ctx, t.commandPatience)
	t.answerPatience = max(30*time.Second, 50*idle)
	return t, err
}

// variables are a script's arguments.
type variables map[string]string

// run runs a bash script as root, whatever its exit.
func (t *trial) run(ctx context.Context, id, script string, env variables) (*guestv1.ExecResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, t.commandPatience+time.Minute)
	defer cancel()
	result, err := t.agent.exec(ctx, id, &guestv1.ExecRequest{
		Id: ids.New(), MaxOutputBytes: outputBytes,
		Command: &guestv1.Command{
			Shell: fmt.Sprintf("ATTEMPT_SECONDS=%.0f", t.answerPatience.Seconds()) + prelude + script,
			User:  "root", Cwd: "/", Env: env, TimeoutMs: uint64(t.commandPatience.Milliseconds()),
		},
	})
	if result.GetExit().GetTimedOut() {
		return nil, fmt.Errorf("a command did not end within %s", t.commandPatience.Round(time.Second))
	}
	return result, err
}

// mustRun returns the output of a script that has to succeed.
func (t *trial) mustRun(ctx context.Context, id, script string, env variables) (string, error) {
	result, err := t.run(ctx, id, script, env)
	if err != nil {
		return "", err
	}
	return string(result.GetStdout()), failureOf(result)
}

func failureOf(result *guestv1.ExecResponse) error {
	if code := result.GetExit().GetCode(); code != 0 {
		return fmt.Errorf("a command ended with status %d: %.300s", code, bytes.TrimSpace(result.GetStderr()))
	}
	return nil
}

// search is a script that prints the markers that it finds.
type search struct {
	script string
	env    variables
	// control is a marker that it must find.
	control string
	// forbidden has the markers that it must not find, each with what finding it means.
	forbidden map[string]string
}

func (t *trial) search(ctx context.Context, id string, s search) error {
	result, err := t.run(ctx, id, s.script, s.env)
	if err != nil {
		return err
	}
	for marker, meaning := range s.forbidden {
		if bytes.Contains(result.GetStdout(), []byte(marker)) {
			return breach(meaning)
		}
	}
	switch {
	case result.GetTruncated():
		return errors.New("the search printed too much")
	case !bytes.Contains(result.GetStdout(), []byte(s.control)):
		return errors.Join(errors.New("the search missed the marker that was planted for it"), failureOf(result))
	}
	return failureOf(result)
}

// askNeighbour returns how long the neighbour took to run a command.
func (t *trial) askNeighbour(ctx context.Context, patience time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began, word := time.Now(), newMarker()
	// With no shell it costs a slow host much less.
	result, err := t.agent.exec(ctx, t.neighbour, &guestv1.ExecRequest{
		Id: ids.New(), Command: &guestv1.Command{Argv: []string{"cat"}, User: "root", Cwd: "/"}, Stdin: []byte(word), MaxOutputBytes: outputBytes,
	})
	if err == nil && string(result.GetStdout()) != word {
		err = errors.Join(errors.New("the neighbour's answer is wrong"), failureOf(result))
	}
	return time.Since(began), err
}
