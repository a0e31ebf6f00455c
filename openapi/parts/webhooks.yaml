paths:
  /v1/webhooks:
    post:
      operationId: createWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-holds-secret: true
      x-audit: {action: webhook.create, creates: webhook, answer: [host, events, enabled]}
      summary: Create a webhook
      description: |
        The caller must also be able to read what the webhook will be told: `sandboxes:read` for `sandbox.*`,
        `snapshots:read` for `snapshot.*`, `approvals:read` for `approval.*` and `audit:read` for the other types.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateWebhookRequest'}
      responses:
        '201':
          description: The webhook, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listWebhooks
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.list, read: true}
      summary: List webhooks
      description: |
        Newest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    get:
      operationId: getWebhook
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.get, read: true}
      summary: Get a webhook
      responses:
        '200':
          description: The webhook.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.update, answer: [host, events, enabled]}
      summary: Change a webhook
      description: |
        A change of `events` needs the scopes to read them. A change of `url` needs those of every type that the webhook
        takes or has deliveries of.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateWebhookRequest'}
      responses:
        '200':
          description: The changed webhook.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.delete}
      summary: Delete a webhook and its deliveries
      responses:
        '204':
          description: The webhook is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}/rotate:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    post:
      operationId: rotateWebhookSecret
      tags: [webhooks]
      x-scope: webhooks:write
      x-holds-secret: true
      x-audit: {action: webhook.rotate, request: [overlap_seconds]}
      summary: Replace a webhook's secret
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RotateWebhookSecretRequest'}
      responses:
        '200':
          description: The webhook, with its new secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}/test:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    post:
      operationId: testWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.test, creates: delivery}
      summary: Send a message of the type `webhook.test`
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '202':
          description: The delivery, which is under way.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}/deliveries:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    get:
      operationId: listWebhookDeliveries
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.list_deliveries, read: true}
      summary: List a webhook's deliveries
      description: |
        Newest first. They are kept for 7 days.
      parameters:
        - $ref: '#/components/parameters/DeliveryState'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDeliveryList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}/deliveries/{delivery}:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
      - $ref: '#/components/parameters/DeliveryID'
    get:
      operationId: getWebhookDelivery
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.get_delivery, read: true}
      summary: Get a delivery
      responses:
        '200':
          description: The delivery.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/webhooks/{webhook}/deliveries/{delivery}/redeliver:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
      - $ref: '#/components/parameters/DeliveryID'
    post:
      operationId: redeliverWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.redeliver, creates: redelivery}
      summary: Send a delivery's message again
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '202':
          description: A new delivery with the same `message_id`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    WebhookID:
      name: webhook
      in: path
      required: true
      description: The webhook's id.
      schema: {$ref: '#/components/schemas/ID'}
    DeliveryID:
      name: delivery
      in: path
      required: true
      description: The delivery's id.
      schema: {$ref: '#/components/schemas/ID'}
    DeliveryState:
      name: state
      in: query
      description: Only deliveries in this state.
      schema: {$ref: '#/components/schemas/WebhookDeliveryState'}

  schemas:
    WebhookURL: {type: string, minLength: 1, maxLength: 2048, pattern: '^[!-~]*$', example: 'https://example.com/hooks'}
    WebhookDescription: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
    WebhookEventType:
      type: string
      description: '`audit.event` is every event of the audit log. Any other type is the events of that action.'
      enum: [sandbox.created, sandbox.paused, sandbox.resumed, sandbox.rolled_back, sandbox.unreachable, sandbox.reachable,
        sandbox.moved, sandbox.change_failed, sandbox.failed, sandbox.deleted, snapshot.created, snapshot.deleted,
        volume.created, volume.resized, volume.lost, volume.found, volume.reverted, volume.deleted,
        build.started, build.succeeded, build.failed, build.cancelled,
        approval.requested, approval.decided, approval.ended, audit.event]
    WebhookEventTypes: {type: array, minItems: 1, maxItems: 64, uniqueItems: true, items: {$ref: '#/components/schemas/WebhookEventType'}}
    CreateWebhookRequest:
      type: object
      additionalProperties: false
      required: [url, events]
      properties:
        url: {$ref: '#/components/schemas/WebhookURL'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {$ref: '#/components/schemas/WebhookDescription'}
        enabled: {type: boolean, default: true}
    UpdateWebhookRequest:
      type: object
      additionalProperties: false
      properties:
        url: {$ref: '#/components/schemas/WebhookURL'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
        enabled: {type: boolean, description: What happens while a webhook is disabled is never sent to it.}
    RotateWebhookSecretRequest:
      type: object
      additionalProperties: false
      properties:
        overlap_seconds: {type: integer, minimum: 0, maximum: 604800, default: 86400, description: How long the old secret signs as well.}
    Webhook:
      type: object
      required: [id, url, host, events, description, enabled, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        url: {type: string}
        host: {type: string, description: 'The host and port of `url`, which is all that the audit log keeps of it.'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {type: string}
        enabled: {type: boolean}
        secret: {type: string, description: 'The signing secret, present only in the answer that makes it.'}
        created_at: {type: string, format: date-time}
    WebhookList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Webhook'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    WebhookDeliveryState: {type: string, enum: [pending, succeeded, failed]}
    WebhookDelivery:
      type: object
      required: [id, webhook, message_id, type, state, attempts, next_attempt_at, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        webhook: {$ref: '#/components/schemas/ID'}
        message_id: {type: string, description: The `webhook-id` header.}
        type: {type: string}
        event: {type: string, description: The id of the audit event. A test has none.}
        state: {$ref: '#/components/schemas/WebhookDeliveryState'}
        attempts: {type: array, items: {$ref: '#/components/schemas/WebhookAttempt'}}
        next_attempt_at: {type: string, format: date-time, nullable: true}
        created_at: {type: string, format: date-time}
    WebhookAttempt:
      type: object
      required: [started_at, duration_ms]
      properties:
        started_at: {type: string, format: date-time}
        duration_ms: {type: integer, format: int64}
        status: {type: integer, description: The receiver's HTTP status.}
        response: {type: string, description: The first KiB of its answer.}
        error: {type: string, description: Why there was no answer.}
    WebhookDeliveryList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/WebhookDelivery'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
