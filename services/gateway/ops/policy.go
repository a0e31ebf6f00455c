package ops

import (
	"context"
	"errors"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// GetEffectivePolicy returns all that holds for a sandbox now.
func (s *Service) GetEffectivePolicy(ctx context.Context, who auth.Principal, id string) (policy.Effective, error) {
	if err := s.requireSandbox(ctx, who, auth.SandboxesRead, id); err != nil {
		return policy.Effective{}, err
	}
	effective, err := s.policies.reader.Effective(ctx, s.pool, who.TenantID, id)
	return effective, databaseError(ctx, err)
}

// GetCeiling returns a tenant's ceiling.
func (s *Service) GetCeiling(ctx context.Context, who auth.Principal, realm Realm) (policy.Ceiling, error) {
	tenantID, err := s.enter(ctx, who, realm, auth.PoliciesRead)
	if err != nil {
		return policy.Ceiling{}, err
	}
	library, err := s.policies.reader.Library(ctx, s.pool, tenantID)
	if err != nil {
		return policy.Ceiling{}, databaseError(ctx, err)
	}
	return library.Ceiling, nil
}

// SetCeiling replaces a tenant's ceiling, and puts it in force.
func (s *Service) SetCeiling(ctx context.Context, who auth.Principal, tenantID string, ceiling policy.Ceiling) (policy.Ceiling, error) {
	if err := who.Require(auth.Admin); err != nil {
		return policy.Ceiling{}, err
	}
	ceiling, err := policy.SetCeiling(ctx, s.pool, tenantID, ceiling)
	s.verdicts.forget(tenantID)
	return ceiling, s.spread(ctx, tenantID, ifMissing(err, notFound("tenant", tenantID)))
}

func (s *Service) profiles(ctx context.Context, who auth.Principal, realm Realm, scope auth.Scope) (policy.Profiles, error) {
	tenantID, err := s.enter(ctx, who, realm, scope)
	return policy.Profiles{Pool: s.pool, TenantID: tenantID}, err
}

// CreatePolicyProfile makes a profile with the name, description and policy of wanted. The Platform's are shared.
func (s *Service) CreatePolicyProfile(ctx context.Context, who auth.Principal, realm Realm, seed Seed, wanted policy.Profile) (policy.Profile, error) {
	profiles, err := s.profiles(ctx, who, realm, auth.PoliciesWrite)
	if err != nil {
		return policy.Profile{}, err
	}
	wanted.ID = seed.id(0)
	made, err := profiles.Create(ctx, wanted, policy.RightsOf(who))
	return made, s.spread(ctx, profiles.TenantID, err)
}

// ListPolicyProfiles lists profiles, shared ones included, newest first. An empty name passes all.
func (s *Service) ListPolicyProfiles(ctx context.Context, who auth.Principal, realm Realm, name string, page PageRequest) (Page[policy.Profile], error) {
	profiles, err := s.profiles(ctx, who, realm, auth.PoliciesRead)
	if err != nil {
		return Page[policy.Profile]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]policy.Profile, error) {
		return profiles.List(ctx, name, before.time, before.id, page.rowLimit())
	}, func(p policy.Profile) position { return position{p.CreatedAt, p.ID} })
}

// GetPolicyProfile returns a profile.
func (s *Service) GetPolicyProfile(ctx context.Context, who auth.Principal, realm Realm, id string) (policy.Profile, error) {
	profiles, err := s.profiles(ctx, who, realm, auth.PoliciesRead)
	if err != nil {
		return policy.Profile{}, err
	}
	profile, err := profiles.Get(ctx, id)
	return profile, databaseError(ctx, err)
}

// UpdatePolicyProfile replaces a profile's policy or description, whichever is set, and puts it in force.
func (s *Service) UpdatePolicyProfile(
	ctx context.Context, who auth.Principal, realm Realm, id string, document *policy.Document, description *string,
) (policy.Profile, error) {
	profiles, err := s.profiles(ctx, who, realm, auth.PoliciesWrite)
	if err != nil {
		return policy.Profile{}, err
	}
	profile, err := profiles.Update(ctx, id, document, description, policy.RightsOf(who))
	return profile, s.spread(ctx, profiles.TenantID, err)
}

// DeletePolicyProfile removes a profile that nothing uses.
func (s *Service) DeletePolicyProfile(ctx context.Context, who auth.Principal, realm Realm, id string) error {
	profiles, err := s.profiles(ctx, who, realm, auth.PoliciesWrite)
	if err != nil {
		return err
	}
	return databaseError(ctx, profiles.Delete(ctx, id))
}

// spread puts in force a change to what a tenant's sandboxes rest on, or with no tenant everyone's, unless it failed.
func (s *Service) spread(ctx context.Context, tenantID string, failure error) error {
	if failure == nil {
		s.policies.forget("") // So will Postgres's notice of the change, which names no tenant.
	}
	return s.spreadKeepingRules(ctx, tenantID, failure)
}

// deliverPolicy returns once hosts enforce what has been committed for a sandbox, or with no id for all of the tenant's.
func (s *Service) deliverPolicy(ctx context.Context, tenantID, sandboxID string) error {
	err := ask(ctx, s, s.scheduler.DeliverPolicy, &schedulerv1.DeliverPolicyRequest{TenantId: tenantID, SandboxId: sandboxID})
	if err == nil {
		return nil
	}
	return errors.Join(problem.New(problem.Unavailable,
		"the change is recorded, but a host or the scheduler does not answer; it will be in force there when they do"), err)
}
