package rest

import (
	"context"
	"net/url"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

func (s *server) CreateWebhook(ctx context.Context, request api.CreateWebhookRequestObject) (api.CreateWebhookResponseObject, error) {
	body := request.Body
	hook, secret, err := s.ops.CreateWebhook(ctx, who(ctx), seed(ctx), webhooks.Webhook{
		URL: body.URL, Events: retyped[string](body.Events), Description: body.Description, Enabled: body.Enabled,
	})
	shown := webhookOf(hook)
	shown.Secret = secret
	return api.CreateWebhook201JSONResponse(shown), err
}

func (s *server) ListWebhooks(ctx context.Context, request api.ListWebhooksRequestObject) (api.ListWebhooksResponseObject, error) {
	page, err := s.ops.ListWebhooks(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListWebhooks200JSONResponse{Items: each(page.Items, webhookOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetWebhook(ctx context.Context, request api.GetWebhookRequestObject) (api.GetWebhookResponseObject, error) {
	hook, err := s.ops.GetWebhook(ctx, who(ctx), request.Webhook)
	return api.GetWebhook200JSONResponse(webhookOf(hook)), err
}

func (s *server) UpdateWebhook(ctx context.Context, request api.UpdateWebhookRequestObject) (api.UpdateWebhookResponseObject, error) {
	body := request.Body
	change := ops.WebhookChange{URL: body.URL, Description: body.Description, Enabled: body.Enabled}
	if body.Events != nil {
		change.Events = retyped[string](body.Events)
	}
	hook, err := s.ops.UpdateWebhook(ctx, who(ctx), request.Webhook, change)
	return api.UpdateWebhook200JSONResponse(webhookOf(hook)), err
}

func (s *server) DeleteWebhook(ctx context.Context, request api.DeleteWebhookRequestObject) (api.DeleteWebhookResponseObject, error) {
	return api.DeleteWebhook204Response{}, s.ops.DeleteWebhook(ctx, who(ctx), request.Webhook)
}

func (s *server) RotateWebhookSecret(ctx context.Context, request api.RotateWebhookSecretRequestObject) (api.RotateWebhookSecretResponseObject, error) {
	overlap := time.Duration(request.Body.OverlapSeconds) * time.Second
	hook, secret, err := s.ops.RotateWebhookSecret(ctx, who(ctx), seed(ctx), request.Webhook, overlap)
	shown := webhookOf(hook)
	shown.Secret = secret
	return api.RotateWebhookSecret200JSONResponse(shown), err
}

func (s *server) TestWebhook(ctx context.Context, request api.TestWebhookRequestObject) (api.TestWebhookResponseObject, error) {
	delivery, err := s.ops.TestWebhook(ctx, who(ctx), seed(ctx), request.Webhook)
	return api.TestWebhook202JSONResponse(deliveryOf(delivery)), err
}

func (s *server) RedeliverWebhook(ctx context.Context, request api.RedeliverWebhookRequestObject) (api.RedeliverWebhookResponseObject, error) {
	delivery, err := s.ops.Redeliver(ctx, who(ctx), seed(ctx), request.Webhook, request.Delivery)
	return api.RedeliverWebhook202JSONResponse(deliveryOf(delivery)), err
}

func (s *server) GetWebhookDelivery(ctx context.Context, request api.GetWebhookDeliveryRequestObject) (api.GetWebhookDeliveryResponseObject, error) {
	delivery, err := s.ops.GetDelivery(ctx, who(ctx), request.Webhook, request.Delivery)
	return api.GetWebhookDelivery200JSONResponse(deliveryOf(delivery)), err
}

func (s *server) ListWebhookDeliveries(ctx context.Context, request api.ListWebhookDeliveriesRequestObject) (api.ListWebhookDeliveriesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListDeliveries(ctx, who(ctx), request.Webhook, string(params.State),
		ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListWebhookDeliveries200JSONResponse{Items: each(page.Items, deliveryOf), NextCursor: nextCursor(page)}, err
}

func webhookOf(hook webhooks.Webhook) api.Webhook {
	shown := api.Webhook{
		ID: hook.ID, URL: hook.URL, Events: retyped[api.WebhookEventType](hook.Events), Description: hook.Description,
		Enabled: hook.Enabled, CreatedAt: hook.CreatedAt.UTC(),
	}
	if parsed, err := url.Parse(hook.URL); err == nil {
		shown.Host = parsed.Host
	}
	return shown
}

func deliveryOf(delivery webhooks.Delivery) api.WebhookDelivery {
	return api.WebhookDelivery{
		ID: delivery.ID, Webhook: delivery.WebhookID, MessageID: delivery.MessageID, Type: delivery.Type, Event: delivery.EventID,
		State: api.WebhookDeliveryState(delivery.State), NextAttemptAt: utc(delivery.NextAttemptAt), CreatedAt: delivery.CreatedAt.UTC(),
		Attempts: each(delivery.Attempts, func(a webhooks.Attempt) api.WebhookAttempt {
			return api.WebhookAttempt{StartedAt: a.At, DurationMs: a.DurationMs, Status: a.Status, Response: a.Response, Error: a.Error}
		}),
	}
}
