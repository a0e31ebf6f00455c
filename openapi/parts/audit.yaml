paths:
  /v1/audit-events:
    get:
      operationId: listAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.list, read: true}
      summary: List the tenant's audit events
      description: |
        Newest first. An event is listed as soon as its request has been answered.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditEventList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/audit-events/follow:
    get:
      operationId: followAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.follow}
      summary: Follow the tenant's audit log
      description: |
        Sends events as they are sealed, in the order of the chain.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditCursor'
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/AuditStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/audit-events/export:
    get:
      operationId: exportAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.export, request: [format, sandbox, since, until]}
      summary: Export the tenant's audit log
      description: |
        Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditFormat'
      responses:
        '200':
          description: One event a line.
          content:
            application/jsonl:
              schema: {type: string, format: binary}
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}

  /v1/audit-events/verify:
    get:
      operationId: verifyAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.verify, answer: [intact, fault]}
      summary: Verify the tenant's audit log
      description: |
        Checks the hash chain, and names the first event that was changed, removed or reordered.
      parameters:
        - $ref: '#/components/parameters/AuditAnchor'
      responses:
        '200':
          description: The result, whether or not the chain is intact.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditVerification'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/audit-retention:
    get:
      operationId: getAuditRetention
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.get_retention, read: true}
      summary: Get how long the tenant's audit events are kept
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/audit-events:
    get:
      operationId: listAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.list, request: [tenant]}
      summary: List the platform's or a tenant's audit events
      description: |
        Newest first. An event is listed as soon as its request has been answered.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditEventList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/audit-events/follow:
    get:
      operationId: followAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.follow, request: [tenant]}
      summary: Follow the platform's or a tenant's audit log
      description: |
        Sends events as they are sealed, in the order of the chain.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditCursor'
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/AuditStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/audit-events/export:
    get:
      operationId: exportAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.export, request: [tenant, format, sandbox, since, until]}
      summary: Export the platform's or a tenant's audit log
      description: |
        Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditFormat'
      responses:
        '200':
          description: One event a line.
          content:
            application/jsonl:
              schema: {type: string, format: binary}
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/audit-events/verify:
    get:
      operationId: verifyAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.verify, request: [tenant], answer: [intact, fault]}
      summary: Verify the platform's or a tenant's audit log
      description: |
        Checks the hash chain, and names the first event that was changed, removed or reordered.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditAnchor'
      responses:
        '200':
          description: The result, whether or not the chain is intact.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditVerification'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/audit-retention:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: getTenantAuditRetention
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.get_retention, read: true}
      summary: Get how long a tenant's audit events are kept
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: setTenantAuditRetention
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.set_retention, answer: [retention_days]}
      summary: Set how long a tenant's audit events are kept
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AuditRetention'}
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    AuditTenant:
      name: tenant
      in: query
      description: The tenant whose log to read. Without it, the platform's own.
      schema: {$ref: '#/components/schemas/ID'}
    AuditSandbox:
      name: sandbox
      in: query
      description: Only events of this sandbox.
      schema: {$ref: '#/components/schemas/ID'}
    AuditActor:
      name: actor
      in: query
      description: Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
      schema: {type: string, minLength: 1, maxLength: 256, pattern: '^[^\x00]*$'}
    AuditAction:
      name: action
      in: query
      description: Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
      schema: {type: string, maxLength: 128, pattern: '^[a-z_]+\.([a-z_]+|\*)$', example: command.exec}
    AuditOutcome:
      name: outcome
      in: query
      description: Only events that ended so.
      schema: {$ref: '#/components/schemas/AuditOutcome'}
    AuditTrace:
      name: trace_id
      in: query
      description: Only events of this trace.
      schema: {type: string, pattern: '^[0-9a-f]{32}$'}
    AuditSince:
      name: since
      in: query
      description: Only events at or after this time.
      schema: {type: string, format: date-time}
    AuditUntil:
      name: until
      in: query
      description: Only events before this time.
      schema: {type: string, format: date-time}
    AuditReads:
      name: reads
      in: query
      description: |
        Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
        and a follow has none. A follow never has the follower's own.
      schema: {type: boolean}
    AuditCursor:
      name: cursor
      in: query
      description: The cursor of the last line received, or `0` for the whole log. Without it, the stream starts now.
      schema: {type: string, pattern: '^[0-9]{1,18}$'}
    AuditFormat:
      name: format
      in: query
      description: JSON Lines of `AuditEvent`, or CSV.
      schema: {type: string, enum: [jsonl, csv], default: jsonl}
    AuditAnchor:
      name: anchor
      in: query
      description: The `sequence` and `hash` of an event as you saw it earlier, joined by a colon. The chain must still hold it.
      schema: {type: string, pattern: '^[1-9][0-9]{0,17}:[0-9a-f]{64}$'}

  schemas:
    AuditOutcome:
      type: string
      description: '`started` means that the end is not known. If it becomes known, a later event names this one in `details.start_event`.'
      enum: [started, succeeded, refused, failed, interrupted]
    AuditEvent:
      type: object
      required: [id, time, action, outcome, actor, delegators, details]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        tenant: {type: string, description: Absent in the platform's log.}
        time: {type: string, format: date-time, description: When the action began.}
        action: {type: string, example: command.exec}
        outcome: {$ref: '#/components/schemas/AuditOutcome'}
        code: {type: string, description: 'The code of the problem, if there was one.'}
        actor: {type: string, description: 'A key, user or token; or `system`, `anonymous` or, in a summary, `several`.'}
        delegators: {type: array, items: {type: string}, description: 'Those for whom the actor acted, from the root down.'}
        sandbox: {type: string}
        trace_id: {type: string}
        source_address: {type: string}
        details: {type: object, additionalProperties: true, description: What is particular to the action.}
        read: {type: boolean, description: 'Marks a plain read, such as a list of sandboxes, that was not refused.'}
        sequence: {type: integer, format: int64, description: 'Its place in the chain, from 1 and with no gap. Absent until it is sealed.'}
        previous_hash: {type: string}
        hash: {type: string}
    AuditEventList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/AuditEvent'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    AuditStreamEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: '`ready` comes first. `lost` means that retention removed events after the cursor, and `error` ends the stream.'
          enum: [ready, event, lost, keepalive, error]
        cursor: {type: string}
        event: {$ref: '#/components/schemas/AuditEvent'}
        lost_events: {type: integer, format: int64}
        error: {$ref: '#/components/schemas/Problem'}
    AuditVerification:
      type: object
      required: [intact, events, pruned_events]
      properties:
        intact: {type: boolean}
        events: {type: integer, format: int64, description: How many events the chain should hold.}
        pruned_events: {type: integer, format: int64, description: How many retention has removed from its start.}
        anchor: {type: string, description: 'The end of an intact chain, to keep elsewhere and pass to a later check.'}
        fault: {$ref: '#/components/schemas/AuditFault'}
    AuditFault:
      type: object
      required: [kind, sequence, detail]
      properties:
        kind: {type: string, enum: [changed, removed, reordered]}
        sequence: {type: integer, format: int64}
        event: {type: string, description: 'The id of the event, unless it is gone.'}
        detail: {type: string}
    AuditRetention:
      type: object
      additionalProperties: false
      required: [retention_days]
      properties:
        retention_days: {type: integer, nullable: true, minimum: 1, maximum: 36500, description: Null for the operator's default.}
