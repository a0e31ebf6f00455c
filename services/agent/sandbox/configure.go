package sandbox

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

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
	ctx, cancel := s.machine.within(ctx, guestTimeout)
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
	ctx, cancel := s.machine.within(ctx, timeout)
	defer cancel()
	// A runtime that cannot save memory cannot stop its machine either, so the guest must hold the disk still.
	freezeRoot := !slices.Contains(s.machine.driver.Info().Capabilities, driver.MemorySnapshot)
	if _, err := s.machine.guest.control.Quiesce(ctx, &guestv1.QuiesceRequest{Sync: sync, FreezeRoot: freezeRoot}); err != nil {
		return guestFailure("quiesce", err)
	}
	return nil
}

func (m *Manager) maxProcesses(memoryMiB int64) int {
	return min(m.config.MaxProcesses, int(memoryMiB))
}
