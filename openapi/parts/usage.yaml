paths:
  /v1/sandboxes/{sandbox}/metrics:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: getMetrics
      tags: [sandboxes]
      x-scope: sandboxes:read
      x-audit: {action: sandbox.metrics, read: true}
      summary: Get a sandbox's recent figures
      description: |
        A sample for every 5 seconds that it ran in the last hour, oldest first. This neither resumes the sandbox nor
        counts as its use. An ended sandbox has none.
      parameters:
        - {name: since, in: query, description: Leave out earlier samples., schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Leave out later samples., schema: {type: string, format: date-time}}
      responses:
        '200':
          description: The samples.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Metrics'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/quota:
    get:
      operationId: getQuota
      tags: [usage]
      x-scope: usage:read
      x-audit: {action: quota.get, read: true}
      summary: Get the tenant's quota and its use
      responses:
        '200':
          description: The limits, and what is in use now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QuotaStatus'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/usage:
    get:
      operationId: listUsage
      tags: [usage]
      x-scope: usage:read
      x-audit: {action: usage.list, read: true}
      summary: List the tenant's usage by day
      description: |
        Oldest first. What runs is counted up to now, and a day with no use is left out.
      parameters:
        - $ref: '#/components/parameters/UsageFrom'
        - $ref: '#/components/parameters/UsageTo'
        - $ref: '#/components/parameters/UsageGroupBy'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UsageList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/usage/export:
    get:
      operationId: exportUsage
      tags: [usage]
      x-scope: usage:read
      x-audit: {action: usage.export, request: [from, to, group_by]}
      summary: Export the tenant's usage as CSV
      parameters:
        - $ref: '#/components/parameters/UsageFrom'
        - $ref: '#/components/parameters/UsageTo'
        - $ref: '#/components/parameters/UsageGroupBy'
      responses:
        '200':
          description: A header, and a line for each item of the list. A label is never a formula.
          content:
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/quota:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: getTenantQuota
      tags: [admin]
      x-scope: admin
      x-audit: {action: quota.get, read: true}
      summary: Get a tenant's quota and its use
      responses:
        '200':
          description: The limits, and what is in use now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QuotaStatus'}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: setTenantQuota
      tags: [admin]
      x-scope: admin
      x-audit: {action: quota.set, answer: [quota]}
      summary: Replace a tenant's quota
      description: |
        A limit that is left out is lifted. One below the present use ends nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Quota'}
      responses:
        '200':
          description: The new limits, and what is in use now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QuotaStatus'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/usage:
    get:
      operationId: listAnyUsage
      tags: [admin]
      x-scope: admin
      x-audit: {action: usage.list, read: true}
      summary: List tenants' usage by day
      description: |
        Oldest first, and then by tenant.
      parameters:
        - $ref: '#/components/parameters/UsageTenant'
        - $ref: '#/components/parameters/UsageFrom'
        - $ref: '#/components/parameters/UsageTo'
        - $ref: '#/components/parameters/UsageGroupBy'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UsageList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/usage/export:
    get:
      operationId: exportAnyUsage
      tags: [admin]
      x-scope: admin
      x-audit: {action: usage.export, request: [tenant, from, to, group_by]}
      summary: Export tenants' usage as CSV
      parameters:
        - $ref: '#/components/parameters/UsageTenant'
        - $ref: '#/components/parameters/UsageFrom'
        - $ref: '#/components/parameters/UsageTo'
        - $ref: '#/components/parameters/UsageGroupBy'
      responses:
        '200':
          description: A header, and a line for each item of the list. A label is never a formula.
          content:
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    UsageFrom:
      name: from
      in: query
      description: The first day, in UTC. The default makes the range 30 days, and the longest is 366.
      schema: {$ref: '#/components/schemas/Day'}
    UsageTo:
      name: to
      in: query
      description: The last day, in UTC. The default is today.
      schema: {$ref: '#/components/schemas/Day'}
    UsageGroupBy:
      name: group_by
      in: query
      description: The key of a label, by whose values each day is split.
      schema: {type: string, pattern: '^[^=\x00]{1,128}$', example: team}
    UsageTenant:
      name: tenant
      in: query
      description: Only this tenant's.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    Quota:
      type: object
      description: A tenant's limits. One that is null or left out is no limit.
      additionalProperties: false
      properties:
        sandboxes: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000, description: Running at once.}
        vcpus: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000, description: Of all that run.}
        memory_mib: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000000, description: Of all that run.}
        storage_mib: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000000, description: 'Snapshots, paused sandboxes, templates and volumes.'}
        builds: {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000, description: Template builds at once.}
        lifetime_seconds: {type: integer, format: int64, nullable: true, minimum: 1, maximum: 1000000000, description: The longest run without a pause.}
        requests_per_second: {type: integer, format: int64, nullable: true, minimum: 1, maximum: 1000000, description: Also the largest burst.}
    QuotaUse:
      type: object
      required: [sandboxes, vcpus, memory_mib, storage_mib, builds]
      properties:
        sandboxes: {type: integer, format: int64}
        vcpus: {type: integer, format: int64}
        memory_mib: {type: integer, format: int64}
        storage_mib: {type: integer, format: int64, description: Rounded up.}
        builds: {type: integer, format: int64}
    QuotaStatus:
      type: object
      required: [quota, used]
      properties:
        quota: {$ref: '#/components/schemas/Quota'}
        used: {$ref: '#/components/schemas/QuotaUse'}
    Day: {type: string, pattern: '^2[0-9]{3}-[0-9]{2}-[0-9]{2}$', example: '2026-01-31'}
    Usage:
      type: object
      required: [day, tenant, label, vcpu_seconds, memory_gib_seconds, storage_gib_seconds, egress_bytes]
      properties:
        day: {$ref: '#/components/schemas/Day'}
        tenant: {$ref: '#/components/schemas/ID'}
        label: {type: string, nullable: true, description: The value of the label `group_by`. Null for what lacks it.}
        vcpu_seconds: {type: number, format: double, description: 'The vCPUs of running sandboxes, busy or not.'}
        memory_gib_seconds: {type: number, format: double, description: 'The memory of running sandboxes, used or not.'}
        storage_gib_seconds: {type: number, format: double, description: 'Snapshots, paused sandboxes, templates and volumes.'}
        egress_bytes: {type: integer, format: int64, description: What sandboxes sent to other hosts through the egress proxy.}
    UsageList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Usage'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    Sample:
      type: object
      description: Memory and disk are as the sandbox last reported them, and null until it has.
      required: [time, vcpus, cpu_percent, memory_used_bytes, memory_cache_bytes, memory_total_bytes, disk_used_bytes,
        disk_total_bytes, sent_bytes, received_bytes]
      properties:
        time: {type: string, format: date-time}
        vcpus: {type: integer}
        cpu_percent: {type: number, format: double, description: 'From 0 to 100 for all its vCPUs, since the sample before.'}
        memory_used_bytes: {type: integer, format: int64, nullable: true}
        memory_cache_bytes: {type: integer, format: int64, nullable: true}
        memory_total_bytes: {type: integer, format: int64, nullable: true}
        disk_used_bytes: {type: integer, format: int64, nullable: true}
        disk_total_bytes: {type: integer, format: int64, nullable: true}
        sent_bytes: {type: integer, format: int64, description: Since the sample before.}
        received_bytes: {type: integer, format: int64, description: Since the sample before.}
    Metrics:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Sample'}}
