package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/secrets"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const deliveryTimeout = 30 * time.Second

// DeliverPolicy hastens what hosts do by themselves: each compares its policies' versions with the view assignments, and
// asks for those that it lacks. So nothing is lost if this fails or is never called.
func (s *Scheduler) DeliverPolicy(ctx context.Context, request *schedulerv1.DeliverPolicyRequest) (*schedulerv1.Done, error) {
	if id := request.GetSandboxId(); id != "" {
		if _, err := s.findSandbox(ctx, &schedulerv1.Caller{TenantId: request.GetTenantId()}, id); err != nil {
			return nil, err
		}
		return done(s.deliverPolicy(ctx, id))
	}
	byHost, err := s.queries.ListPolicyRecipients(ctx, request.GetTenantId(), s.config.HostGrace)
	if err != nil {
		return nil, err
	}
	// A host that fails delays no other.
	var hosts errgroup.Group
	for _, sandboxIDs := range byHost {
		hosts.Go(func() error { return s.deliverToHost(ctx, sandboxIDs) })
	}
	return done(hosts.Wait())
}

func (s *Scheduler) deliverToHost(ctx context.Context, sandboxIDs []string) error {
	deliveries, live := errgroup.WithContext(ctx)
	deliveries.SetLimit(callsAtOnce)
	for _, id := range sandboxIDs {
		if live.Err() == nil {
			deliveries.Go(func() error { return s.deliverPolicy(ctx, id) })
		}
	}
	return cmp.Or(deliveries.Wait(), ctx.Err())
}

func (s *Scheduler) deliverPolicy(ctx context.Context, id string) error {
	return s.persist(ctx, "sandbox "+id, func() error {
		ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
		defer cancel()
		row, err := s.queries.GetSandbox(ctx, id)
		if err == nil && (row.Sandbox.State == db.Creating || row.Sandbox.PendingOrigin != nil) {
			// Its host may be starting it under the policy before, and yet not know it.
			if err = await(ctx, s.drive(ctx, row.Sandbox)); err == nil {
				row, err = s.queries.GetSandbox(ctx, id)
			}
		}
		box := row.Sandbox
		if err != nil || box.State == db.Paused || box.State == db.Deleting || box.EndedAt.Valid || row.HostLost {
			return err
		}
		rules, err := s.policyOfRow(ctx, row)
		if err != nil {
			return err
		}
		host := clientOf(s, agentv1.NewPolicyServiceClient, box.HostID, row.Address)
		_, err = host.SetPolicy(ctx, &agentv1.SetPolicyRequest{SandboxId: id, Policy: rules})
		return err
	})
}

// policyToStart returns nil unless the row's change starts a machine, or brings a sandbox to a host.
func (s *Scheduler) policyToStart(ctx context.Context, row db.GetSandboxRow) (*agentv1.Policy, error) {
	if goalOf(row.Sandbox) != db.Running && row.Sandbox.PendingStep != stepAdopt {
		return nil, nil
	}
	return s.policyOfRow(ctx, row)
}

// policyOfRow reads nothing, unless the tenant's library has changed since it was last read.
func (s *Scheduler) policyOfRow(ctx context.Context, row db.GetSandboxRow) (*agentv1.Policy, error) {
	box := row.Sandbox
	if library, kept := s.policies.Kept(box.TenantID, row.LibraryRevision); kept && library.Authority != "" {
		stored := policy.Sandbox{Document: box.Policy, Grants: box.PolicyGrants, Revision: box.PolicyRevision}
		return library.Resolve(stored, time.Now()).ForHost(), nil
	}
	effective, err := s.effectivePolicy(ctx, box)
	return effective.ForHost(), err
}

// effectivePolicy also makes the tenant's certificate authority, the first time. Every guest trusts it from the start,
// since a later change may need it.
func (s *Scheduler) effectivePolicy(ctx context.Context, box db.Sandbox) (policy.Effective, error) {
	effective, err := s.policies.Effective(ctx, s.pool, box.TenantID, box.ID)
	if err != nil || effective.Authority != "" {
		return effective, err
	}
	if err := s.secrets().EnsureAuthority(ctx, box.TenantID); err != nil {
		return effective, err
	}
	return s.policies.Effective(ctx, s.pool, box.TenantID, box.ID)
}

func (s *Scheduler) secrets() secrets.Store { return secrets.Store{Pool: s.pool, Keys: s.config.Keys} }

// GetPolicy answers a host for one of its sandboxes.
func (s *Scheduler) GetPolicy(ctx context.Context, request *schedulerv1.GetPolicyRequest) (*agentv1.Policy, error) {
	row, err := s.sandboxOfCallingHost(ctx, request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return s.policyOfRow(ctx, row)
}

// GetSecrets gives a host the secrets that one of its sandboxes has now, and no others.
func (s *Scheduler) GetSecrets(ctx context.Context, request *schedulerv1.GetSecretsRequest) (*schedulerv1.GetSecretsResponse, error) {
	row, err := s.sandboxOfCallingHost(ctx, request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	rules, err := s.policyOfRow(ctx, row)
	if err != nil {
		return nil, err
	}
	var secretIDs []string
	for _, binding := range rules.GetSecrets() {
		secretIDs = append(secretIDs, binding.GetSecretId())
	}
	values, err := s.secrets().Open(ctx, row.Sandbox.TenantID, secretIDs)
	if err != nil {
		return nil, err
	}
	answer := &schedulerv1.GetSecretsResponse{}
	for _, value := range values {
		answer.Secrets = append(answer.Secrets, &schedulerv1.SecretValue{SecretId: value.ID, Version: uint64(value.Version), Value: value.Bytes})
	}
	if answer.CaKey, err = s.secrets().AuthorityKey(ctx, row.Sandbox.TenantID); err != nil {
		return nil, err
	}
	return answer, nil
}

func (s *Scheduler) sandboxOfCallingHost(ctx context.Context, id string) (db.GetSandboxRow, error) {
	if ids.Valid(id) {
		switch row, err := s.queries.GetSandbox(ctx, id); {
		case errors.Is(err, pgx.ErrNoRows):
		case err != nil:
			return row, err
		case row.Sandbox.HostID == rpc.Caller(ctx).HostID && !row.Sandbox.EndedAt.Valid && !row.HostLost:
			return row, nil
		}
	}
	return db.GetSandboxRow{}, problem.New(problem.NotFound, "this host has no sandbox %q", id)
}
