tags:
  - {name: hosts, description: 'The machines that run sandboxes, for platform admins.'}

paths:
  /v1/admin/hosts:
    get:
      operationId: listHosts
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.list, read: true}
      summary: List hosts
      description: |
        Newest first, without those that were removed.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/HostList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}:
    parameters:
      - $ref: '#/components/parameters/HostID'
    get:
      operationId: getHost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.get, read: true}
      summary: Get a host
      responses:
        '200':
          description: The host.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Host'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeHost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.remove}
      summary: Remove a host for good
      description: |
        It must be `drained`, `lost` or `joining`, or cordoned with nothing that is only there. Its certificate is refused
        at once, and its Postgres role and Redis user are dropped.
      responses:
        '204':
          description: The host is removed.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}/cordon:
    parameters:
      - $ref: '#/components/parameters/HostID'
    post:
      operationId: cordonHost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.cordon}
      summary: Close a host to new sandboxes
      description: |
        What is there stays.
      responses:
        '200':
          description: The host.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Host'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}/uncordon:
    parameters:
      - $ref: '#/components/parameters/HostID'
    post:
      operationId: uncordonHost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.uncordon}
      summary: Open a host again
      description: |
        This ends a drain, and takes back the loss of a host that answers.
      responses:
        '200':
          description: The host.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Host'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}/drain:
    parameters:
      - $ref: '#/components/parameters/HostID'
    post:
      operationId: drainHost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.drain}
      summary: Move everything off a host
      description: |
        Cordons the host and answers at once. Running sandboxes move to other hosts, and paused ones and snapshots go to the
        object store. Read the host until its state is `drained`.
      responses:
        '200':
          description: The host.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Host'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}/lost:
    parameters:
      - $ref: '#/components/parameters/HostID'
    post:
      operationId: declareHostLost
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.declare_lost}
      summary: Declare a host lost
      description: |
        Its running sandboxes end `failed`, which cannot be undone. What is in the object store resumes elsewhere.
      responses:
        '200':
          description: The host.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Host'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/hosts/{host}/sandboxes:
    parameters:
      - $ref: '#/components/parameters/HostID'
    get:
      operationId: listHostSandboxes
      tags: [hosts]
      x-scope: admin
      x-audit: {action: host.list_sandboxes, read: true}
      summary: List a host's sandboxes
      description: |
        Those of every tenant that have not ended, newest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/HostSandboxList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/join-tokens:
    post:
      operationId: createJoinToken
      tags: [hosts]
      x-scope: admin
      x-audit: {action: join_token.create, creates: join_token, request: [name], answer: [uses, expires_at]}
      x-holds-secret: true
      summary: Create a join token
      description: |
        Give it to `gloveboxd agent --join-token`. A host that joins is trusted with the sandboxes that it is given.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateJoinTokenRequest'}
      responses:
        '201':
          description: The token, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JoinToken'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listJoinTokens
      tags: [hosts]
      x-scope: admin
      x-audit: {action: join_token.list, read: true}
      summary: List join tokens
      description: |
        Newest first, with those that can no longer be used.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JoinTokenList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/join-tokens/{join_token}:
    parameters:
      - name: join_token
        in: path
        required: true
        description: The join token's id.
        schema: {$ref: '#/components/schemas/ID'}
    delete:
      operationId: revokeJoinToken
      tags: [hosts]
      x-scope: admin
      x-audit: {action: join_token.revoke}
      summary: Revoke a join token
      description: |
        The hosts that have joined with it stay.
      responses:
        '204':
          description: The token is revoked.
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    HostID:
      name: host
      in: path
      required: true
      description: The host's id.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    HostState:
      type: string
      description: |
        The first of these that holds:

        - `joining`: it has a certificate, but has not yet said what it can run.
        - `lost`: an admin said so, or it was silent for too long.
        - `stopped`: it was shut down cleanly.
        - `unreachable`: it does not answer.
        - `draining`, and `drained` once nothing is only there.
        - `cordoned`: it is closed to new sandboxes.
        - `ready`.
      enum: [joining, lost, stopped, unreachable, draining, drained, cordoned, ready]
    Host:
      type: object
      required: [id, state, cordoned, address, version, labels, runtimes, vcpus, memory_mib, disk_mib, capacity, reserved, counts, joined_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {$ref: '#/components/schemas/HostState'}
        cordoned: {type: boolean}
        address: {type: string, description: Where gateways and schedulers reach its agent.}
        version: {type: string, description: Of its agent.}
        # The title keeps generators from naming its type HostLabels, which is taken.
        labels: {title: LabelSet, type: object, additionalProperties: {type: string}}
        runtimes: {type: array, items: {$ref: '#/components/schemas/HostRuntime'}}
        vcpus: {type: integer, description: What the machine has.}
        memory_mib: {type: integer, format: int64}
        disk_mib: {type: integer, format: int64}
        capacity: {$ref: '#/components/schemas/HostResources'}
        reserved: {$ref: '#/components/schemas/HostResources'}
        load: {$ref: '#/components/schemas/HostLoad'}
        counts: {$ref: '#/components/schemas/HostCounts'}
        drain: {$ref: '#/components/schemas/HostDrain'}
        join_token: {type: string, description: The id of the token with which it joined.}
        joined_at: {type: string, format: date-time}
        certificate_expires_at: {type: string, format: date-time}
        silent_since: {type: string, format: date-time}
        lost_at: {type: string, format: date-time}
    HostRuntime:
      type: object
      required: [name, isolation, capabilities]
      properties:
        name: {$ref: '#/components/schemas/Runtime'}
        isolation: {type: string, example: microvm}
        capabilities: {type: array, items: {type: string}}
    HostResources:
      type: object
      description: What sandboxes may reserve, overcommit included, or what they have.
      required: [vcpus, memory_mib]
      properties:
        vcpus: {type: integer}
        memory_mib: {type: integer, format: int64}
    HostLoad:
      type: object
      description: From a heartbeat of the last five seconds. It is left out if there is none, or if the gateway has no Redis.
      required: [available_memory_mib, free_disk_mib]
      properties:
        available_memory_mib: {type: integer, format: int64}
        free_disk_mib: {type: integer, format: int64}
    HostCounts:
      type: object
      required: [running, paused, snapshots, only_here]
      properties:
        running: {type: integer, format: int64, description: 'The sandboxes that have neither ended nor are paused.'}
        paused: {type: integer, format: int64}
        snapshots: {type: integer, format: int64}
        only_here: {type: integer, format: int64, description: 'The sandboxes, snapshots and volumes that would be harmed if the host went now.'}
    HostDrain:
      type: object
      description: Present from a drain's start until the host is uncordoned.
      required: [remaining, blockers]
      properties:
        remaining: {type: integer, format: int64, description: 'The sandboxes, snapshots and volumes that have yet to leave.'}
        blockers: {type: array, description: The first 20 whose last try failed. They are tried again., items: {$ref: '#/components/schemas/DrainBlocker'}}
    DrainBlocker:
      type: object
      required: [kind, id, tenant, reason]
      properties:
        kind: {type: string, enum: [sandbox, snapshot, volume]}
        id: {$ref: '#/components/schemas/ID'}
        tenant: {$ref: '#/components/schemas/ID'}
        reason: {type: string}
    HostList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Host'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    HostSandbox:
      type: object
      description: What an admin sees of a tenant's sandbox.
      required: [id, tenant, state, runtime, vcpus, memory_mib, disk_mib, only_here, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        tenant: {$ref: '#/components/schemas/ID'}
        state: {type: string, description: As the tenant sees it., example: running}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        disk_mib: {type: integer}
        only_here: {type: boolean, description: False once it is paused and safe in the object store.}
        transfer_problem: {type: string, description: Why the last try to move or upload it failed.}
        created_at: {type: string, format: date-time}
    HostSandboxList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/HostSandbox'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateJoinTokenRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        uses: {type: integer, minimum: 1, maximum: 100000, description: How many hosts may join with it. The default is 1.}
        ttl_seconds: {type: integer, minimum: 1, maximum: 315360000, description: The default is an hour. It cannot outlive the caller's key.}
      example: {name: rack 4, uses: 10}
    JoinToken:
      type: object
      required: [id, name, state, uses, used, created_by, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {type: string}
        token: {type: string, description: Shown only when it is made.}
        state: {type: string, enum: [active, used_up, expired, revoked]}
        uses: {type: integer}
        used: {type: integer}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    JoinTokenList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/JoinToken'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
