tags:
  - {name: takeover, description: A person takes control of a sandbox from its agent.}

paths:
  /v1/sandboxes/{sandbox}/takeover:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: getTakeover
      tags: [takeover]
      x-scope: sandboxes:read
      x-audit: {action: takeover.get, read: true}
      summary: See who has control, or wait until it is handed back
      parameters:
        - name: wait_seconds
          in: query
          description: Wait up to this long while a person has control.
          schema: {type: integer, minimum: 0, maximum: 3600}
      responses:
        '200':
          description: The takeover, if there is one.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TakeoverStatus'}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: takeOver
      tags: [takeover]
      x-scope: commands:write
      x-audit: {action: takeover.take, request: [reason, lease_seconds]}
      summary: Take control, or keep it for longer
      description: |
        Only a user's session can. Until the lease runs out, whatever anyone else asks that would change the sandbox
        gets `taken_over`. A sandbox that would time out sooner has its lifetime extended.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TakeoverRequest'}
      responses:
        '200':
          description: The takeover.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TakeoverStatus'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: handBack
      tags: [takeover]
      x-scope: commands:write
      x-audit: {action: takeover.hand_back}
      summary: Hand control back
      description: |
        Only the holder's session can, or an owner's. Succeeds if nobody has control.
      responses:
        '204':
          description: Nobody has control.
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/terminals/{process}/watch:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    get:
      operationId: watchTerminal
      tags: [takeover]
      x-scope: commands:read
      x-audit: {action: terminal.watch}
      summary: Watch a terminal over WebSocket
      description: |
        As `attachTerminal`, but it changes nothing and resumes no sandbox. The server also sends a `TerminalResize`
        first, and when the size has changed. Any frame from the client ends it with an `error`.
      parameters:
        - $ref: '#/components/parameters/OutputCursor'
      responses:
        '101':
          description: The connection is now a WebSocket.
        default: {$ref: '#/components/responses/Problem'}

components:
  schemas:
    TakeoverRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string, maxLength: 256, pattern: '^[^\x00]*$', description: 'Shown in each refusal. If it is left out, it stays.'}
        lease_seconds: {type: integer, minimum: 1, maximum: 3600, default: 300, description: Control is handed back after this long.}
    Takeover:
      type: object
      required: [holder, reason, started_at, expires_at]
      properties:
        holder: {type: string, description: As in audit events., example: 'user:k3v7'}
        reason: {type: string}
        started_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    TakeoverStatus:
      type: object
      description: '`takeover` is left out while nobody has control.'
      properties:
        takeover: {$ref: '#/components/schemas/Takeover'}
