package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/agent/egress/mask"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	fetchTimeout = 10 * time.Second
	// refetchAfter keeps a guest from making its host call the scheduler at will.
	refetchAfter = time.Second
)

// vault holds a sandbox's secrets and the key of its tenant's authority, in memory alone, from their first use.
type vault struct {
	sandboxID string
	fetch     func(context.Context, *schedulerv1.GetSecretsRequest) (*schedulerv1.GetSecretsResponse, error)

	mutex sync.Mutex
	held  *holdings
	// The last fetch was for this version of the policy.
	triedAt      time.Time
	triedVersion uint64
	failure      error
}

// holdings never change.
type holdings struct {
	values map[string]secretValue
	// authority is nil if the policy has none.
	authority *authority
}

type secretValue struct {
	version uint64
	text    string
	forms   *mask.Forms
}

func (h *holdings) suffice(r *rules) bool {
	return h != nil && h.authority.certificate() == r.policy.GetCaCertificate() && !slices.ContainsFunc(r.secrets, func(b binding) bool {
		value, known := h.values[b.GetSecretId()]
		return !b.expired && (!known || value.version != b.GetVersion())
	})
}

// open returns what the rules need, or what the scheduler has in its place. A fetch that ctx cuts short does not count as
// a try, so the guest must have no way to end ctx.
func (v *vault) open(ctx context.Context, r *rules) (*holdings, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.held.suffice(r) {
		return v.held, nil
	}
	if r.policy.GetVersion() > v.triedVersion || time.Since(v.triedAt) > refetchAfter {
		err := v.refresh(ctx, r)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil && v.failure == nil {
			slog.Warn("cannot fetch a sandbox's secrets", "sandbox", v.sandboxID, "error", err)
		}
		v.triedAt, v.triedVersion, v.failure = time.Now(), r.policy.GetVersion(), err
	}
	return v.held, v.failure
}

func (v *vault) refresh(ctx context.Context, r *rules) error {
	if v.fetch == nil {
		return errors.New("this host has no scheduler")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	fetched, err := v.fetch(ctx, &schedulerv1.GetSecretsRequest{SandboxId: v.sandboxID})
	if err != nil {
		return err
	}
	held := &holdings{values: map[string]secretValue{}}
	if certificate := r.policy.GetCaCertificate(); certificate != "" {
		if held.authority, err = newAuthority(certificate, fetched.GetCaKey()); err != nil {
			return err
		}
	}
	for _, secret := range r.secrets {
		if v.held != nil && v.held.values[secret.GetSecretId()].forms != nil {
			held.values[secret.GetSecretId()] = v.held.values[secret.GetSecretId()] // It is masked even if it is no longer given.
		}
	}
	for _, secret := range fetched.GetSecrets() {
		text := string(secret.GetValue())
		held.values[secret.GetSecretId()] = secretValue{secret.GetVersion(), text, mask.FormsOf(text)}
	}
	v.held = held
	return nil
}

func (v *vault) leaf(ctx context.Context, r *rules, host string) (*tls.Certificate, error) {
	if r.policy.GetCaCertificate() == "" {
		return nil, errors.New("the policy has no certificate authority")
	}
	// An authority that is at hand can still explain why the secrets are not.
	held, err := v.open(ctx, r)
	if held == nil || held.authority == nil {
		return nil, errors.Join(errors.New("the certificate authority's key is not at hand"), err)
	}
	return held.authority.leaf(host)
}

func (v *vault) forget() {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.held, v.triedAt, v.failure = nil, time.Time{}, nil
}
