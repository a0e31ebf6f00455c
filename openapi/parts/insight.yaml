paths:
  /v1/sandboxes/follow:
    get:
      operationId: followSandboxes
      tags: [sandboxes]
      x-scope: sandboxes:read
      x-audit: {action: sandbox.follow, request: [sandbox], read: true}
      summary: Follow sandboxes
      description: |
        Sends those that are not deleted, newest first, then `ready`, and then what has changed, about twice a second.
        After a broken connection, start afresh.
      parameters:
        - {name: sandbox, in: query, description: Only this sandbox., schema: {$ref: '#/components/schemas/ID'}}
        - {name: state, in: query, description: Only sandboxes in this state., schema: {$ref: '#/components/schemas/SandboxState'}}
        - name: label
          in: query
          description: As in `listSandboxes`.
          schema:
            type: array
            maxItems: 64
            items: {type: string, maxLength: 1153, pattern: '^[^=\x00]+=[^\x00]*$', example: job=tests}
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/SandboxStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/lineage:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: getLineage
      tags: [snapshots]
      x-scope: snapshots:read
      x-audit: {action: sandbox.lineage, read: true}
      summary: Get a sandbox's family of forks and snapshots
      description: |
        All that descends from its first ancestor, oldest first. What is deleted is there only if it is the sandbox
        itself, or leads to something that is not.
      responses:
        '200':
          description: The tree.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Lineage'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/connections:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: listConnections
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: sandbox.connections, read: true}
      summary: Sum up a sandbox's allowed and blocked connections
      description: |
        Its latest 10,000 `network.*` audit events by decision, host and port, most recent first.
      parameters:
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: The sums.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ConnectionList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/actors:
    get:
      operationId: nameActors
      tags: [access]
      x-scope: members:read
      x-audit: {action: actor.list, read: true}
      summary: Name the keys and members that events and approvals mention
      description: |
        A key has its name, and a member their email address. Any other actor is left out.
      parameters:
        - name: actor
          in: query
          required: true
          description: Such as `key:<id>`. Repeat it for several.
          schema:
            type: array
            maxItems: 100
            items: {type: string, maxLength: 256, pattern: '^[^\x00]*$', example: 'key:k3v7'}
      responses:
        '200':
          description: The names.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActorList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/pools:
    get:
      operationId: listOwnPools
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: pool.list, read: true}
      summary: List the warm pools that serve the tenant
      description: |
        Its own and the shared ones, newest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OwnPoolList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/quotas:
    get:
      operationId: listQuotas
      tags: [admin]
      x-scope: admin
      x-audit: {action: quota.list, read: true}
      summary: List tenants with their quotas and use
      description: |
        Newest first.
      parameters:
        - {name: search, in: query, description: 'Only tenants whose name holds this, in any case, or whose id it is.', schema: {$ref: '#/components/schemas/Name'}}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TenantQuotaList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/overview:
    get:
      operationId: getOverview
      tags: [admin]
      x-scope: admin
      x-audit: {action: overview.get, read: true}
      summary: Get the installation's figures, now and over time
      parameters:
        - name: period
          in: query
          description: How far back to look. The steps are 1 minute, 15 minutes, 2 hours and 8 hours.
          schema: {$ref: '#/components/schemas/OverviewPeriod'}
      responses:
        '200':
          description: The figures.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Overview'}
        default: {$ref: '#/components/responses/Problem'}

components:
  schemas:
    SandboxSummary:
      type: object
      description: What a list shows of a `Sandbox`.
      required: [id, state, reason, template, runtime, vcpus, memory_mib, labels, snapshot, parent, created_by, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {$ref: '#/components/schemas/SandboxState'}
        reason: {type: string}
        template: {type: string}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        labels: {$ref: '#/components/schemas/Labels'}
        snapshot: {type: string, nullable: true}
        parent: {type: string, nullable: true}
        takeover: {$ref: '#/components/schemas/Takeover'}
        created_by: {type: string, description: An actor.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, nullable: true}
    SandboxStreamEvent:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [sandboxes, ready, keepalive, error], description: '`error` ends the stream.'}
        sandboxes: {type: array, description: Up to 500 as they now stand., items: {$ref: '#/components/schemas/SandboxSummary'}}
        removed:
          type: array
          description: The ids of those that are deleted or do not pass the filters. Some may never have been sent.
          items: {type: string}
        error: {$ref: '#/components/schemas/Problem'}
    Lineage:
      type: object
      required: [items, truncated]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Relative'}}
        truncated: {type: boolean, description: 'The family has more than 1,000, so distant ones are left out.'}
    Relative:
      type: object
      required: [id, kind, parent, state, name, labels, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        kind: {type: string, enum: [sandbox, snapshot]}
        parent: {type: string, nullable: true, description: 'The item that it was forked, taken or made from. Null for a root.'}
        state: {type: string, description: 'A `SandboxState`, or for a snapshot `creating`, `ready`, `deleting` or `deleted`.'}
        name: {type: string, description: A snapshot's.}
        labels: {$ref: '#/components/schemas/Labels'}
        created_at: {type: string, format: date-time}
    Connection:
      type: object
      description: '`method`, `path` and `reason` are those of the latest.'
      required: [decision, host, port, count, first_at, last_at]
      properties:
        decision: {type: string, enum: [allowed, blocked, asked, would_block]}
        host: {type: string, description: Empty where a flood's hosts were counted together.}
        port: {type: integer, description: 0 if there is none.}
        count: {type: integer, format: int64}
        method: {type: string}
        path: {type: string}
        reason: {type: string}
        first_at: {type: string, format: date-time}
        last_at: {type: string, format: date-time}
    ConnectionList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Connection'}}
    ActorName:
      type: object
      required: [actor, name]
      properties:
        actor: {type: string}
        name: {type: string}
    ActorList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/ActorName'}}
    OwnPool:
      type: object
      description: What a tenant sees of a `Pool`.
      required: [id, template, shared, minimum, ready]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        template: {type: string}
        shared: {type: boolean}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        disk_mib: {type: integer}
        minimum: {$ref: '#/components/schemas/PoolMinimum'}
        ready: {type: integer, format: int64, description: The waiting machines on all hosts.}
    OwnPoolList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/OwnPool'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    TenantQuota:
      type: object
      required: [tenant, quota, used]
      properties:
        tenant: {$ref: '#/components/schemas/Tenant'}
        quota: {$ref: '#/components/schemas/Quota'}
        used: {$ref: '#/components/schemas/QuotaUse'}
    TenantQuotaList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/TenantQuota'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    OverviewPeriod: {type: string, enum: [hour, day, week, month], default: hour}
    Overview:
      type: object
      required: [now, tenants, totals, step_seconds, steps, errors]
      properties:
        now: {$ref: '#/components/schemas/FleetLevels'}
        tenants: {type: integer, format: int64}
        totals: {$ref: '#/components/schemas/FleetActivity'}
        step_seconds: {type: integer}
        steps: {type: array, description: 'Oldest first, with no gap. The last is under way.', items: {$ref: '#/components/schemas/OverviewStep'}}
        errors: {type: array, description: The period's 10 commonest., items: {$ref: '#/components/schemas/ErrorCount'}}
    OverviewStep:
      type: object
      description: '`levels` are the highest that were sampled in the step, and left out if none were.'
      required: [time, activity]
      properties:
        time: {type: string, format: date-time, description: Its start.}
        levels: {$ref: '#/components/schemas/FleetLevels'}
        activity: {$ref: '#/components/schemas/FleetActivity'}
    FleetLevels:
      type: object
      required: [running, paused, hosts, ready_hosts, reserved, capacity]
      properties:
        running: {type: integer, format: int64, description: The sandboxes that hold CPU and memory.}
        paused: {type: integer, format: int64}
        hosts: {type: integer, format: int64}
        ready_hosts: {type: integer, format: int64, description: Those that take new sandboxes.}
        reserved: {$ref: '#/components/schemas/HostResources'}
        capacity: {$ref: '#/components/schemas/HostResources'}
    FleetActivity:
      type: object
      description: A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no starts.
      required: [starts, start_p50_ms, start_p95_ms, start_p99_ms, failed_sandboxes, failed_requests]
      properties:
        starts: {type: integer, format: int64}
        start_p50_ms: {type: number, format: double, nullable: true}
        start_p95_ms: {type: number, format: double, nullable: true}
        start_p99_ms: {type: number, format: double, nullable: true}
        failed_sandboxes: {type: integer, format: int64}
        failed_requests: {type: integer, format: int64, description: Those answered with a 5xx status.}
    ErrorCount:
      type: object
      description: Audit events with the outcome `failed`.
      required: [action, code, count, last_at]
      properties:
        action: {type: string}
        code: {type: string}
        count: {type: integer, format: int64}
        last_at: {type: string, format: date-time}
