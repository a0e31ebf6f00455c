package ops

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

// CreateWebhook makes a webhook with the URL, description, events and state of wanted, and returns it with its secret.
func (s *Service) CreateWebhook(ctx context.Context, who auth.Principal, seed Seed, wanted webhooks.Webhook) (webhooks.Webhook, string, error) {
	if err := requireSubscriber(who, wanted.Events); err != nil {
		return webhooks.Webhook{}, "", err
	}
	if err := webhooks.CheckURL(wanted.URL, s.config.Addresses); err != nil {
		return webhooks.Webhook{}, "", err
	}
	wanted.ID, wanted.SecretID = seed.id(0), seed.id(1)
	hook, err := webhooks.Create(ctx, s.pool, s.config.Keys, who.TenantID, wanted)
	if err != nil {
		return webhooks.Webhook{}, "", databaseError(ctx, err)
	}
	secret, err := hook.SecretFor(s.config.Keys, wanted.SecretID)
	return hook, secret, err
}

// requireSubscriber keeps a webhook from telling its maker what they could not read.
func requireSubscriber(who auth.Principal, eventTypes []string) error {
	if err := who.Require(auth.WebhooksWrite); err != nil {
		return err
	}
	for _, eventType := range eventTypes {
		scope := auth.AuditRead
		switch noun, _, _ := strings.Cut(eventType, "."); noun {
		case "sandbox":
			scope = auth.SandboxesRead
		case "build":
			scope = auth.TemplatesRead
		case "snapshot":
			scope = auth.SnapshotsRead
		case "volume":
			scope = auth.VolumesRead
		case "approval":
			scope = auth.ApprovalsRead
		}
		if err := who.Require(scope); err != nil {
			return err
		}
	}
	return nil
}

// ListWebhooks lists webhooks, newest first.
func (s *Service) ListWebhooks(ctx context.Context, who auth.Principal, page PageRequest) (Page[webhooks.Webhook], error) {
	if err := who.Require(auth.WebhooksRead); err != nil {
		return Page[webhooks.Webhook]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]webhooks.Webhook, error) {
		return webhooks.List(ctx, s.pool, who.TenantID, before.time, before.id, int(page.rowLimit()))
	}, func(hook webhooks.Webhook) position { return position{hook.CreatedAt, hook.ID} })
}

// onWebhook runs step on one of the caller's webhooks, if they hold scope.
func onWebhook[T any](ctx context.Context, who auth.Principal, scope auth.Scope, id string, step func(webhooks.Ref) (T, error)) (result T, err error) {
	if err := who.Require(scope); err != nil {
		return result, err
	}
	result, err = step(webhooks.Ref{TenantID: who.TenantID, ID: id})
	return result, databaseError(ctx, err)
}

// GetWebhook returns a webhook.
func (s *Service) GetWebhook(ctx context.Context, who auth.Principal, id string) (webhooks.Webhook, error) {
	return onWebhook(ctx, who, auth.WebhooksRead, id, func(ref webhooks.Ref) (webhooks.Webhook, error) {
		return webhooks.Get(ctx, s.pool, ref)
	})
}

// WebhookChange is what to change of a webhook. A zero field changes nothing.
type WebhookChange struct {
	URL         string
	Events      []string
	Description *string
	Enabled     *bool
}

// UpdateWebhook changes a webhook.
func (s *Service) UpdateWebhook(ctx context.Context, who auth.Principal, id string, change WebhookChange) (webhooks.Webhook, error) {
	return onWebhook(ctx, who, auth.WebhooksWrite, id, func(ref webhooks.Ref) (webhooks.Webhook, error) {
		return webhooks.Update(ctx, s.pool, ref, func(hook *webhooks.Webhook, delivered []string) error {
			if change.Description != nil {
				hook.Description = *change.Description
			}
			if change.Enabled != nil {
				hook.Enabled = *change.Enabled
			}
			if change.Events != nil {
				hook.Events = change.Events
			}
			if change.URL == "" {
				return requireSubscriber(who, change.Events)
			}
			// Earlier deliveries, of whatever type, can be sent again to the new URL.
			if err := requireSubscriber(who, slices.Concat(hook.Events, delivered)); err != nil {
				return err
			}
			hook.URL = change.URL
			return webhooks.CheckURL(hook.URL, s.config.Addresses)
		})
	})
}

// RotateWebhookSecret gives a webhook a new secret, and returns both.
func (s *Service) RotateWebhookSecret(ctx context.Context, who auth.Principal, seed Seed, id string, overlap time.Duration) (webhooks.Webhook, string, error) {
	hook, err := onWebhook(ctx, who, auth.WebhooksWrite, id, func(ref webhooks.Ref) (webhooks.Webhook, error) {
		return webhooks.Rotate(ctx, s.pool, s.config.Keys, ref, seed.id(0), overlap)
	})
	if err != nil {
		return hook, "", err
	}
	secret, err := hook.SecretFor(s.config.Keys, seed.id(0))
	return hook, secret, err
}

// DeleteWebhook removes a webhook and its deliveries.
func (s *Service) DeleteWebhook(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.WebhooksWrite); err != nil {
		return err
	}
	return databaseError(ctx, webhooks.Delete(ctx, s.pool, webhooks.Ref{TenantID: who.TenantID, ID: id}))
}

// TestWebhook sends a webhook a message that stands for no event.
func (s *Service) TestWebhook(ctx context.Context, who auth.Principal, seed Seed, id string) (webhooks.Delivery, error) {
	return onWebhook(ctx, who, auth.WebhooksWrite, id, func(ref webhooks.Ref) (webhooks.Delivery, error) {
		return s.webhooks.Test(ctx, ref, seed.id(0))
	})
}

// Redeliver sends a delivery's message again.
func (s *Service) Redeliver(ctx context.Context, who auth.Principal, seed Seed, id, deliveryID string) (webhooks.Delivery, error) {
	return onWebhook(ctx, who, auth.WebhooksWrite, id, func(ref webhooks.Ref) (webhooks.Delivery, error) {
		return s.webhooks.Redeliver(ctx, ref, deliveryID, seed.id(0))
	})
}

// GetDelivery returns one of a webhook's deliveries.
func (s *Service) GetDelivery(ctx context.Context, who auth.Principal, id, deliveryID string) (webhooks.Delivery, error) {
	return onWebhook(ctx, who, auth.WebhooksRead, id, func(ref webhooks.Ref) (webhooks.Delivery, error) {
		return webhooks.GetDelivery(ctx, s.pool, ref, deliveryID)
	})
}

// ListDeliveries lists a webhook's deliveries, newest first. An empty state passes all.
func (s *Service) ListDeliveries(ctx context.Context, who auth.Principal, id, state string, page PageRequest) (Page[webhooks.Delivery], error) {
	deliveries, err := onWebhook(ctx, who, auth.WebhooksRead, id, func(ref webhooks.Ref) ([]webhooks.Delivery, error) {
		before, err := page.position(endOfTime)
		if err != nil {
			return nil, err
		}
		return webhooks.ListDeliveries(ctx, s.pool, ref, state, before.time, before.id, int(page.rowLimit()))
	})
	return pageOf(deliveries, page, func(d webhooks.Delivery) position { return position{d.CreatedAt, d.ID} }), err
}
