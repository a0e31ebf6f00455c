package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/bulk"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	guestURL = "http://guest"
	// guestTimeout bounds a call that an honest guest answers at once, on a busy host and under emulation.
	guestTimeout = time.Minute
	// syncTimeout bounds a guest's writing of its cached files.
	syncTimeout = 5 * time.Minute
)

// guestClient calls one guest daemon, whose answers are never trusted.
type guestClient struct {
	transport telemetry.Transport
	control   guestv1.ControlServiceClient
	processes guestv1.ProcessServiceClient
	code      guestv1.CodeServiceClient
	// measures is control for a call that is made unasked, and so may cost the host very little.
	measures guestv1.ControlServiceClient
}

// newGuestClient repeats a dial that is not answered within patience.
func newGuestClient(link *network.Link, patience time.Duration) *guestClient {
	transport := telemetry.Transport{Peer: "guest", Transport: &http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return dialGuest(ctx, link, patience) },
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        5 * time.Minute,
		ExpectContinueTimeout:  guestTimeout,
		MaxResponseHeaderBytes: 16 << 10,
		DisableCompression:     true,
	}}
	client := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &guestClient{
		transport: transport,
		control:   guestv1.NewControlServiceClient(client, guestURL, rpc.Options()),
		measures:  guestv1.NewControlServiceClient(client, guestURL, rpc.Options(), connect.WithReadMaxBytes(1<<10)),
		code:      guestv1.NewCodeServiceClient(client, guestURL, rpc.Options(), connect.WithReadMaxBytes(64<<10)),
		processes: guestv1.NewProcessServiceClient(client, guestURL, rpc.Options()),
	}
}

// dialGuest tries again far sooner than TCP would, since a guest that is just starting drops or refuses the first tries.
func dialGuest(ctx context.Context, link *network.Link, patience time.Duration) (net.Conn, error) {
	for start := time.Now(); ; {
		waited := time.Since(start)
		attempt, cancel := context.WithTimeout(ctx, patience+waited/4)
		conn, err := link.DialGuest(attempt)
		cancel()
		early := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
		if !early || ctx.Err() != nil || waited > guestTimeout/2 {
			if tcp, ok := conn.(*net.TCPConn); ok {
				return bulk.TCP{TCPConn: tcp}, nil
			}
			return conn, err
		}
		time.Sleep(time.Millisecond + min(waited/50, 50*time.Millisecond))
	}
}

// configure gives the guest its identity, fresh entropy and the time, and ends a quiesce.
func (s *sandbox) configure(ctx context.Context) error { return s.configureAs(ctx, s.current()) }

func (s *sandbox) configureAs(ctx context.Context, current record) error {
	template, err := s.manager.host.Templates.Config(current.Shape.Template)
	if err != nil {
		return err
	}
	env := map[string]string{}
	for _, variable := range template.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	policy := current.Policy.forGuest()
	maps.Copy(env, current.Env)
	maps.Copy(env, policy.GetEnv())
	ctx, cancel := context.WithTimeout(ctx, guestTimeout)
	defer cancel()
	request := &guestv1.ConfigureRequest{
		SandboxId:    s.id,
		Generation:   current.Generation,
		Entropy:      []byte(rand.Text() + rand.Text()),
		Env:          env,
		User:         template.User,
		Workdir:      template.WorkingDir,
		Vcpus:        uint32(current.Shape.VCPUs),
		MemoryBytes:  uint64(current.Shape.MemoryMiB) << 20,
		MaxProcesses: uint32(s.manager.maxProcesses(current.Shape.MemoryMiB)),
		TrustedCa:    policy.GetTrustedCa(),
		Filesystem:   policy.GetFilesystem(),
		Mounts:       current.guestMounts(),
	}
	// A call that took long may have left the guest's clock that far behind.
	for try := 0; ; try++ {
		sent := time.Now()
		request.Now = timestamppb.New(sent)
		response, err := s.machine.guest.control.Configure(ctx, request)
		if err != nil {
			return guestFailure("configure", err)
		}
		if time.Since(sent) < 500*time.Millisecond || try > 0 {
			return current.checkMounted(response)
		}
	}
}

func (s *sandbox) quiesce(ctx context.Context, sync bool) error {
	timeout := guestTimeout
	if sync {
		timeout = syncTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A runtime that cannot save memory cannot stop its machine either, so the guest must hold the disk still.
	freezeRoot := !slices.Contains(s.machine.driver.Info().Capabilities, driver.MemorySnapshot)
	if _, err := s.machine.guest.control.Quiesce(ctx, &guestv1.QuiesceRequest{Sync: sync, FreezeRoot: freezeRoot}); err != nil {
		return guestFailure("quiesce", err)
	}
	return nil
}

// guestFailure keeps only the text of err, so that a guest cannot choose the problem that the scheduler acts on.
func guestFailure(call string, err error) error {
	return fmt.Errorf("%s the guest: %.1000s", call, err.Error())
}

func (m *Manager) maxProcesses(memoryMiB int64) int {
	return min(m.config.MaxProcesses, int(memoryMiB))
}
