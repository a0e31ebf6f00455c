package conformance

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// job is a background process or a terminal.
type job struct {
	*box
	id string
}

func (b *box) startJob(t *testing.T, shell string, changes ...func(*guestv1.StartRequest)) job {
	t.Helper()
	request := &guestv1.StartRequest{Id: ids.New(), Command: &guestv1.Command{Shell: shell}}
	for _, change := range changes {
		change(request)
	}
	_, err := b.processes.Start(t.Context(), request)
	require.NoError(t, err)
	return job{box: b, id: request.GetId()}
}

func withOpenStdin(request *guestv1.StartRequest) { request.OpenStdin = true }

func (j job) input(ctx context.Context, data string, thenClose bool) error {
	_, err := j.processes.WriteStdin(ctx, &guestv1.WriteStdinRequest{Id: j.id, Data: []byte(data), Close: thenClose})
	return err
}

func (j job) signal(ctx context.Context, name string) error {
	_, err := j.processes.Signal(ctx, &guestv1.SignalRequest{Id: j.id, Signal: name})
	return err
}

func (j job) awaitExit(t *testing.T) *guestv1.Exit {
	t.Helper()
	waited, err := j.processes.Wait(t.Context(), &guestv1.WaitRequest{Id: j.id, TimeoutMs: uint64(patience.Milliseconds())})
	require.NoError(t, err)
	require.NotNil(t, waited.GetProcess().GetExit(), "the process did not end")
	return waited.GetProcess().GetExit()
}

// transcript is what a reader of a process's output has seen.
type transcript struct {
	stream *connect.ServerStreamForClient[guestv1.OutputResponse]

	stdout, stderr strings.Builder
	lost           uint64
	rewound        bool
	cursor         *guestv1.Cursor
	exit           *guestv1.Exit
}

func (j job) attach(t *testing.T, cursor *guestv1.Cursor, follow bool) *transcript {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	stream, err := j.processes.Output(ctx, &guestv1.OutputRequest{Id: j.id, Cursor: cursor, Follow: follow})
	require.NoError(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	require.True(t, stream.Receive(), "%v", stream.Err())
	require.Nil(t, stream.Msg().GetEvent())
	return &transcript{stream: stream, cursor: stream.Msg().GetCursor()}
}

func (s *transcript) receive() bool {
	if !s.stream.Receive() {
		return false
	}
	message := s.stream.Msg()
	s.stdout.Write(message.GetStdout())
	s.stderr.Write(message.GetStderr())
	s.lost += message.GetLostBytes()
	s.rewound = s.rewound || message.GetRewound()
	s.cursor, s.exit = message.GetCursor(), message.GetExit()
	return true
}

func (s *transcript) until(t *testing.T, text string) *transcript {
	t.Helper()
	for !strings.Contains(s.stdout.String(), text) {
		require.True(t, s.receive(), "no %q in %q: %v", text, s.stdout.String(), s.stream.Err())
	}
	return s
}

func (s *transcript) toEnd(t *testing.T) *transcript {
	t.Helper()
	for s.receive() {
	}
	require.NoError(t, s.stream.Err())
	return s
}

func TestProcesses(t *testing.T) {
	inOneSandbox(t, []behaviour{
		{"list", processesAreListedOldestFirst},
		{"attach again", aReaderResumesFromItsCursor},
		{"flood", lostOutputIsCounted},
		{"signals", signalsReachTheGroupAndKillReachesAll},
		{"full input", aBlockedWriteCanBeAbandoned},
		{"timeout across a pause", aPauseDoesNotCountAgainstATimeout},
		{"bad input", badProcessRequestsAreRefused},
	})
}

func processesAreListedOldestFirst(t *testing.T, b *box) {
	ended, running := b.startJob(t, "exit 7"), b.startJob(t, "exec sleep 903")
	assert.EqualValues(t, 7, ended.awaitExit(t).GetCode())
	b.startJob(t, "exit 8", func(r *guestv1.StartRequest) { r.Id = running.id })

	waited, err := b.processes.Wait(t.Context(), &guestv1.WaitRequest{Id: running.id, TimeoutMs: 10})
	require.NoError(t, err)
	assert.Nil(t, waited.GetProcess().GetExit())

	listed, err := b.processes.List(t.Context(), &guestv1.ListRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetProcesses(), 2)
	first, second := listed.GetProcesses()[0], listed.GetProcesses()[1]
	assert.Equal(t, []string{ended.id, running.id}, []string{first.GetId(), second.GetId()})
	assert.EqualValues(t, 7, first.GetExit().GetCode())
	command := second.GetCommand()
	assert.Equal(t, []string{"exec sleep 903", "user", "/home/user"}, []string{command.GetShell(), command.GetUser(), command.GetCwd()})
	assert.WithinDuration(t, time.Now(), second.GetStartedAt().AsTime(), patience)

	b.execWith(t, "", func(r *guestv1.ExecRequest) { r.Command.Argv = []string{"kill", strconv.Itoa(int(second.GetPid()))} })
	assert.Equal(t, "SIGTERM", running.awaitExit(t).GetSignal())
}

func aReaderResumesFromItsCursor(t *testing.T, b *box) {
	j := b.startJob(t, "echo first; cat; echo warning >&2; exit 4", withOpenStdin)
	cursor := j.attach(t, nil, true).until(t, "first\n").cursor

	sofar := j.attach(t, nil, false).toEnd(t)
	assert.Equal(t, "first\n", sofar.stdout.String())
	assert.Nil(t, sofar.exit)

	require.NoError(t, j.input(t.Context(), "second\n", false))
	require.NoError(t, j.input(t.Context(), "third\n", true))
	rest := j.attach(t, cursor, true).toEnd(t)
	assert.Equal(t, "second\nthird\n", rest.stdout.String())
	assert.Equal(t, "warning\n", rest.stderr.String())
	assert.EqualValues(t, 4, rest.exit.GetCode())
	assert.False(t, rest.rewound)

	stale := j.attach(t, &guestv1.Cursor{Generation: cursor.GetGeneration() + 1, Offset: 1000}, false).toEnd(t)
	assert.True(t, stale.rewound)
	assert.Equal(t, "first\nsecond\nthird\n", stale.stdout.String())
}

func lostOutputIsCounted(t *testing.T, b *box) {
	const size = 40_000_000
	j := b.startJob(t, "read; head -c 39999997 /dev/zero; printf end", withOpenStdin)
	stalled := j.attach(t, nil, true)
	require.NoError(t, j.input(t.Context(), "\n", true))
	assert.Zero(t, j.awaitExit(t).GetCode(), "a reader that does not read holds nothing up")

	late := j.attach(t, nil, false).toEnd(t)
	assert.Positive(t, late.lost)
	assert.Greater(t, late.stdout.Len(), 3<<20)
	for _, reader := range []*transcript{late, stalled.toEnd(t)} {
		assert.EqualValues(t, size, reader.lost+uint64(reader.stdout.Len()))
		assert.EqualValues(t, size, reader.cursor.GetOffset())
		assert.True(t, strings.HasSuffix(reader.stdout.String(), "end"))
	}
}

func signalsReachTheGroupAndKillReachesAll(t *testing.T, b *box) {
	j := b.startJob(t, "trap 'echo caught' TERM; setsid sleep 904 & sleep 905 & while :; do wait; done")
	b.waitUntil(t, "pgrep -fx 'sleep 904' && pgrep -fx 'sleep 905'")
	require.NoError(t, j.signal(t.Context(), "SIGTERM"))
	j.attach(t, nil, true).until(t, "caught")
	b.waitUntil(t, "! pgrep -fx 'sleep 905'")
	assert.Equal(t, "1", b.sleepers(t, "904"))

	require.NoError(t, j.signal(t.Context(), "SIGKILL"))
	exit := j.awaitExit(t)
	assert.EqualValues(t, 137, exit.GetCode())
	assert.False(t, exit.GetTimedOut() || exit.GetOomKilled())
	assert.Equal(t, "0", b.sleepers(t, "904"))

	parent := b.startJob(t, "sleep 906 &")
	parent.awaitExit(t)
	b.waitUntil(t, "pgrep -fx 'sleep 906'")
	require.NoError(t, parent.signal(t.Context(), "SIGKILL"))
	b.waitUntil(t, "! pgrep -fx 'sleep 906'")
}

func aBlockedWriteCanBeAbandoned(t *testing.T, b *box) {
	j := b.startJob(t, "head -c 1 >/tmp/reading; exec sleep 907", withOpenStdin)
	ctx, abandon := context.WithCancel(t.Context())
	abandoned := make(chan error)
	go func() { abandoned <- j.input(ctx, strings.Repeat("x", 2<<20), false) }()
	b.waitUntil(t, "[ -s /tmp/reading ]")
	abandon()
	require.Error(t, <-abandoned)

	// Writes take turns, so this returns only if the guest gave up on the first.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, j.input(ctx, "", true))
	requireProblem(t, problem.WrongState, j.input(ctx, "late", false))
	require.NoError(t, j.signal(ctx, "SIGKILL"))
}

func aPauseDoesNotCountAgainstATimeout(t *testing.T, b *box) {
	began := time.Now()
	j := b.startJob(t, "cat", withOpenStdin, func(r *guestv1.StartRequest) { r.Command.TimeoutMs = uint64(patience.Milliseconds()) })
	b.pause(t)
	pausedAt := time.Now()
	time.Sleep(time.Second)
	paused := time.Since(pausedAt)
	b.resume(t)
	if !savesMemory(runtimeInfo(t, b.spec.GetRuntime())) {
		requireProblem(t, problem.ProcessNotFound, j.input(t.Context(), "", true))
		return
	}

	require.NoError(t, j.input(t.Context(), "", true))
	// The duration is read from the clock that timeouts run on.
	assert.LessOrEqual(t, j.awaitExit(t).GetDurationMs(), uint64((time.Since(began) - paused).Milliseconds()))
}

func badProcessRequestsAreRefused(t *testing.T, b *box) {
	ctx := t.Context()
	_, err := b.processes.Get(ctx, &guestv1.GetRequest{Id: "unknown"})
	requireProblem(t, problem.ProcessNotFound, err)

	j := b.startJob(t, "sleep 908")
	requireProblem(t, problem.WrongState, j.input(ctx, "x", false))
	requireProblem(t, problem.InvalidRequest, j.signal(ctx, "SIGNOTHING"))
	_, err = b.processes.Resize(ctx, &guestv1.ResizeRequest{Id: j.id, Size: &guestv1.TerminalSize{Cols: 1, Rows: 1}})
	requireProblem(t, problem.WrongState, err)

	beyond := &guestv1.Cursor{Generation: j.attach(t, nil, false).cursor.GetGeneration(), Offset: 1}
	stream, err := b.processes.Output(ctx, &guestv1.OutputRequest{Id: j.id, Cursor: beyond})
	require.NoError(t, err)
	defer stream.Close()
	require.False(t, stream.Receive())
	requireProblem(t, problem.InvalidRequest, stream.Err())

	require.NoError(t, j.signal(ctx, "SIGKILL"))
	j.awaitExit(t)
	requireProblem(t, problem.WrongState, j.signal(ctx, "SIGTERM"))
	require.NoError(t, j.signal(ctx, "SIGKILL"))
}
