paths:
  /v1/sandboxes/{sandbox}/policy:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: getSandboxPolicy
      tags: [policy]
      x-scope: sandboxes:read
      x-audit: {action: sandbox.get_policy, read: true}
      summary: Get a sandbox's effective policy
      responses:
        '200':
          description: All that holds for the sandbox now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/EffectivePolicy'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/profiles:
    post:
      operationId: createProfile
      tags: [policy]
      x-scope: policies:write
      x-audit: {action: profile.create, creates: profile, request: [name, policy]}
      summary: Create a profile
      description: |
        It hides a shared profile of the same name. Giving a secret needs `secrets:use`.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateProfileRequest'}
      responses:
        '201':
          description: The profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listProfiles
      tags: [policy]
      x-scope: policies:read
      x-audit: {action: profile.list, read: true}
      summary: List profiles
      description: |
        The tenant's own and the shared ones, newest first.
      parameters:
        - $ref: '#/components/parameters/NameFilter'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ProfileList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/profiles/{profile}:
    parameters:
      - $ref: '#/components/parameters/ProfileID'
    get:
      operationId: getProfile
      tags: [policy]
      x-scope: policies:read
      x-audit: {action: profile.get, read: true}
      summary: Get a profile
      responses:
        '200':
          description: The profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateProfile
      tags: [policy]
      x-scope: policies:write
      x-audit: {action: profile.update, request: [policy], answer: [name]}
      summary: Change a profile
      description: |
        The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateProfileRequest'}
      responses:
        '200':
          description: The changed profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteProfile
      tags: [policy]
      x-scope: policies:write
      x-audit: {action: profile.delete}
      summary: Delete a profile
      description: |
        Refused while a sandbox or another profile uses it.
      responses:
        '204':
          description: The profile is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/profiles:
    post:
      operationId: createSharedProfile
      tags: [admin]
      x-scope: admin
      x-audit: {action: profile.create, creates: profile, request: [name, policy]}
      summary: Create a shared profile
      description: |
        Every tenant can use it, within its own ceiling. It names no secrets, and includes only shared profiles.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateProfileRequest'}
      responses:
        '201':
          description: The profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listSharedProfiles
      tags: [admin]
      x-scope: admin
      x-audit: {action: profile.list, read: true}
      summary: List shared profiles
      description: |
        Newest first.
      parameters:
        - $ref: '#/components/parameters/NameFilter'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ProfileList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/profiles/{profile}:
    parameters:
      - $ref: '#/components/parameters/ProfileID'
    get:
      operationId: getSharedProfile
      tags: [admin]
      x-scope: admin
      x-audit: {action: profile.get, read: true}
      summary: Get a shared profile
      responses:
        '200':
          description: The profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateSharedProfile
      tags: [admin]
      x-scope: admin
      x-audit: {action: profile.update, request: [policy], answer: [name]}
      summary: Change a shared profile
      description: |
        The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateProfileRequest'}
      responses:
        '200':
          description: The changed profile.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSharedProfile
      tags: [admin]
      x-scope: admin
      x-audit: {action: profile.delete}
      summary: Delete a shared profile
      description: |
        Refused while a sandbox or another profile uses it.
      responses:
        '204':
          description: The profile is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/ceiling:
    get:
      operationId: getCeiling
      tags: [policy]
      x-scope: policies:read
      x-audit: {action: ceiling.get, read: true}
      summary: Get the tenant's ceiling
      responses:
        '200':
          description: The ceiling.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Ceiling'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/ceiling:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: getTenantCeiling
      tags: [admin]
      x-scope: admin
      x-audit: {action: ceiling.get, read: true}
      summary: Get a tenant's ceiling
      responses:
        '200':
          description: The ceiling.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Ceiling'}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: setTenantCeiling
      tags: [admin]
      x-scope: admin
      x-audit: {action: ceiling.set, request: [network, filesystem, commands, min_isolation, public_ports]}
      summary: Replace a tenant's ceiling
      description: |
        Its network and command rules reach every sandbox at once. One that falls short of `min_isolation` or
        `filesystem` runs on, but cannot be resumed, forked or rolled back.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Ceiling'}
      responses:
        '200':
          description: The ceiling.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Ceiling'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    ProfileID:
      name: profile
      in: path
      required: true
      description: The profile's id.
      schema: {$ref: '#/components/schemas/ID'}
    NameFilter:
      name: name
      in: query
      description: Only those of this name.
      schema: {$ref: '#/components/schemas/Name'}

  schemas:
    NetworkRule:
      description: |
        A host: a name, `*.example.com` for all names below one, an address, a CIDR, or `*` for the whole public internet,
        each with an optional `:port`. The longer form narrows it to some HTTP requests.
      oneOf:
        - {type: string, maxLength: 300, example: 'api.example.com:443'}
        - type: object
          additionalProperties: false
          required: [host]
          properties:
            host: {type: string, maxLength: 300}
            methods: {type: array, minItems: 1, maxItems: 16, items: {type: string, maxLength: 32, example: GET}}
            paths:
              type: array
              description: '`*` stands for one segment, or at the end for all that follows.'
              minItems: 1
              maxItems: 64
              items: {type: string, maxLength: 1024, example: /repos/*/issues/*}
    NetworkRules: {type: array, items: {$ref: '#/components/schemas/NetworkRule'}}
    Network:
      type: object
      description: |
        What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
        A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
      additionalProperties: false
      properties:
        allow: {$ref: '#/components/schemas/NetworkRules'}
        deny: {$ref: '#/components/schemas/NetworkRules'}
        ask: {$ref: '#/components/schemas/NetworkRules'}
        headers:
          type: array
          description: Only in a sandbox's own policy. The first rule that matches an HTTPS request's host applies.
          items: {$ref: '#/components/schemas/HeaderRule'}
        reset_blocked: {type: boolean, description: 'Reset a connection to a blocked host, instead of answering with the reason.'}
        max_connections: {type: integer, minimum: 1, maximum: 1000000, description: Open at once. The operator's limit also holds.}
        max_bytes_per_second: {type: integer, format: int64, minimum: 1024, maximum: 1000000000000, description: The operator's limit also holds.}
    HeaderRule:
      type: object
      description: Sets headers outside the sandbox. Its host must also be allowed.
      additionalProperties: false
      required: [host, set]
      properties:
        host: {type: string, maxLength: 300, description: 'A name or a wildcard, with an optional port.'}
        set: {$ref: '#/components/schemas/HeaderValues'}
    HeaderValues:
      type: object
      description: Each replaces the request's own. `${secrets.NAME}` in a value stands for that secret.
      maxProperties: 64
      x-key-pattern: '^.{1,256}$'
      additionalProperties: {type: string, maxLength: 8192}
    SecretUse:
      description: A secret's name, which is also the variable that holds its placeholder, unless `env` names another.
      oneOf:
        - {$ref: '#/components/schemas/VariableName'}
        - type: object
          additionalProperties: false
          required: [name]
          properties:
            name: {$ref: '#/components/schemas/VariableName'}
            env: {$ref: '#/components/schemas/VariableName'}
    SecretUses:
      type: array
      description: The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
      maxItems: 64
      items: {$ref: '#/components/schemas/SecretUse'}
    FilesystemPolicy:
      type: object
      description: Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
      additionalProperties: false
      properties:
        read_only_root: {type: boolean}
        writable:
          type: array
          description: The folders that stay writable on a read-only root.
          items: {type: string, maxLength: 4095, example: /home/user}
        no_root: {type: boolean, description: 'No process is root, or can become root.'}
    CommandRules:
      type: object
      description: |
        Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
        boundary. `@destructive` is the shipped set. Each list takes 256 rules.
      additionalProperties: false
      properties:
        allow: {type: array, items: {type: string, maxLength: 1024}}
        ask: {type: array, items: {type: string, maxLength: 1024}}
        deny: {type: array, items: {type: string, maxLength: 1024}}
        default: {type: string, enum: [allow, ask, deny], description: For what no rule matches. It is `allow` unless set.}
    MinIsolation:
      type: string
      description: The weakest isolation that will do. They are listed from the weakest.
      enum: [emulated, userspace-kernel, microvm]
    ProfileName: {type: string, pattern: '^[a-z0-9][a-z0-9._-]{0,63}$', example: packages}
    ProfileNames:
      type: array
      description: |
        Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
      items: {$ref: '#/components/schemas/ProfileName'}
    Monitor:
      type: object
      description: A whole policy on trial. What it would block is let through, and reported in the audit log.
      additionalProperties: false
      properties:
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        commands: {$ref: '#/components/schemas/CommandRules'}
    Policy:
      type: object
      description: At most 64 KiB as JSON.
      additionalProperties: false
      properties:
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        network: {$ref: '#/components/schemas/Network'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
    Ceiling:
      type: object
      description: |
        The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular hosts, but
        not `*` or a whole part of the internet. It has no `network.ask`.
      additionalProperties: false
      properties:
        network: {$ref: '#/components/schemas/Network'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        public_ports: {type: boolean, description: False forbids making a port public.}
    BoundSecret:
      type: object
      required: [name, env, hosts, placeholder]
      properties:
        name: {type: string}
        env: {type: string}
        hosts: {type: array, items: {type: string}}
        placeholder: {type: string}
    PolicyGrant:
      type: object
      description: A network rule or a secret that an approval gave.
      required: [approval]
      properties:
        approval: {$ref: '#/components/schemas/ID'}
        rule: {$ref: '#/components/schemas/NetworkRule'}
        secret: {$ref: '#/components/schemas/SecretUse'}
        expires_at: {type: string, format: date-time}
        once: {type: boolean, description: 'It is good for one use, which may have been made.'}
    EffectivePolicy:
      type: object
      description: A sandbox's own policy joined with its profiles'. The ceiling's rules hold as well.
      required: [version, profiles, network, secrets, filesystem, commands, monitor, grants, ceiling]
      properties:
        version: {type: integer, format: int64, description: Rises with every change.}
        profiles: {type: array, description: Included ones too., items: {type: string}}
        secrets: {type: array, items: {$ref: '#/components/schemas/BoundSecret'}}
        grants: {type: array, items: {$ref: '#/components/schemas/PolicyGrant'}}
        network: {$ref: '#/components/schemas/Network'}
        filesystem: {$ref: '#/components/schemas/FilesystemPolicy'}
        commands: {$ref: '#/components/schemas/CommandRules'}
        min_isolation: {$ref: '#/components/schemas/MinIsolation'}
        monitor: {$ref: '#/components/schemas/Monitor'}
        ceiling: {$ref: '#/components/schemas/Ceiling'}
    Description: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
    CreateProfileRequest:
      type: object
      additionalProperties: false
      required: [name, policy]
      properties:
        name: {$ref: '#/components/schemas/ProfileName'}
        description: {$ref: '#/components/schemas/Description'}
        policy: {$ref: '#/components/schemas/Policy'}
      example: {name: packages, policy: {network: {allow: ['mirror.example.com:443']}}}
    UpdateProfileRequest:
      type: object
      description: '`policy` replaces the whole policy.'
      additionalProperties: false
      properties:
        description: {$ref: '#/components/schemas/Description'}
        policy: {$ref: '#/components/schemas/Policy'}
    Profile:
      type: object
      required: [id, name, description, shared, policy, created_at, updated_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {$ref: '#/components/schemas/ProfileName'}
        policy: {$ref: '#/components/schemas/Policy'}
        description: {type: string}
        shared: {type: boolean, description: It is the operator's.}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
    ProfileList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Profile'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
