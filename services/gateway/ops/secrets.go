package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/secrets"
)

func (s *Service) secrets() secrets.Store { return secrets.Store{Pool: s.pool, Keys: s.config.Keys} }

// CreateSecret makes a secret with the name, description and hosts of wanted.
func (s *Service) CreateSecret(ctx context.Context, who auth.Principal, seed Seed, wanted secrets.Secret, value string) (secrets.Secret, error) {
	if err := who.Require(auth.SecretsWrite); err != nil {
		return secrets.Secret{}, err
	}
	wanted.ID = seed.id(0)
	made, err := s.secrets().Create(ctx, who.TenantID, wanted, value)
	return made, s.spreadKeepingRules(ctx, who.TenantID, err)
}

// ListSecrets lists secrets, newest first. An empty name passes all.
func (s *Service) ListSecrets(ctx context.Context, who auth.Principal, name string, page PageRequest) (Page[secrets.Secret], error) {
	if err := who.Require(auth.SecretsRead); err != nil {
		return Page[secrets.Secret]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]secrets.Secret, error) {
		return s.secrets().List(ctx, who.TenantID, name, before.time, before.id, page.rowLimit())
	}, func(secret secrets.Secret) position { return position{secret.CreatedAt, secret.ID} })
}

// GetSecret returns all of a secret but its value.
func (s *Service) GetSecret(ctx context.Context, who auth.Principal, id string) (secrets.Secret, error) {
	if err := who.Require(auth.SecretsRead); err != nil {
		return secrets.Secret{}, err
	}
	secret, err := s.secrets().Get(ctx, who.TenantID, id)
	return secret, databaseError(ctx, err)
}

// UpdateSecret changes a secret, for running sandboxes too.
func (s *Service) UpdateSecret(ctx context.Context, who auth.Principal, id string, change secrets.Change) (secrets.Secret, error) {
	if err := who.Require(auth.SecretsWrite); err != nil {
		return secrets.Secret{}, err
	}
	secret, err := s.secrets().Update(ctx, who.TenantID, id, change)
	return secret, s.spreadKeepingRules(ctx, who.TenantID, err)
}

// DeleteSecret removes a secret, from running sandboxes too.
func (s *Service) DeleteSecret(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.SecretsWrite); err != nil {
		return err
	}
	return s.spreadKeepingRules(ctx, who.TenantID, s.secrets().Delete(ctx, who.TenantID, id))
}

// spreadKeepingRules is spread for a change that no command rule rests on, and so leaves those cached.
func (s *Service) spreadKeepingRules(ctx context.Context, tenantID string, failure error) error {
	if failure != nil {
		return databaseError(ctx, failure)
	}
	return s.deliverPolicy(ctx, tenantID, "")
}
