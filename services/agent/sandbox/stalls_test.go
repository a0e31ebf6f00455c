package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/agent/volume"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

var badDaemons = map[string]daemon{
	"takes no connection":   nil,
	"reads nothing":         func(net.Conn) {},
	"says nothing":          answering(""),
	"stops in the headers":  answering("HTTP/1.1 200 OK\r\nContent-"),
	"stops in the body":     answering("HTTP/1.1 200 OK\r\nContent-Type: application/proto\r\nContent-Length: 100\r\n\r\n\x08"),
	"stops in an error":     answering("HTTP/1.1 500 No\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"),
	"switches protocols":    answering("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n"),
	"sends garbage":         answering("\x00\xff garbage\r\n\r\n"),
	"sends a wrong message": answering("HTTP/1.1 200 OK\r\nContent-Type: application/proto\r\nContent-Length: 2\r\n\r\n\xff\xff"),
}

// holding does work as a change would, to which every call below belongs.
func holding(work func(context.Context, *fakeGuest)) func(*fakeGuest) {
	return func(g *fakeGuest) {
		_, _ = g.change(g.t.Context(), 2, "try", func(ctx context.Context) error {
			work(ctx, g)
			return nil
		})
	}
}

// guestCalls has each way in which the agent waits for a daemon, and for how long it may.
var guestCalls = map[string]struct {
	longest time.Duration
	make    func(*fakeGuest)
}{
	"boot":    {bootTimeout, holding(func(ctx context.Context, g *fakeGuest) { assert.Error(g.t, g.machine.awaitGuest(ctx)) })},
	"warm-up": {guestTimeout, holding(func(ctx context.Context, g *fakeGuest) { g.warmUp(ctx) })},
	"standby": {standbyPatience, holding(func(ctx context.Context, g *fakeGuest) { assert.Error(g.t, g.freezeProcesses(ctx)) })},
	"startup": {time.Minute + kernelTimeout + 2*answerGrace, holding(func(ctx context.Context, g *fakeGuest) {
		guest := g.machine.guest
		assert.NotEmpty(g.t, startup{start: "serve", ready: "true", timeout: time.Minute}.run(ctx, guest.processes))
		assert.NotEmpty(g.t, guest.startKernel(ctx, "python"))
		assert.Empty(g.t, startOutput(ctx, guest.processes))
	})},
	"measure": {measureTimeout, func(g *fakeGuest) { (&sampler{sandbox: g.sandbox, vm: g.machine}).measure(g.life, 0) }},
	"policy": {guestTimeout, func(g *fakeGuest) {
		policy := &agentv1.Policy{Version: 1, CaCertificate: "another"}
		_, err := g.manager.SetPolicy(g.t.Context(), &agentv1.SetPolicyRequest{SandboxId: g.id, Policy: policy})
		assert.NoError(g.t, err)
		g.acquireRegardless()
		g.release()
	}},
	"snapshot": {syncTimeout + guestTimeout, func(g *fakeGuest) { assert.Error(g.t, g.snapshot(g.t.Context(), ids.New(), false)) }},
	"pause": {syncTimeout + guestTimeout, func(g *fakeGuest) {
		_, _ = g.manager.Pause(g.t.Context(), &agentv1.PauseRequest{SandboxId: g.id, Epoch: 2, DiskOnly: true})
	}},
	"transaction": {time.Second + syncTimeout, holding(func(ctx context.Context, g *fakeGuest) {
		_, err := g.execAlone(ctx, &agentv1.TransactRequest{Exec: &guestv1.ExecRequest{Command: &guestv1.Command{TimeoutMs: 1000}}})
		assert.True(g.t, problem.Is(err, problem.Interrupted), "%v", err)
	})},
	"request": {time.Hour, func(g *fakeGuest) {
		g.relay(http.MethodPost, guestv1.ProcessServiceExecProcedure, strings.NewReader("command"), time.Hour)
	}},
	"tunnel": {guestTimeout, func(g *fakeGuest) { g.relay(http.MethodGet, guestlink.TunnelPath+"?port=80", nil, 0) }},
}

func eachBadCall(t *testing.T, test func(t *testing.T, g *fakeGuest, call func(*fakeGuest), longest time.Duration)) {
	for fault, serve := range badDaemons {
		for name, call := range guestCalls {
			t.Run(name+" "+fault, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { test(t, newFakeGuest(t, serve), call.make, call.longest) })
			})
		}
	}
}

func TestEveryCallToABadGuestEnds(t *testing.T) {
	eachBadCall(t, func(t *testing.T, g *fakeGuest, call func(*fakeGuest), longest time.Duration) {
		began := time.Now()
		call(g)
		require.LessOrEqual(t, time.Since(began), longest+time.Second)
		require.Equal(t, running, g.current().State)
		require.True(t, g.acquireIfFree())
		g.release()
		g.remove()
	})
}

func TestNoCallToABadGuestHoldsUpADelete(t *testing.T) {
	eachBadCall(t, func(_ *testing.T, g *fakeGuest, call func(*fakeGuest), _ time.Duration) {
		var calling sync.WaitGroup
		calling.Go(func() { call(g) })
		synctest.Wait()
		g.remove()
		calling.Wait()
	})
}

func TestAChangeDoesNotWaitForAGuestThatHasDied(t *testing.T) {
	for _, name := range []string{"boot", "warm-up", "standby", "policy", "snapshot", "pause", "transaction"} {
		synctest.Test(t, func(t *testing.T) {
			g, began := newFakeGuest(t, answering("")), time.Now()
			var err error
			g.manager.spool, err = meter.OpenSpool(t.TempDir())
			require.NoError(t, err)
			time.AfterFunc(time.Second, func() { close(g.died) })
			guestCalls[name].make(g)
			require.Equal(t, time.Second, time.Since(began), name)
			g.remove()
		})
	}
}

func TestAnUploadThatTheGuestStopsTakingIsCut(t *testing.T) {
	const pieces, pieceBytes = 8, 32 << 10
	for taken, want := range map[int]string{pieces: "whole", 2: errUploadStalled.Detail} {
		synctest.Test(t, func(t *testing.T) {
			g := newFakeGuest(t, func(conn net.Conn) {
				request, err := http.ReadRequest(bufio.NewReader(conn))
				if !assert.NoError(t, err) {
					return
				}
				for range taken {
					time.Sleep(syncTimeout / 3)
					_, _ = io.CopyN(io.Discard, request.Body, pieceBytes)
				}
				if taken == pieces {
					time.Sleep(2 * syncTimeout) // Its answer may take any time.
					_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwhole")
				}
			})
			answer := g.relay(http.MethodPut, guestlink.FilePath, bytes.NewReader(make([]byte, pieces*pieceBytes)), 0)
			require.Contains(t, answer.Body.String(), want)
			g.remove()
		})
	}
}

func TestAVolumeIsLetGoWhateverItsGuestDoes(t *testing.T) {
	for fault, serve := range badDaemons {
		t.Run(fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, id := newFakeGuest(t, serve), ids.New()
				volumes, err := volume.Open(volume.Config{Dir: t.TempDir()})
				require.NoError(t, err)
				defer volumes.Close()
				mounted := func() bool {
					status, err := volumes.OpenVolume(t.Context(), &agentv1.OpenVolumeRequest{VolumeId: id, Epoch: 1})
					require.NoError(t, err)
					return status.GetMounted()
				}
				require.False(t, mounted())
				g.manager.volumes, g.record.Mounts = volumes, []mount{{VolumeID: id, Path: "/data"}}
				require.NoError(t, g.serveMounts())
				time.Sleep(2 * guestTimeout)
				require.True(t, mounted())
				require.LessOrEqual(t, g.open.Load(), int32(1))
				g.remove()
				require.False(t, mounted())
			})
		})
	}
}

func TestAGuestThatTakesNoConnectionHoldsFewThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dialling atomic.Int32
		guest := newGuestClient(func(ctx context.Context) (net.Conn, error) {
			assert.LessOrEqual(t, dialling.Add(1), int32(maxDials))
			defer dialling.Add(-1)
			<-ctx.Done()
			return nil, ctx.Err()
		}, time.Second)
		var calls sync.WaitGroup
		for range 10 * maxDials {
			calls.Go(func() {
				_, err := guest.control.Ping(t.Context(), &guestv1.PingRequest{})
				assert.Error(t, err)
			})
		}
		calls.Wait()
	})
}
