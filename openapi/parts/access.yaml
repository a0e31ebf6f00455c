paths:
  /v1/members:
    get:
      operationId: listMembers
      tags: [access]
      x-scope: members:read
      x-audit: {action: member.list, read: true}
      summary: List the tenant's members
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
              schema: {$ref: '#/components/schemas/MemberList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/members/{user}:
    parameters:
      - $ref: '#/components/parameters/UserID'
    put:
      operationId: setMemberRole
      tags: [access]
      x-scope: members:write
      x-audit: {action: member.set_role, request: [role]}
      summary: Change a member's role
      description: |
        The caller must hold every scope of the old role and the new. A change of role revokes the member's tokens and
        invitations. A tenant keeps its last owner.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SetRoleRequest'}
      responses:
        '200':
          description: The member.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Member'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeMember
      tags: [access]
      x-scope: members:write
      x-audit: {action: member.remove}
      summary: Remove a member
      description: |
        Their tokens and invitations end too. A tenant keeps its last owner.
      responses:
        '204':
          description: The user is no longer a member.
        default: {$ref: '#/components/responses/Problem'}

  /v1/invitations:
    post:
      operationId: createInvitation
      tags: [access]
      x-scope: members:write
      x-audit: {action: invitation.create, creates: invitation, request: [email, role]}
      x-holds-secret: true
      summary: Invite someone
      description: |
        Hand them the `secret`, which works once within 7 days. The caller must hold every scope of the role.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateInvitationRequest'}
      responses:
        '201':
          description: The invitation, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Invitation'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listInvitations
      tags: [access]
      x-scope: members:read
      x-audit: {action: invitation.list, read: true}
      summary: List open invitations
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
              schema: {$ref: '#/components/schemas/InvitationList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/invitations/{invitation}:
    parameters:
      - $ref: '#/components/parameters/InvitationID'
    delete:
      operationId: withdrawInvitation
      tags: [access]
      x-scope: members:write
      x-audit: {action: invitation.withdraw}
      summary: Withdraw an invitation
      responses:
        '204':
          description: It can no longer be accepted.
        default: {$ref: '#/components/responses/Problem'}

  /v1/tokens:
    post:
      operationId: createToken
      tags: [access]
      x-scope: tenant
      x-audit: {action: token.create, creates: token, answer: [actor, scopes, sandboxes, volumes, expires_at]}
      x-holds-secret: true
      summary: Make a token
      description: |
        The token is never wider or longer-lived than the caller's own credential. Asking for more is refused.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateTokenRequest'}
      responses:
        '201':
          description: The token, with its JWT.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Token'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listTokens
      tags: [access]
      x-scope: tenant
      x-audit: {action: token.list, read: true}
      summary: List tokens
      description: |
        The working tokens below the caller, newest first. With `keys:read`, all of the tenant's.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TokenList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tokens/{token}:
    parameters:
      - $ref: '#/components/parameters/TokenID'
    delete:
      operationId: revokeToken
      tags: [access]
      x-scope: tenant
      x-audit: {action: token.revoke}
      summary: Revoke a token and all below it
      description: |
        For its holder, those above it, and callers with `keys:write`. To others it is not found.
      responses:
        '204':
          description: The token is revoked.
        default: {$ref: '#/components/responses/Problem'}

  /v1/keys:
    post:
      operationId: createKey
      tags: [access]
      x-scope: keys:write
      x-audit: {action: key.create, creates: key, request: [name], answer: [scopes, expires_at]}
      x-holds-secret: true
      summary: Create an API key
      description: |
        The key is never wider or longer-lived than the caller's own.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateKeyRequest'}
      responses:
        '201':
          description: The key, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Key'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listKeys
      tags: [access]
      x-scope: keys:read
      x-audit: {action: key.list, read: true}
      summary: List the tenant's API keys
      description: |
        Newest first, with revoked and expired ones.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/KeyList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/keys/{key}:
    parameters:
      - $ref: '#/components/parameters/KeyID'
    delete:
      operationId: revokeKey
      tags: [access]
      x-scope: keys:write
      x-audit: {action: key.revoke}
      summary: Revoke an API key
      description: |
        Its tokens and open requests end with it, on every gateway.
      responses:
        '204':
          description: The key is revoked.
        default: {$ref: '#/components/responses/Problem'}

  /v1/keys/{key}/rotate:
    parameters:
      - $ref: '#/components/parameters/KeyID'
    post:
      operationId: rotateKey
      tags: [access]
      x-scope: keys:write
      x-audit: {action: key.rotate, creates: new_key, request: [overlap_seconds], answer: [expires_at]}
      x-holds-secret: true
      summary: Rotate an API key
      description: |
        Makes a key with the same name and scopes. The old one expires after the overlap.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RotateKeyRequest'}
      responses:
        '201':
          description: The new key, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Key'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    KeyID:
      name: key
      in: path
      required: true
      description: The key's id.
      schema: {$ref: '#/components/schemas/ID'}
    UserID:
      name: user
      in: path
      required: true
      description: The user's id.
      schema: {$ref: '#/components/schemas/ID'}
    InvitationID:
      name: invitation
      in: path
      required: true
      description: The invitation's id.
      schema: {$ref: '#/components/schemas/ID'}
    TokenID:
      name: token
      in: path
      required: true
      description: The token's id.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    SetRoleRequest:
      type: object
      additionalProperties: false
      required: [role]
      properties:
        role: {$ref: '#/components/schemas/Role'}
    Member:
      type: object
      required: [user, email, name, role, created_at]
      properties:
        user: {$ref: '#/components/schemas/ID'}
        email: {type: string}
        name: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        created_at: {type: string, format: date-time}
    MemberList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Member'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateInvitationRequest:
      type: object
      additionalProperties: false
      required: [email, role]
      properties:
        email: {$ref: '#/components/schemas/Email'}
        role: {$ref: '#/components/schemas/Role'}
    Invitation:
      type: object
      required: [id, email, role, created_by, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        secret: {type: string, description: Present only in the answer that creates it.}
        email: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    InvitationList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Invitation'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateTokenRequest:
      type: object
      additionalProperties: false
      properties:
        scopes: {$ref: '#/components/schemas/Scopes'}
        sandboxes:
          type: array
          description: The only sandboxes that the token reaches. The default is those that the caller reaches.
          minItems: 1
          maxItems: 100
          items: {$ref: '#/components/schemas/ID'}
        volumes:
          type: array
          description: Limits the token to the contents of these volumes. It then reaches no sandbox, and nothing else.
          minItems: 1
          maxItems: 100
          items: {$ref: '#/components/schemas/ID'}
        ttl_seconds:
          type: integer
          description: The default is 900, or the time that the caller has left if that is less.
          minimum: 1
          maximum: 86400
        actor:
          type: string
          description: A name for the holder, which audit events show.
          minLength: 1
          maxLength: 128
          pattern: '^[^\x00-\x1f\x7f]*$'
    Token:
      type: object
      required: [id, actor, delegators, scopes, sandboxes, volumes, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        token: {type: string, description: 'The JWT, present only in the answer that creates it.'}
        actor: {type: string, example: 'token:k3v7:planner'}
        delegators: {type: array, items: {type: string}, description: 'The actors above it, from the root down.'}
        scopes: {type: array, items: {$ref: '#/components/schemas/Scope'}}
        sandboxes: {type: array, nullable: true, items: {type: string}, description: Null for all of the tenant's.}
        volumes: {type: array, nullable: true, items: {type: string}, description: Null unless a token is limited to their contents.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    TokenList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Token'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateKeyRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        scopes: {$ref: '#/components/schemas/Scopes'}
        expires_at: {type: string, format: date-time, description: 'The default is that of the caller''s key, or never.'}
    RotateKeyRequest:
      type: object
      additionalProperties: false
      properties:
        overlap_seconds:
          type: integer
          description: How long the old key goes on working, unless it expires sooner.
          minimum: 0
          maximum: 2592000
          default: 3600
        expires_at: {type: string, format: date-time, description: Of the new key. The default is that of the old one.}
    Key:
      type: object
      required: [id, tenant, name, scopes, created_by, created_at, expires_at, last_used_at, revoked_at, replaced_by]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        tenant: {type: string, nullable: true, description: Null for a platform admin's key.}
        name: {type: string}
        key: {type: string, description: 'The secret, present only in the answer that creates it.'}
        scopes: {type: array, items: {$ref: '#/components/schemas/Scope'}}
        created_by: {type: string, description: An actor. Empty for a key that the installation made.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, nullable: true}
        last_used_at:
          type: string
          format: date-time
          nullable: true
          description: By itself or a token below it. It may be 10 seconds behind.
        revoked_at: {type: string, format: date-time, nullable: true}
        replaced_by: {type: string, nullable: true, description: The id of the key that it was rotated to.}
    KeyList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Key'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
