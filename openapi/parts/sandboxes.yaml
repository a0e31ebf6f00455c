paths:
  /v1/sandboxes:
    post:
      operationId: createSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit:
        action: sandbox.create
        creates: sandbox
        request: [template, snapshot, host_labels, volumes, profiles, network, secrets, filesystem, commands, min_isolation, monitor]
        answer: [runtime, vcpus, memory_mib]
      summary: Create a sandbox
      description: |
        Answers once the sandbox is ready for a command. The first use of a template on a host can take minutes.
        Its policy starts from the profile `default`, or from the snapshot's. More than that needs `sandboxes:widen`, and
        any secret `secrets:use`.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateSandboxRequest'}
      responses:
        '201':
          description: The running sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listSandboxes
      tags: [sandboxes]
      x-scope: sandboxes:read
      x-audit: {action: sandbox.list, read: true}
      summary: List sandboxes
      description: |
        Newest first, without deleted ones.
      parameters:
        - name: state
          in: query
          description: Only sandboxes in this state.
          schema: {$ref: '#/components/schemas/SandboxState'}
        - name: label
          in: query
          description: Only sandboxes with this label, as `key=value`. Repeat it to require several.
          schema:
            type: array
            maxItems: 64
            items: {type: string, maxLength: 1153, pattern: '^[^=\x00]+=[^\x00]*$', example: job=tests}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SandboxList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: getSandbox
      tags: [sandboxes]
      x-scope: sandboxes:read
      x-audit: {action: sandbox.get, read: true}
      summary: Get a sandbox
      description: |
        A sandbox that has ended can still be read, and `reason` says why it ended.
      responses:
        '200':
          description: The sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit:
        action: sandbox.update
        request: [timeout_seconds, labels, profiles, network, secrets, filesystem, commands, min_isolation, monitor]
      summary: Change a sandbox's lifetime, labels or policy
      description: |
        A new policy is in force when this answers. Widening one needs `sandboxes:widen`, and adding a secret
        `secrets:use`. `filesystem` cannot change.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateSandboxRequest'}
      responses:
        '200':
          description: The changed sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit: {action: sandbox.delete}
      summary: Delete a sandbox
      description: |
        Succeeds in every state. The sandbox's snapshots and forks live on.
      responses:
        '204':
          description: The sandbox is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/pause:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: pauseSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit: {action: sandbox.pause, request: [memory]}
      summary: Pause a sandbox
      description: |
        Saves the sandbox durably and frees its CPU and memory. Succeeds if it is paused already.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PauseRequest'}
      responses:
        '200':
          description: The paused sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/resume:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: resumeSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit: {action: sandbox.resume, request: [memory]}
      summary: Resume a sandbox
      description: |
        Brings back its processes, terminals and unread output. Succeeds if it runs already.
        Without `memory_snapshot`, as on `kata`, it boots from its disk and processes start afresh.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ResumeRequest'}
      responses:
        '200':
          description: The running sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/forks:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: forkSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit:
        action: sandbox.fork
        request: [count, profiles, network, secrets, filesystem, commands, min_isolation, monitor]
        answer: ['items.#.id']
      summary: Fork a sandbox
      description: |
        Makes every child or none. Processes go on in each child from where the parent was.
        Without `memory_snapshot`, as on `kata`, each child boots from a copy of the disk and processes start afresh.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ForkRequest'}
      responses:
        '201':
          description: The running children.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Forks'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/rollback:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: rollbackSandbox
      tags: [sandboxes]
      x-scope: sandboxes:write
      x-audit: {action: sandbox.rollback, request: [snapshot]}
      summary: Roll a sandbox back to a snapshot
      description: |
        The sandbox keeps its id, and loses all that it did since.
        From a snapshot of kind `disk`, processes start afresh.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RollbackRequest'}
      responses:
        '200':
          description: The running sandbox.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sandbox'}
        default: {$ref: '#/components/responses/Problem'}

components:
  schemas:
    Labels:
      type: object
      description: Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
      maxProperties: 64
      x-key-pattern: '^[^=\x00]{1,128}$'
      additionalProperties: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
    HostLabels:
      type: object
      description: The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them.
      maxProperties: 64
      x-key-pattern: '^[^=\x00]{1,128}$'
      additionalProperties: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
    Storage:
      type: string
      description: |
        Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the object
        store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
      enum: [host, shared]
    StorageProblem:
      type: string
      description: Why `storage` is not yet `shared`, if an upload has failed.
    Lifetime:
      type: integer
      description: |
        How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
        default is 15 minutes and the most is 24 hours.
      minimum: 1
      maximum: 31536000
    Capability:
      type: string
      description: |
        `memory_snapshot` means that snapshots, forks, pauses and transactions keep memory and processes. `kata` lacks
        it: they keep the disk, and processes start afresh.
        `shared_memory` means that forks share memory until they write to it, instead of copying it.
      enum: [disk_snapshot, memory_snapshot, shared_memory]
    OnTimeout:
      type: string
      description: What happens when the lifetime or the idle timeout runs out. The default is `delete`.
      enum: [delete, pause]
    SandboxState:
      type: string
      description: The first five are settled. The rest pass by themselves.
      enum: [running, paused, unreachable, failed, deleted, creating, pausing, resuming, rolling_back, moving, deleting]
    CreateSandboxRequest:
      type: object
      description: Give `template` or `snapshot`, or neither for `base`. A snapshot fixes the runtime and the size.
      additionalProperties: false
      properties:
        template: {$ref: '#/components/schemas/TemplateReference'}
        snapshot: {$ref: '#/components/schemas/ID'}
        memory: {type: boolean, default: true, description: False boots afresh from the snapshot's disk alone.}
        runtime: {$ref: '#/components/schemas/Runtime'}
        requires:
          type: array
          description: Capabilities that the runtime must have.
          maxItems: 8
          items: {$ref: '#/components/schemas/Capability'}
        vcpus: {type: integer, minimum: 1, maximum: 1024, description: 1 unless the operator says otherwise.}
        memory_mib: {type: integer, minimum: 1, maximum: 16777216, description: 512 unless the operator says otherwise.}
        disk_mib: {type: integer, minimum: 1, maximum: 1073741824, description: 4096 unless the operator says otherwise.}
        timeout_seconds: {$ref: '#/components/schemas/Lifetime'}
        idle_timeout_seconds:
          type: integer
          description: Apply `on_timeout` once no request has used the sandbox for this long. 0 means never.
          minimum: 0
          maximum: 31536000
        on_timeout: {$ref: '#/components/schemas/OnTimeout'}
        auto_resume: {type: boolean, description: Resume the paused sandbox when a command or file request arrives.}
        env: {$ref: '#/components/schemas/Env'}
        host_labels: {$ref: '#/components/schemas/HostLabels'}
        volumes:
          type: array
          description: |
            The volumes to mount. That needs the scope `volumes:read`, and unless `read_only` also `volumes:write`.
            A snapshot brings none.
          maxItems: 16
          items: {$ref: '#/components/schemas/MountRequest'}
        labels: {$ref: '#/components/schemas/Labels'}
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
      example: {timeout_seconds: 600, labels: {job: tests}}
    UpdateSandboxRequest:
      type: object
      description: A field that is left out stays as it is, and one that is given is replaced whole.
      additionalProperties: false
      properties:
        timeout_seconds: {$ref: '#/components/schemas/Lifetime'}
        labels: {$ref: '#/components/schemas/Labels'}
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
    PauseRequest:
      type: object
      additionalProperties: false
      properties:
        memory: {type: boolean, default: true, description: 'False keeps the disk alone, and ends the processes.'}
    ResumeRequest:
      type: object
      additionalProperties: false
      properties:
        memory: {type: boolean, default: true, description: False ignores saved memory and boots afresh from the disk.}
    RollbackRequest:
      type: object
      additionalProperties: false
      required: [snapshot]
      properties:
        snapshot: {$ref: '#/components/schemas/ID'}
        memory: {type: boolean, default: true, description: False boots afresh from the snapshot's disk alone.}
    ForkRequest:
      type: object
      description: The children have the parent's lifetime, labels and policy, but for the fields that are given.
      additionalProperties: false
      properties:
        count: {type: integer, minimum: 1, maximum: 100, default: 1}
        timeout_seconds: {$ref: '#/components/schemas/Lifetime'}
        labels: {$ref: '#/components/schemas/Labels'}
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
    Forks:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Sandbox'}}
    Sandbox:
      type: object
      required: [id, state, reason, template, snapshot, parent, runtime, isolation, capabilities, requires, vcpus,
        memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds, on_timeout, auto_resume, env, labels, host_labels,
        volumes, network, profiles, secrets, filesystem, commands, monitor, created_at, expires_at, ended_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {$ref: '#/components/schemas/SandboxState'}
        reason: {type: string, description: 'Why the sandbox is in its state, if that needs saying.'}
        template: {type: string}
        template_version: {type: integer, description: The version of the template that it runs.}
        snapshot: {type: string, nullable: true, description: The snapshot that it was made from.}
        parent: {type: string, nullable: true, description: The sandbox that it was forked from.}
        runtime: {$ref: '#/components/schemas/Runtime'}
        isolation:
          type: string
          description: '`emulated` is for development, and is no security boundary.'
          enum: [microvm, userspace-kernel, emulated]
        capabilities: {type: array, items: {$ref: '#/components/schemas/Capability'}}
        requires: {type: array, items: {$ref: '#/components/schemas/Capability'}}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        disk_mib: {type: integer}
        timeout_seconds: {type: integer}
        idle_timeout_seconds: {type: integer}
        on_timeout: {$ref: '#/components/schemas/OnTimeout'}
        auto_resume: {type: boolean}
        env: {type: object, additionalProperties: {type: string}}
        host_labels: {$ref: '#/components/schemas/HostLabels'}
        volumes: {type: array, items: {$ref: '#/components/schemas/Mount'}}
        storage: {$ref: '#/components/schemas/Storage'}
        storage_problem: {$ref: '#/components/schemas/StorageProblem'}
        labels: {$ref: '#/components/schemas/Labels'}
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, nullable: true, description: Null while it does not run.}
        ended_at: {type: string, format: date-time, nullable: true}
    SandboxList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Sandbox'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
