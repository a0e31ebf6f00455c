paths:
  /v1/admin/tenants:
    post:
      operationId: createTenant
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.create, creates: tenant, request: [name, quota]}
      summary: Create a tenant
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateTenantRequest'}
      responses:
        '201':
          description: The tenant.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tenant'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listTenants
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.list, read: true}
      summary: List tenants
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
              schema: {$ref: '#/components/schemas/TenantList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: getTenant
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.get, read: true}
      summary: Get a tenant
      responses:
        '200':
          description: The tenant.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tenant'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteTenant
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.delete, answer: [id, name]}
      summary: Delete a tenant with all its data
      description: |
        Its credentials stop working at once. It is in the state `deleting` until every host has removed its sandboxes
        and snapshots, and is then not found.
      responses:
        '202':
          description: The deletion has begun, and cannot be undone.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tenant'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/suspend:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    post:
      operationId: suspendTenant
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.suspend}
      summary: Suspend a tenant
      description: |
        Its credentials get `tenant_suspended`, and its sandboxes are paused.
      responses:
        '200':
          description: The suspended tenant.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tenant'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/reinstate:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    post:
      operationId: reinstateTenant
      tags: [admin]
      x-scope: admin
      x-audit: {action: tenant.reinstate}
      summary: Lift a tenant's suspension
      description: |
        Its sandboxes stay paused until they are resumed.
      responses:
        '200':
          description: The active tenant.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tenant'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/keys:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    post:
      operationId: createTenantKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.create, creates: key, request: [name], answer: [scopes, expires_at]}
      x-holds-secret: true
      summary: Create a tenant's API key
      description: |
        The key is never longer-lived than the caller's own.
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
      operationId: listTenantKeys
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.list, read: true}
      summary: List a tenant's API keys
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

  /v1/admin/tenants/{tenant}/keys/{key}:
    parameters:
      - $ref: '#/components/parameters/TenantID'
      - $ref: '#/components/parameters/KeyID'
    delete:
      operationId: revokeTenantKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.revoke}
      summary: Revoke a tenant's API key
      description: |
        Its tokens and open requests end with it, on every gateway.
      responses:
        '204':
          description: The key is revoked.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/tenants/{tenant}/keys/{key}/rotate:
    parameters:
      - $ref: '#/components/parameters/TenantID'
      - $ref: '#/components/parameters/KeyID'
    post:
      operationId: rotateTenantKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.rotate, creates: new_key, request: [overlap_seconds], answer: [expires_at]}
      x-holds-secret: true
      summary: Rotate a tenant's API key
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

  /v1/admin/tenants/{tenant}/members:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: listTenantMembers
      tags: [admin]
      x-scope: admin
      x-audit: {action: member.list, read: true}
      summary: List a tenant's members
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

  /v1/admin/tenants/{tenant}/members/{user}:
    parameters:
      - $ref: '#/components/parameters/TenantID'
      - $ref: '#/components/parameters/UserID'
    put:
      operationId: setTenantMemberRole
      tags: [admin]
      x-scope: admin
      x-audit: {action: member.set_role, request: [role]}
      summary: Add a user to a tenant, or change their role
      description: |
        Only a `verified` user can be added. A change of role revokes the member's tokens and invitations. A tenant
        keeps its last owner.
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
      operationId: removeTenantMember
      tags: [admin]
      x-scope: admin
      x-audit: {action: member.remove}
      summary: Remove a member
      description: |
        Their tokens and invitations end too. A tenant keeps its last owner.
      responses:
        '204':
          description: The user is no longer a member.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/users:
    post:
      operationId: createUser
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.create, creates: user, request: [email, admin]}
      x-holds-secret: true
      summary: Create a user
      description: |
        One with no password signs in with OpenID Connect.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateUserRequest'}
      responses:
        '201':
          description: The user.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UserAccount'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listUsers
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.list, read: true}
      summary: List users
      description: |
        Newest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
        - name: email
          in: query
          description: Only the user with this address.
          schema: {$ref: '#/components/schemas/Email'}
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UserAccountList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/users/{user}:
    parameters:
      - $ref: '#/components/parameters/UserID'
    get:
      operationId: getUser
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.get, read: true}
      summary: Get a user
      responses:
        '200':
          description: The user.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UserAccount'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateUser
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.update, request: [name, admin, verified, unlink_oidc]}
      x-holds-secret: true
      summary: Change a user
      description: |
        A new password, or an unlinking, ends the user's sessions.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateUserRequest'}
      responses:
        '200':
          description: The changed user.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UserAccount'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteUser
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.delete}
      summary: Delete a user
      description: |
        Refused for a tenant's last owner.
      responses:
        '204':
          description: The user is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/keys:
    post:
      operationId: createAdminKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.create, creates: key, request: [name], answer: [scopes, expires_at]}
      x-holds-secret: true
      summary: Create a platform admin's key
      description: |
        The key is never wider or longer-lived than the caller's own.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateAdminKeyRequest'}
      responses:
        '201':
          description: The key, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Key'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listAdminKeys
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.list, read: true}
      summary: List platform admins' keys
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

  /v1/admin/keys/{key}:
    parameters:
      - $ref: '#/components/parameters/KeyID'
    delete:
      operationId: revokeAdminKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.revoke}
      summary: Revoke a platform admin's key
      description: |
        Its tokens and open requests end with it, on every gateway.
      responses:
        '204':
          description: The key is revoked.
        default: {$ref: '#/components/responses/Problem'}

  /v1/admin/keys/{key}/rotate:
    parameters:
      - $ref: '#/components/parameters/KeyID'
    post:
      operationId: rotateAdminKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: key.rotate, creates: new_key, request: [overlap_seconds], answer: [expires_at]}
      x-holds-secret: true
      summary: Rotate a platform admin's key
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

  /v1/admin/signing-keys:
    post:
      operationId: rotateSigningKey
      tags: [admin]
      x-scope: admin
      x-audit: {action: signing_key.rotate, creates: signing_key}
      summary: Rotate the key that signs tokens
      description: |
        The old key goes on verifying its tokens until they end.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '201':
          description: The key that signs from now on.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SigningKey'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listSigningKeys
      tags: [admin]
      x-scope: admin
      x-audit: {action: signing_key.list, read: true}
      summary: List the keys that verify tokens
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
              schema: {$ref: '#/components/schemas/SigningKeyList'}
        default: {$ref: '#/components/responses/Problem'}

components:
  schemas:
    CreateTenantRequest:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        quota: {$ref: '#/components/schemas/Quota'}
    Tenant:
      type: object
      required: [id, name, state, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {type: string, description: No two tenants share a name.}
        state: {$ref: '#/components/schemas/TenantState'}
        created_at: {type: string, format: date-time}
    TenantList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Tenant'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateUserRequest:
      type: object
      additionalProperties: false
      required: [email]
      properties:
        email: {$ref: '#/components/schemas/Email'}
        name: {$ref: '#/components/schemas/Name'}
        password: {$ref: '#/components/schemas/NewPassword'}
        admin: {type: boolean, description: Make them a platform admin.}
    UpdateUserRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        password: {$ref: '#/components/schemas/NewPassword'}
        admin: {type: boolean, description: Only a `verified` user can be one., x-go-type-skip-optional-pointer: false}
        verified: {type: boolean, enum: [true], description: Vouch that the account is its address's holder's.}
        unlink_oidc: {type: boolean, description: Forget their account at the identity provider.}
    UserAccountList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/UserAccount'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    SigningKey:
      type: object
      required: [id, algorithm, public_key, created_at, retired_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        algorithm: {type: string, example: EdDSA}
        public_key: {type: string, format: byte}
        created_at: {type: string, format: date-time}
        retired_at: {type: string, format: date-time, nullable: true, description: Null for the key that signs.}
    SigningKeyList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/SigningKey'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateAdminKeyRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        expires_at: {type: string, format: date-time, description: 'The default is that of the caller''s key, or never.'}
