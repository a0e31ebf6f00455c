package sandbox

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// guestCourtesy is how long a change of policy waits for the guest's variables, so that the next command sees them.
const guestCourtesy = 2 * time.Second

// storedPolicy is a policy in a record. It is replaced, never changed.
type storedPolicy struct{ *agentv1.Policy }

func (p storedPolicy) MarshalJSON() ([]byte, error) { return protojson.Marshal(p.Policy) }

func (p *storedPolicy) UnmarshalJSON(encoded []byte) error {
	p.Policy = &agentv1.Policy{}
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, p.Policy)
}

// forGuest returns the part of the policy that the guest is told.
func (p storedPolicy) forGuest() *guestv1.ConfigureRequest {
	part := &guestv1.ConfigureRequest{TrustedCa: p.GetCaCertificate(), Filesystem: p.GetFilesystem(), Env: map[string]string{}}
	for _, secret := range p.GetSecrets() {
		if secret.GetEnv() != "" {
			part.Env[secret.GetEnv()] = secret.GetPlaceholder()
		}
	}
	return part
}

// SetPolicy implements agentv1.PolicyServiceHandler.
func (m *Manager) SetPolicy(ctx context.Context, request *agentv1.SetPolicyRequest) (*agentv1.SetPolicyResponse, error) {
	s, err := m.find(request.GetSandboxId())
	if m.life.Err() != nil {
		return nil, errClosed
	}
	// A sandbox that is not here has no connections, and one that comes later brings its policy.
	if err == nil && s.adoptPolicy(request.GetPolicy()) {
		s.reconfigure(ctx)
	}
	return &agentv1.SetPolicyResponse{}, nil
}

// adoptPolicy puts a policy in force unless it is older than the sandbox's. It needs no hold on the sandbox.
func (s *sandbox) adoptPolicy(policy *agentv1.Policy) (guestAffected bool) {
	newer := func(r record) bool { return policy != nil && policy.GetVersion() >= r.Policy.GetVersion() }
	if current := s.current(); !newer(current) || proto.Equal(policy, current.Policy.Policy) {
		return false
	}
	s.egress.SetPolicy(policy)
	err := s.apply(func(r *record) {
		if newer(*r) {
			guestAffected = !proto.Equal(r.Policy.forGuest(), storedPolicy{policy}.forGuest())
			r.Policy = storedPolicy{policy}
		}
	}, true)
	// One that is starting may have no folder yet, and writes its record later.
	if err != nil && s.ended() == nil && s.current().State != starting {
		slog.Error("cannot keep a sandbox's policy on disk", "sandbox", s.id, "error", err)
	}
	return guestAffected
}

// adoptPolicy is for a change that brings a policy along, and will configure the guest itself.
func (m *Manager) adoptPolicy(id string, policy *agentv1.Policy) {
	if s, err := m.find(id); err == nil && s.adoptPolicy(policy) && s.current().State != paused {
		go s.reconfigure(m.life) // The change may turn out to have nothing to do.
	}
}

// reconfigure tells the guest of its policy as soon as nothing else has the sandbox, since that would end a quiesce.
func (s *sandbox) reconfigure(ctx context.Context) {
	free, done := s.acquireIfFree(), make(chan struct{})
	if !free && !s.reconfiguring.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer close(done)
		if !free {
			s.acquireRegardless()
			s.reconfiguring.Store(false)
		}
		defer s.release()
		if s.machine == nil || s.ended() != nil {
			return
		}
		if err := s.configure(s.life); err != nil && s.ended() == nil {
			slog.Warn("cannot tell a guest of its new policy, which holds all the same", "sandbox", s.id, "error", err)
		}
	}()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(guestCourtesy):
	}
}

// connect gives s.machine its way out, until it is detached.
func (s *sandbox) connect() error {
	if s.egress.Attached() {
		return nil
	}
	streams, queries, err := s.machine.Link.Listen()
	if err == nil {
		s.egress.Attach(streams, queries)
	}
	return err
}
