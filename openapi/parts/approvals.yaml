tags:
  - {name: approvals, description: Asking for more than a sandbox's policy gives.}

paths:
  /v1/sandboxes/{sandbox}/approvals:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: askForApproval
      tags: [approvals]
      x-scope: approvals:ask
      x-audit: {action: approval.ask, creates: approval, request: [host, methods, paths, command, argv, user, cwd, reason]}
      summary: Ask for a host, a secret or a command
      description: |
        If the sandbox has a pending or granted approval for the same thing, the answer is that one. What a deny rule or
        the tenant's ceiling forbids gets `policy_denied`.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AskRequest'}
      responses:
        '201':
          description: The approval.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Approval'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/approvals:
    get:
      operationId: listApprovals
      tags: [approvals]
      x-scope: approvals:read
      x-audit: {action: approval.list, read: true}
      summary: List approvals
      description: Newest first.
      parameters:
        - $ref: '#/components/parameters/ApprovalSandbox'
        - name: state
          in: query
          description: Only approvals in this state.
          schema: {$ref: '#/components/schemas/ApprovalState'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ApprovalList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/approvals/follow:
    get:
      operationId: followApprovals
      tags: [approvals]
      x-scope: approvals:read
      x-audit: {action: approval.follow, request: [sandbox], read: true}
      summary: Follow approvals
      description: |
        Sends the pending approvals, then `ready`, and then each approval as it stands whenever its state has changed.
      parameters:
        - $ref: '#/components/parameters/ApprovalSandbox'
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/ApprovalStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/approvals/{approval}:
    parameters:
      - $ref: '#/components/parameters/ApprovalID'
    get:
      operationId: getApproval
      tags: [approvals]
      x-scope: approvals:read
      x-audit: {action: approval.get, read: true}
      summary: Read an approval, or wait for its decision
      parameters:
        - name: wait_seconds
          in: query
          description: Wait up to this long while it is pending. A grant that is waited for is in force when the answer comes.
          schema: {type: integer, minimum: 0, maximum: 3600}
      responses:
        '200':
          description: The approval.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Approval'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/approvals/{approval}/decision:
    parameters:
      - $ref: '#/components/parameters/ApprovalID'
    post:
      operationId: decideApproval
      tags: [approvals]
      x-scope: approvals:decide
      x-audit: {action: approval.decide, request: [decision, duration_seconds, note], answer: [sandbox]}
      summary: Grant or deny
      description: |
        A grant is in force when the answer comes. The asker cannot grant, and nor can a credential that comes from the
        asker. The same decision by the same caller can be repeated.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DecisionRequest'}
      responses:
        '200':
          description: The approval.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Approval'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/approvals/{approval}/withdraw:
    parameters:
      - $ref: '#/components/parameters/ApprovalID'
    post:
      operationId: withdrawApproval
      tags: [approvals]
      x-scope: approvals:decide
      x-audit: {action: approval.withdraw, answer: [sandbox]}
      summary: Withdraw a grant
      description: Connections that rested on it have ended when the answer comes. A command that has begun runs on.
      responses:
        '200':
          description: The approval.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Approval'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    ApprovalID:
      name: approval
      in: path
      required: true
      description: The approval's id.
      schema: {$ref: '#/components/schemas/ID'}
    ApprovalSandbox:
      name: sandbox
      in: query
      description: Only approvals of this sandbox.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    AskRequest:
      type: object
      description: Exactly one of `host`, `secret`, `command` and `argv` is needed.
      additionalProperties: false
      required: [reason]
      properties:
        host: {type: string, minLength: 1, maxLength: 300, description: 'A host as in a network rule, such as `api.example.com:443`.'}
        methods: {type: array, minItems: 1, maxItems: 16, items: {type: string, maxLength: 32}, description: Narrows `host`.}
        paths: {type: array, minItems: 1, maxItems: 64, items: {type: string, maxLength: 1024}, description: Narrows `host`.}
        secret: {type: string, pattern: '^[A-Za-z_][A-Za-z0-9_]{0,127}$', description: A secret's name.}
        command: {$ref: '#/components/schemas/Command'}
        argv: {$ref: '#/components/schemas/Argv'}
        cwd: {$ref: '#/components/schemas/Path'}
        user: {$ref: '#/components/schemas/User'}
        reason: {type: string, minLength: 1, maxLength: 2000, pattern: '^[^\x00]*$', description: 'Why it is needed, for the approver.'}
        timeout_seconds: {type: integer, minimum: 1, maximum: 86400, default: 900, description: It expires after this long with no answer.}
      example: {host: 'api.example.com:443', reason: The tests fetch their fixtures from there.}
    ApprovalDecision:
      type: string
      description: |
        `once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
        `duration_seconds`, and `always` as long as the sandbox.
      enum: [once, timed, always, deny]
    DecisionRequest:
      type: object
      additionalProperties: false
      required: [decision]
      properties:
        decision: {$ref: '#/components/schemas/ApprovalDecision'}
        duration_seconds: {type: integer, minimum: 1, maximum: 2592000, description: 'Needed for `timed`, and optional for `once`.'}
        note: {type: string, maxLength: 2000, pattern: '^[^\x00]*$', description: For the asker.}
    ApprovalState:
      type: string
      description: |
        A `pending` approval becomes `granted`, `denied`, `expired` (nobody answered) or `cancelled` (its sandbox ended).
        A grant becomes `spent`, `withdrawn` or `lapsed` (its time or its sandbox ended).
      enum: [pending, granted, denied, expired, cancelled, spent, withdrawn, lapsed]
    Approval:
      type: object
      required: [id, sandbox, kind, state, origin, reason, asked_by, asks, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        sandbox: {$ref: '#/components/schemas/ID'}
        kind: {type: string, enum: [network, secret, command]}
        state: {$ref: '#/components/schemas/ApprovalState'}
        host: {type: string}
        methods: {type: array, items: {type: string}}
        paths: {type: array, items: {type: string}}
        secret: {type: string}
        placeholder: {type: string, description: What the sandbox sends in place of the secret.}
        command: {type: string}
        argv: {type: array, items: {type: string}}
        cwd: {type: string}
        user: {type: string}
        origin: {type: string, enum: [request, rule], description: 'Whether someone asked, or an `ask` rule tripped.'}
        reason: {type: string, description: 'The asker''s own words, or the rule that tripped. Show it as plain text.'}
        asked_by: {type: string, description: 'The first actor who asked, or `sandbox` for code inside.'}
        asks: {type: integer, format: int64, description: How often it was asked for while pending.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, description: 'When it expires if pending, or when its grant lapses.'}
        decision: {$ref: '#/components/schemas/ApprovalDecision'}
        decided_by: {type: string}
        decided_at: {type: string, format: date-time}
        note: {type: string}
    ApprovalList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Approval'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    ApprovalStreamEvent:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [approval, ready, keepalive, error], description: '`error` ends the stream.'}
        approval: {$ref: '#/components/schemas/Approval'}
        error: {$ref: '#/components/schemas/Problem'}
