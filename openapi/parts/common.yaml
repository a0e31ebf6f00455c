openapi: 3.0.3
info:
  title: Glovebox
  version: 0.1.0
  description: |
    Isolated Linux machines for AI agents.

    - Send `Authorization: Bearer <API key or token>`. Each operation's `x-scope` names the scope that it needs, or
      else a kind of caller: `anyone` with a credential, any credential of a `tenant`, a `session` or an `admin`.
    - An operation with `x-holds-secret` has a secret in its request or answer, so neither is ever stored.
    - Each operation's `x-audit` names its action in the audit log, and the fields that are recorded with it.
    - Every error is a `Problem`. Another tenant's object, like a malformed id, is not found.
    - An unknown field or query parameter is an error, and a value past a limit is refused, never clamped.
    - A JSON body is UTF-8 of at most 1 MiB, or the operation's `x-max-body-bytes`. Its Content-Type is ignored.
    - Answers may gain fields, and enumerations in answers may gain values.
servers:
  - url: /
security:
  - bearer: []
  - session: []
tags:
  - {name: sandboxes, description: The life of a sandbox.}
  - {name: snapshots, description: Saved states of sandboxes.}
  - {name: policy, description: 'What sandboxes may do: profiles and the tenant''s ceiling.'}
  - {name: secrets, description: Values that are added to requests outside the sandbox.}
  - {name: audit, description: The log of what was done.}
  - {name: webhooks, description: Events sent to your own servers.}
  - {name: commands, description: Commands and background processes.}
  - {name: terminals, description: Interactive terminals.}
  - {name: files, description: A sandbox's files.}
  - {name: ports, description: Reaching the servers in a sandbox.}
  - {name: sessions, description: 'Signing in, and the caller''s own account.'}
  - {name: access, description: 'A tenant''s members, keys and tokens.'}
  - {name: usage, description: A tenant's quota and what it has used.}
  - {name: admin, description: 'Tenants and their keys, for platform admins.'}
  - {name: service, description: The gateway itself. These need no key.}

paths:
  /healthz:
    get:
      operationId: getHealth
      tags: [service]
      security: []
      x-audit: none
      summary: Check that the gateway runs
      responses:
        '200':
          description: It runs.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Problem'}

  /readyz:
    get:
      operationId: getReadiness
      tags: [service]
      security: []
      x-audit: none
      summary: Check that the gateway reaches its database
      responses:
        '200':
          description: It can serve requests.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Problem'}

  /openapi.json:
    get:
      operationId: getSpec
      tags: [service]
      security: []
      x-audit: none
      summary: Get this document
      responses:
        '200':
          description: The OpenAPI document.
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        default: {$ref: '#/components/responses/Problem'}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: An API key or a token.}
    session:
      type: apiKey
      in: cookie
      name: glovebox_session
      description: |
        A user's session. Over HTTPS the name begins with `__Host-`. Every request but a GET also needs the header
        `X-CSRF-Token`, with the `csrf_token` of `GET /v1/me`.

  responses:
    Problem:
      description: An error.
      headers:
        Retry-After:
          description: With 503, `rate_limited` and `too_many_attempts`, the seconds to wait before trying again.
          schema: {type: integer}
        WWW-Authenticate:
          description: With 401, `Bearer`.
          schema: {type: string}
        Allow:
          description: With 405, the route's methods.
          schema: {type: string}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}

  parameters:
    SandboxID:
      name: sandbox
      in: path
      required: true
      description: The sandbox's id.
      schema: {$ref: '#/components/schemas/ID'}
    TenantID:
      name: tenant
      in: path
      required: true
      description: The tenant's id.
      schema: {$ref: '#/components/schemas/ID'}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: |
        Makes the request safe to repeat for 24 hours: a repeat joins the same work or gets the same answer, with
        the header `Idempotent-Replayed`. Another request under the same key gets `idempotency_mismatch`. A refused
        request does not use up its key.
      schema: {type: string, minLength: 1, maxLength: 255, pattern: '^[ -~]+$'}
    Limit:
      name: limit
      in: query
      description: The most items in a page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    PageCursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: {type: string, maxLength: 512}

  schemas:
    Problem:
      type: object
      description: An error, in the form of RFC 9457.
      required: [title, status, code, detail, trace_id]
      properties:
        title: {type: string, description: The name of the HTTP status.}
        status: {type: integer}
        code: {type: string, description: A stable name for the kind of error., example: sandbox_paused}
        detail: {type: string, description: The cause and the remedy.}
        trace_id: {type: string, description: Finds the request in the operator's logs.}
        quota: {$ref: '#/components/schemas/QuotaExcess'}
        approval: {type: string, description: 'The id of the approval that the request waits for, or was denied in.'}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, example: ok}
    ID: {type: string, pattern: '^[a-z0-9]{1,40}$'}
    Name: {type: string, minLength: 1, maxLength: 128, pattern: '^[^\x00]*$'}
    NextCursor:
      type: string
      nullable: true
      description: Pass it as `cursor` for the next page. Null on the last one.
    Path:
      type: string
      description: A relative path starts at the default working directory, and `~` is the account's home.
      minLength: 1
      maxLength: 4095
      pattern: '^[^\x00]*$'
    User:
      type: string
      description: An account in the sandbox. The default is the template's, which is `user` in `base`.
      minLength: 1
      maxLength: 64
      pattern: '^[^\x00]*$'
    Env:
      type: object
      description: Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
      maxProperties: 256
      x-key-pattern: '^[^=\x00]{1,256}$'
      additionalProperties: {type: string, maxLength: 32768, pattern: '^[^\x00]*$'}
    Runtime: {type: string, description: What isolates the sandbox., enum: [gvisor, qemu, kata]}
    ExactPath:
      type: string
      format: byte
      description: The bytes of `path`, present only if they are not UTF-8.
    QuotaExcess:
      type: object
      description: With `quota_exceeded` and `rate_limited`, the quota that refused, and figures in its unit.
      required: [name, limit, used, requested]
      properties:
        name: {type: string, description: A field of `Quota`., example: sandboxes}
        limit: {type: integer, format: int64}
        used: {type: integer, format: int64}
        requested: {type: integer, format: int64, description: What the request would have added.}
    Scope:
      type: string
      description: What a tenant's credential may do. `*` is everything, and no other scope implies another.
      enum: ['*', 'sandboxes:read', 'sandboxes:write', 'snapshots:read', 'snapshots:write', 'commands:read',
        'commands:write', 'files:read', 'files:write',
        'keys:read', 'keys:write', 'members:read', 'members:write', 'usage:read', 'approvals:decide',
        'audit:read', 'webhooks:read', 'webhooks:write',
        'policies:read', 'policies:write', 'secrets:read', 'secrets:write', 'secrets:use',
        'approvals:read', 'approvals:ask', 'ports:connect', 'ports:share', 'templates:read', 'templates:write',
        'sandboxes:widen', 'volumes:read', 'volumes:write']
      x-enum-varnames: [All, SandboxesRead, SandboxesWrite, SnapshotsRead, SnapshotsWrite, CommandsRead,
        CommandsWrite, FilesRead, FilesWrite,
        KeysRead, KeysWrite, MembersRead, MembersWrite, UsageRead, ApprovalsDecide,
        AuditRead, WebhooksRead, WebhooksWrite,
        PoliciesRead, PoliciesWrite, SecretsRead, SecretsWrite, SecretsUse,
        ApprovalsRead, ApprovalsAsk, PortsConnect, PortsShare, TemplatesRead, TemplatesWrite, SandboxesWiden,
        VolumesRead, VolumesWrite]
    Email: {type: string, maxLength: 254, pattern: '^[!-?A-~]+@[!-?A-~]+$', description: In ASCII. Case is ignored., example: a@example.com}
    Role: {type: string, enum: [owner, member, approver, viewer]}
    Scopes:
      type: array
      description: The default is the caller's own.
      minItems: 1
      maxItems: 64
      items: {$ref: '#/components/schemas/Scope'}
