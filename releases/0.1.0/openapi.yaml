# Generated from parts/ by `make generate`. DO NOT EDIT.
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
  - {name: approvals, description: Asking for more than a sandbox's policy gives.}
  - {name: code, description: The code interpreter.}
  - {name: hosts, description: 'The machines that run sandboxes, for platform admins.'}
  - {name: takeover, description: A person takes control of a sandbox from its agent.}
  - {name: templates, description: 'The images that sandboxes start from, and their builds.'}
  - {name: volumes, description: Named storage that outlives sandboxes.}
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
  /v1/audit-events:
    get:
      operationId: listAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.list, read: true}
      summary: List the tenant's audit events
      description: |
        Newest first. An event is listed as soon as its request has been answered.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditEventList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/audit-events/follow:
    get:
      operationId: followAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.follow}
      summary: Follow the tenant's audit log
      description: |
        Sends events as they are sealed, in the order of the chain.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditCursor'
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/AuditStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/audit-events/export:
    get:
      operationId: exportAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.export, request: [format, sandbox, since, until]}
      summary: Export the tenant's audit log
      description: |
        Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
      parameters:
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditFormat'
      responses:
        '200':
          description: One event a line.
          content:
            application/jsonl:
              schema: {type: string, format: binary}
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}
  /v1/audit-events/verify:
    get:
      operationId: verifyAuditEvents
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.verify, answer: [intact, fault]}
      summary: Verify the tenant's audit log
      description: |
        Checks the hash chain, and names the first event that was changed, removed or reordered.
      parameters:
        - $ref: '#/components/parameters/AuditAnchor'
      responses:
        '200':
          description: The result, whether or not the chain is intact.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditVerification'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/audit-retention:
    get:
      operationId: getAuditRetention
      tags: [audit]
      x-scope: audit:read
      x-audit: {action: audit.get_retention, read: true}
      summary: Get how long the tenant's audit events are kept
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/audit-events:
    get:
      operationId: listAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.list, request: [tenant]}
      summary: List the platform's or a tenant's audit events
      description: |
        Newest first. An event is listed as soon as its request has been answered.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditEventList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/audit-events/follow:
    get:
      operationId: followAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.follow, request: [tenant]}
      summary: Follow the platform's or a tenant's audit log
      description: |
        Sends events as they are sealed, in the order of the chain.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditCursor'
      responses:
        '200':
          description: One JSON object a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/AuditStreamEvent'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/audit-events/export:
    get:
      operationId: exportAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.export, request: [tenant, format, sandbox, since, until]}
      summary: Export the platform's or a tenant's audit log
      description: |
        Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditSandbox'
        - $ref: '#/components/parameters/AuditActor'
        - $ref: '#/components/parameters/AuditAction'
        - $ref: '#/components/parameters/AuditOutcome'
        - $ref: '#/components/parameters/AuditTrace'
        - $ref: '#/components/parameters/AuditSince'
        - $ref: '#/components/parameters/AuditUntil'
        - $ref: '#/components/parameters/AuditReads'
        - $ref: '#/components/parameters/AuditFormat'
      responses:
        '200':
          description: One event a line.
          content:
            application/jsonl:
              schema: {type: string, format: binary}
            text/csv:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/audit-events/verify:
    get:
      operationId: verifyAnyAuditEvents
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.verify, request: [tenant], answer: [intact, fault]}
      summary: Verify the platform's or a tenant's audit log
      description: |
        Checks the hash chain, and names the first event that was changed, removed or reordered.
      parameters:
        - $ref: '#/components/parameters/AuditTenant'
        - $ref: '#/components/parameters/AuditAnchor'
      responses:
        '200':
          description: The result, whether or not the chain is intact.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditVerification'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/tenants/{tenant}/audit-retention:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: getTenantAuditRetention
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.get_retention, read: true}
      summary: Get how long a tenant's audit events are kept
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: setTenantAuditRetention
      tags: [admin]
      x-scope: admin
      x-audit: {action: audit.set_retention, answer: [retention_days]}
      summary: Set how long a tenant's audit events are kept
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AuditRetention'}
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditRetention'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: runCode
      tags: [code]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: code.run, request: [code, language, context], answer: [context, error.name, timed_out, interrupted, oom_killed, restarted, duration_ms]}
      summary: Run a cell of code and wait for its end
      description: |
        The sandbox's template must be `code`, or built from it. A cell that fails or times out still answers 200. If the
        caller goes away, the cell runs on until its timeout, and a request with the same `Idempotency-Key` gets its result.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CodeRequest'}
      responses:
        '200':
          description: What the cell gave.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeExecution'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code/stream:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: streamCode
      tags: [code]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: code.run, request: [code, language, context]}
      summary: Run a cell of code and stream what it gives
      description: |
        The stream ends with an `end` or an `error` event. After an error or a broken connection, repeat the request with
        the same `Idempotency-Key` and the last cursor received. With a cursor, a request never starts a cell.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/OutputCursor'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CodeRequest'}
      responses:
        '200':
          description: One event a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/CodeEvent'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code/contexts:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: createCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.create, creates: context, request: [language, cwd]}
      summary: Create a context
      description: |
        A context is a kernel with variables of its own. The answer comes once that is ready.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateCodeContextRequest'}
      responses:
        '201':
          description: The context.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContext'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listCodeContexts
      tags: [code]
      x-scope: commands:read
      x-audit: {action: context.list, read: true}
      summary: List contexts
      description: |
        Oldest first, with the default contexts that have been started.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContextList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code/contexts/{context}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    delete:
      operationId: deleteCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.delete}
      summary: Delete a context
      description: |
        Its cells end, and so do its kernel and all that this started. A default context is made anew at its next use.
      responses:
        '204':
          description: It is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code/contexts/{context}/interrupt:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    post:
      operationId: interruptCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.interrupt, request: [cell]}
      summary: Interrupt a context's cell
      description: |
        The context keeps its variables, unless the cell is still running 5 seconds later: then its kernel is killed.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/InterruptCodeRequest'}
      responses:
        '204':
          description: The cell has ended, or there was none.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/code/contexts/{context}/restart:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    post:
      operationId: restartCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.restart}
      summary: Restart a context
      description: |
        Its running cell ends, and so do its kernel and all that this started. The answer comes once a new one is ready.
      responses:
        '200':
          description: The context.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContext'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/exec:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: exec
      tags: [commands]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: command.exec, request: [command, argv, user, cwd, transactional, dry_run], answer: [exit_code, signal, timed_out, oom_killed, duration_ms, rolled_back]}
      summary: Run a command and wait for its end
      description: |
        A command that fails or times out still answers 200. If the caller goes away, the command runs on until its
        timeout, and a request with the same `Idempotency-Key` gets its result.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ExecRequest'}
      responses:
        '200':
          description: How the command ended.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ExecResult'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: startProcess
      tags: [commands]
      x-scope: commands:write
      x-audit: {action: process.start, creates: process, request: [command, argv, user, cwd], answer: [user]}
      summary: Start a background process
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StartProcessRequest'}
      responses:
        '201':
          description: The process.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Process'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listProcesses
      tags: [commands]
      x-scope: commands:read
      x-audit: {action: process.list, read: true}
      summary: List background processes and terminals
      description: |
        Oldest first, with those that ended recently.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ProcessList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    get:
      operationId: getProcess
      tags: [commands]
      x-scope: commands:read
      x-audit: {action: process.get, read: true}
      summary: Get a process or terminal
      responses:
        '200':
          description: The process.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Process'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}/output:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    get:
      operationId: streamOutput
      tags: [commands]
      x-scope: commands:read
      x-audit: {action: process.output}
      summary: Stream a process's output
      description: |
        Replays the kept output from `cursor`, then follows it. A followed stream ends with an `exit` or an `error`
        event. After an error or a broken connection, ask again with the last cursor received.
      parameters:
        - $ref: '#/components/parameters/OutputCursor'
        - name: follow
          in: query
          description: False stops at the end of the output so far.
          schema: {type: boolean, default: true}
        - name: encoding
          in: query
          description: The encoding of each event's `data`.
          schema: {$ref: '#/components/schemas/Encoding'}
      responses:
        '200':
          description: One event a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/OutputEvent'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}/output/acknowledged:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    put:
      operationId: acknowledgeOutput
      tags: [commands]
      x-scope: commands:read
      x-audit: {action: process.acknowledge}
      summary: Say how much of a process's output has arrived
      description: |
        The answer to an `acknowledge` event, which lets a process with `wait_for_reader` go on. It never resumes a
        sandbox. An earlier cursor, or one from before a rollback, changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AcknowledgeRequest'}
      responses:
        '204':
          description: The output before the cursor may now be dropped.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}/stdin:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    post:
      operationId: writeStdin
      tags: [commands]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: process.stdin, request: [close]}
      summary: Write to a process's standard input
      description: |
        The process must be a terminal, or have been started with `open_stdin`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StdinRequest'}
      responses:
        '204':
          description: The data was written.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}/signal:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    post:
      operationId: signalProcess
      tags: [commands]
      x-scope: commands:write
      x-audit: {action: process.signal, request: [signal]}
      summary: Signal a process
      description: |
        The signal goes to the process group. `SIGKILL` reaches every descendant.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SignalRequest'}
      responses:
        '204':
          description: The signal was sent.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/processes/{process}/wait:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    post:
      operationId: waitForProcess
      tags: [commands]
      x-scope: commands:read
      x-audit: {action: process.wait, answer: [exit]}
      summary: Wait for a process to end
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/WaitRequest'}
      responses:
        '200':
          description: The process. Its `exit` is null if the time ran out first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Process'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/terminals:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: createTerminal
      tags: [terminals]
      x-scope: commands:write
      x-audit: {action: terminal.create, creates: process, request: [command, argv, user, cwd], answer: [user]}
      summary: Start a terminal
      description: |
        A terminal is a process, so the process routes apply to it. It lives on while no client is attached.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateTerminalRequest'}
      responses:
        '201':
          description: The terminal.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Process'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/terminals/{process}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/ProcessID'
    get:
      operationId: attachTerminal
      tags: [terminals]
      x-scope: commands:write
      x-audit: {action: terminal.attach}
      summary: Attach to a terminal over WebSocket
      description: |
        Binary frames carry the terminal's bytes in both directions, at most 1 MiB each. Text frames carry JSON: the
        client sends `TerminalResize`, and the server sends `OutputEvent`s of the types `cursor` (after each binary
        frame), `lost`, `rewound`, `exit` and `error`. The server closes after `exit` or `error`.
      parameters:
        - $ref: '#/components/parameters/OutputCursor'
      responses:
        '101':
          description: The connection is now a WebSocket.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: downloadFile
      tags: [files]
      x-scope: files:read
      x-audit: {action: file.download, request: [path, user]}
      summary: Download a file
      description: |
        If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
        - name: Range
          in: header
          description: One range of bytes, such as `bytes=0-99`, `bytes=100-` or `bytes=-100`.
          schema: {type: string, pattern: '^bytes=([0-9]{1,18}-[0-9]{0,18}|-[0-9]{1,18})$', example: bytes=0-99}
      responses:
        '200':
          description: The file.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        '206':
          description: The range.
          headers:
            Content-Range:
              schema: {type: string}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: uploadFile
      tags: [files]
      x-scope: files:write
      x-audit: {action: file.upload, request: [path, user, mode]}
      summary: Upload a file
      description: |
        Replaces the file atomically, and makes missing parents. Only the sandbox's disk bounds the size.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
        - name: mode
          in: query
          description: The file's permissions.
          schema: {$ref: '#/components/schemas/Mode'}
      requestBody:
        description: The file's bytes, under any Content-Type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '204':
          description: The file is in place.
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeFile
      tags: [files]
      x-scope: files:write
      x-audit: {action: file.remove, request: [path, user, recursive]}
      summary: Remove a file or directory
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
        - name: recursive
          in: query
          description: Also remove a directory's contents.
          schema: {type: boolean, default: false}
      responses:
        '204':
          description: It is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/stat:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: statFile
      tags: [files]
      x-scope: files:read
      x-audit: {action: file.stat, request: [path, user]}
      summary: Describe a file
      description: |
        A symbolic link is described, not followed.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
      responses:
        '200':
          description: The file.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/list:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: listFiles
      tags: [files]
      x-scope: files:read
      x-audit: {action: file.list, request: [path, user]}
      summary: List a directory
      description: |
        In name order.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/mkdir:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: makeDirectory
      tags: [files]
      x-scope: files:write
      x-audit: {action: file.mkdir, request: [path, user, mode]}
      summary: Make a directory
      description: |
        Makes missing parents, and succeeds if the directory exists.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MakeDirectoryRequest'}
      responses:
        '200':
          description: The directory.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/move:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: moveFile
      tags: [files]
      x-scope: files:write
      x-audit: {action: file.move, request: [source, destination, user]}
      summary: Move a file or directory
      description: |
        Makes the destination's missing parents.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveRequest'}
      responses:
        '200':
          description: The file at its new place.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/archive:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: downloadArchive
      tags: [files]
      x-scope: files:read
      x-audit: {action: file.download_archive, request: [path, user]}
      summary: Download a directory's contents as a tar
      description: |
        If the transfer fails midway the connection is broken.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
      responses:
        '200':
          description: The tar.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: uploadArchive
      tags: [files]
      x-scope: files:write
      x-audit: {action: file.upload_archive, request: [path, user]}
      summary: Unpack a tar into a directory
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
      requestBody:
        description: A tar, gzipped or not, under any Content-Type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '204':
          description: The files are in place.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/files/watch:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: watchFiles
      tags: [files]
      x-scope: files:read
      x-audit: {action: file.watch, request: [path, user, recursive]}
      summary: Stream changes to a directory
      description: |
        No change after the `ready` event is missed without an `overflow` event. Changes are not kept, so a watch has no
        cursor: after `overflow` or `error`, list the directory again.
      parameters:
        - $ref: '#/components/parameters/Path'
        - $ref: '#/components/parameters/User'
        - name: recursive
          in: query
          description: Also watch the directories below.
          schema: {type: boolean, default: false}
      responses:
        '200':
          description: One event a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/WatchEvent'}
        default: {$ref: '#/components/responses/Problem'}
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
  /v1/admin/pools:
    post:
      operationId: createPool
      tags: [admin]
      x-scope: admin
      x-audit: {action: pool.create, creates: pool, request: [tenant, template, runtime, vcpus, memory_mib, disk_mib, minimum]}
      summary: Create a warm pool
      description: |
        Every host that can run such a sandbox keeps `minimum` machines waiting, as far as it has room to spare. A create
        of the same template version, runtime and size takes one.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreatePoolRequest'}
      responses:
        '201':
          description: The pool, which fills in the background.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pool'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listPools
      tags: [admin]
      x-scope: admin
      x-audit: {action: pool.list, read: true}
      summary: List warm pools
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
              schema: {$ref: '#/components/schemas/PoolList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/pools/{pool}:
    parameters:
      - name: pool
        in: path
        required: true
        description: The pool's id.
        schema: {$ref: '#/components/schemas/ID'}
    get:
      operationId: getPool
      tags: [admin]
      x-scope: admin
      x-audit: {action: pool.get, read: true}
      summary: Get a warm pool
      responses:
        '200':
          description: The pool.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pool'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updatePool
      tags: [admin]
      x-scope: admin
      x-audit: {action: pool.update, request: [minimum]}
      summary: Change a warm pool's minimum
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdatePoolRequest'}
      responses:
        '200':
          description: The pool.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pool'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deletePool
      tags: [admin]
      x-scope: admin
      x-audit: {action: pool.delete}
      summary: Delete a warm pool
      description: |
        The sandboxes that came from it are not affected.
      responses:
        '204':
          description: The hosts remove its machines.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    get:
      operationId: listPorts
      tags: [ports]
      x-scope: sandboxes:read
      x-audit: {action: port.list, read: true}
      summary: List a sandbox's shared ports
      description: |
        Lowest first. There are at most 64, so there is one page.
      responses:
        '200':
          description: The ports.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PortList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports/{port}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/PortNumber'
    get:
      operationId: getPort
      tags: [ports]
      x-scope: sandboxes:read
      x-audit: {action: port.get, read: true}
      summary: Get a port's URL
      description: |
        Every port has one, whether or not a program listens on it. A request to it needs a link, or a key or token
        with the scope `ports:connect`, unless the port is public. A client with no wildcard DNS sends the request to
        the API's own address, with the headers `Glovebox-Sandbox` and `Glovebox-Port`.
      responses:
        '200':
          description: The port.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Port'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports/{port}/share:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - name: port
        in: path
        required: true
        description: A TCP port in the sandbox, or 0 for every port. 1023 is its daemon's, and is never reached.
        schema: {type: integer, minimum: 0, maximum: 65535}
    put:
      operationId: sharePort
      tags: [ports]
      x-scope: ports:share
      x-audit: {action: port.share}
      summary: Make a port public
      description: |
        Anyone who knows its URL can then reach it. The tenant's ceiling may forbid that. Forks do not inherit it.
      responses:
        '200':
          description: The port.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Port'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: unsharePort
      tags: [ports]
      x-scope: ports:share
      x-audit: {action: port.unshare}
      summary: Make a port private again
      description: |
        The open requests of those who came with no credential end.
      responses:
        '204':
          description: The port is private.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports/{port}/links:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/PortNumber'
    post:
      operationId: createPortLink
      tags: [ports]
      x-scope: ports:connect
      x-holds-secret: true
      x-audit: {action: link.create, creates: link, answer: [expires_at]}
      summary: Make an expiring link to a port
      description: |
        The link works in a browser, for this port alone. It ends with the credential that made it at the latest.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreatePortLinkRequest'}
      responses:
        '201':
          description: The link. Only this answer has its `url` and `secret`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PortLink'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listPortLinks
      tags: [ports]
      x-scope: ports:connect
      x-audit: {action: link.list, read: true}
      summary: List a port's working links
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
              schema: {$ref: '#/components/schemas/PortLinkList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports/{port}/links/{link}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/PortNumber'
      - name: link
        in: path
        required: true
        description: The link's id.
        schema: {$ref: '#/components/schemas/ID'}
    delete:
      operationId: revokePortLink
      tags: [ports]
      x-scope: ports:connect
      x-audit: {action: link.revoke}
      summary: Revoke a link
      description: |
        Its open requests end.
      responses:
        '204':
          description: The link no longer works.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/ports/{port}/tunnel:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/PortNumber'
    get:
      operationId: openTunnel
      tags: [ports]
      x-scope: ports:connect
      x-audit: {action: port.tunnel}
      summary: Open a TCP connection to a port, over WebSocket
      description: |
        Binary frames carry the connection's bytes in both directions, at most 1 MiB each. An empty binary frame ends
        its sender's direction, as a half-close does. The server closes with the status 1000 once both directions have
        ended. Any other end means that the connection was cut, and the reason of the close is then a problem's code.
      responses:
        '101':
          description: The connection is now a WebSocket.
        default: {$ref: '#/components/responses/Problem'}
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
  /v1/secrets:
    post:
      operationId: createSecret
      tags: [secrets]
      x-scope: secrets:write
      x-holds-secret: true
      x-audit: {action: secret.create, creates: secret, answer: [name, hosts]}
      summary: Create a secret
      description: |
        Its value can never be read back.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateSecretRequest'}
      responses:
        '201':
          description: The secret, without its value.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Secret'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listSecrets
      tags: [secrets]
      x-scope: secrets:read
      x-audit: {action: secret.list, read: true}
      summary: List secrets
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
              schema: {$ref: '#/components/schemas/SecretList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/secrets/{secret}:
    parameters:
      - $ref: '#/components/parameters/SecretID'
    get:
      operationId: getSecret
      tags: [secrets]
      x-scope: secrets:read
      x-audit: {action: secret.get, read: true}
      summary: Get a secret
      responses:
        '200':
          description: The secret, without its value.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Secret'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateSecret
      tags: [secrets]
      x-scope: secrets:write
      x-holds-secret: true
      x-audit: {action: secret.update, answer: [name, hosts, version]}
      summary: Change a secret's value, hosts or description
      description: |
        Running sandboxes have the change when this answers. A host can be added only along with `value`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateSecretRequest'}
      responses:
        '200':
          description: The changed secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Secret'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSecret
      tags: [secrets]
      x-scope: secrets:write
      x-audit: {action: secret.delete}
      summary: Delete a secret
      description: |
        The sandboxes that name it go on without it.
      responses:
        '204':
          description: The secret is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sign-in:
    get:
      operationId: getSignInMethods
      tags: [sessions]
      security: []
      x-audit: none
      summary: List the ways to sign in
      responses:
        '200':
          description: The ways.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SignInMethods'}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: signIn
      tags: [sessions]
      security: []
      x-audit: {action: session.sign_in, request: [email]}
      x-holds-secret: true
      summary: Sign in with a password
      description: |
        Sets the session's cookie. After 10 wrong passwords for an address in 15 minutes, the answer is
        `too_many_attempts`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SignInRequest'}
      responses:
        '201':
          description: The new session.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sign-in/oidc:
    get:
      operationId: beginOidcSignIn
      tags: [sessions]
      security: []
      x-audit: none
      summary: Begin to sign in with OpenID Connect
      description: |
        A browser goes here.
      responses:
        '303':
          description: On to the identity provider.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sign-in/oidc/callback:
    get:
      operationId: finishOidcSignIn
      tags: [sessions]
      security: []
      x-audit: {action: session.sign_in_oidc}
      x-holds-secret: true
      x-open-query: true
      summary: Finish signing in with OpenID Connect
      description: |
        The identity provider sends the browser here. Sets the session's cookie. Other query parameters are ignored.
      parameters:
        - name: state
          in: query
          description: As the provider gives it.
          schema: {type: string, maxLength: 256}
        - name: code
          in: query
          description: As the provider gives it.
          schema: {type: string, maxLength: 8192}
      responses:
        '303':
          description: On to the dashboard.
        default: {$ref: '#/components/responses/Problem'}
  /v1/sign-up:
    post:
      operationId: signUp
      tags: [sessions]
      security: []
      x-audit: {action: session.sign_up}
      x-holds-secret: true
      summary: Become a user by invitation
      description: |
        Makes a user with the invitation's address, and sets the session's cookie.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SignUpRequest'}
      responses:
        '201':
          description: The new session.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/session:
    delete:
      operationId: signOut
      tags: [sessions]
      x-scope: session
      x-audit: {action: session.sign_out}
      summary: Sign out
      description: |
        Ends the session and its tokens.
      responses:
        '204':
          description: The session has ended.
        default: {$ref: '#/components/responses/Problem'}
  /v1/session/tenant:
    put:
      operationId: chooseTenant
      tags: [sessions]
      x-scope: session
      x-audit: {action: session.choose_tenant}
      summary: Choose the tenant that the session acts in
      description: |
        This changes the `csrf_token`, and ends the open requests in the tenant before.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ChooseTenantRequest'}
      responses:
        '200':
          description: The session.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/me:
    get:
      operationId: getMe
      tags: [sessions]
      x-scope: anyone
      x-audit: {action: session.get, read: true}
      summary: Describe the caller
      responses:
        '200':
          description: The caller.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/me/password:
    put:
      operationId: changePassword
      tags: [sessions]
      x-scope: session
      x-audit: {action: user.change_password}
      x-holds-secret: true
      summary: Change your password
      description: |
        Ends your other sessions.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ChangePasswordRequest'}
      responses:
        '204':
          description: The password is changed.
        default: {$ref: '#/components/responses/Problem'}
  /v1/me/memberships:
    post:
      operationId: acceptInvitation
      tags: [sessions]
      x-scope: session
      x-audit: {action: invitation.accept}
      x-holds-secret: true
      summary: Accept an invitation
      description: |
        It must be for your address.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AcceptInvitationRequest'}
      responses:
        '200':
          description: The session, with the new membership.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/users/{user}/sign-in-links:
    parameters:
      - $ref: '#/components/parameters/UserID'
    post:
      operationId: createSignInLink
      tags: [admin]
      x-scope: admin
      x-audit: {action: user.create_sign_in_link, answer: [expires_at]}
      x-holds-secret: true
      summary: Create a link that signs a user in once
      description: |
        It replaces the user's earlier link, and ends when their password changes.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateSignInLinkRequest'}
      responses:
        '201':
          description: The link.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SignInLink'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sign-in/link:
    post:
      operationId: signInWithLink
      tags: [sessions]
      security: []
      x-audit: {action: session.sign_in_link}
      x-holds-secret: true
      summary: Sign in with a link's secret
      description: |
        Uses the link up, and sets the session's cookie.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SignInWithLinkRequest'}
      responses:
        '201':
          description: The new session.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Me'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sandboxes/{sandbox}/snapshots:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: createSnapshot
      tags: [snapshots]
      x-scope: snapshots:write
      x-audit: {action: snapshot.create, creates: snapshot, request: [name]}
      summary: Snapshot a sandbox
      description: |
        Answers once the snapshot is durable. The sandbox goes on running.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateSnapshotRequest'}
      responses:
        '201':
          description: The snapshot.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Snapshot'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/snapshots:
    get:
      operationId: listSnapshots
      tags: [snapshots]
      x-scope: snapshots:read
      x-audit: {action: snapshot.list, read: true}
      summary: List snapshots
      description: |
        Newest first.
      parameters:
        - name: sandbox
          in: query
          description: Only snapshots of this sandbox.
          schema: {$ref: '#/components/schemas/ID'}
        - name: name
          in: query
          description: Only snapshots with this name.
          schema: {$ref: '#/components/schemas/Name'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SnapshotList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/snapshots/{snapshot}:
    parameters:
      - $ref: '#/components/parameters/SnapshotID'
    get:
      operationId: getSnapshot
      tags: [snapshots]
      x-scope: snapshots:read
      x-audit: {action: snapshot.get, read: true}
      summary: Get a snapshot
      responses:
        '200':
          description: The snapshot.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Snapshot'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSnapshot
      tags: [snapshots]
      x-scope: snapshots:write
      x-audit: {action: snapshot.delete}
      summary: Delete a snapshot
      description: |
        Sandboxes that were made from it are not affected.
      responses:
        '204':
          description: The snapshot is gone.
        default: {$ref: '#/components/responses/Problem'}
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
  /v1/templates:
    get:
      operationId: listTemplates
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: template.list, read: true}
      summary: List templates
      description: |
        The tenant's own, and the shared ones that these do not hide. Newest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TemplateList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/templates/{template}:
    parameters:
      - $ref: '#/components/parameters/TemplateInPath'
    get:
      operationId: getTemplate
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: template.get, read: true}
      summary: Get a template
      responses:
        '200':
          description: The template.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Template'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteTemplate
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: template.delete}
      summary: Delete a template
      description: |
        Deletes every version and cancels its builds. Its sandboxes and snapshots go on working.
      responses:
        '204':
          description: It is deleted.
        default: {$ref: '#/components/responses/Problem'}
  /v1/templates/{template}/versions:
    parameters:
      - $ref: '#/components/parameters/TemplateInPath'
    get:
      operationId: listTemplateVersions
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: template.list_versions, read: true}
      summary: List a template's versions
      description: |
        Highest first.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TemplateVersionList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/templates/{template}/versions/{version}:
    parameters:
      - $ref: '#/components/parameters/TemplateInPath'
      - $ref: '#/components/parameters/TemplateVersionNumber'
    get:
      operationId: getTemplateVersion
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: template.get_version, read: true}
      summary: Get a version with its defaults
      responses:
        '200':
          description: The version.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TemplateVersion'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteTemplateVersion
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: template.delete_version}
      summary: Delete a version and its tags
      responses:
        '204':
          description: It is deleted.
        default: {$ref: '#/components/responses/Problem'}
  /v1/templates/{template}/tags/{tag}:
    parameters:
      - $ref: '#/components/parameters/TemplateInPath'
      - $ref: '#/components/parameters/TemplateTag'
    put:
      operationId: tagTemplate
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: template.tag, request: [version]}
      summary: Make or move a tag
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TagTemplateRequest'}
      responses:
        '200':
          description: The template.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Template'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: untagTemplate
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: template.untag}
      summary: Delete a tag
      responses:
        '204':
          description: It is deleted, and its version stays.
        default: {$ref: '#/components/responses/Problem'}
  /v1/builds:
    post:
      operationId: createBuild
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: build.create, creates: build, request: [template, image, upload, snapshot, network, profiles], answer: [version]}
      x-holds-secret: true
      summary: Build a template's next version
      description: |
        The version is published once a sandbox has started from it. Until then, and if the build fails, the tags stay
        where they are. A build from a snapshot also needs `snapshots:read` and `sandboxes:write`.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/WaitForBuild'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateBuildRequest'}
      responses:
        '201':
          description: The build.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Build'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listBuilds
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: build.list, read: true}
      summary: List builds
      description: |
        Newest first. A build is kept for 30 days after its end.
      parameters:
        - name: template
          in: query
          description: Only builds of this template.
          schema: {$ref: '#/components/schemas/TemplateName'}
        - name: state
          in: query
          description: Only builds in this state.
          schema: {$ref: '#/components/schemas/BuildState'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BuildList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/builds/archive:
    post:
      operationId: buildArchive
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: build.create_from_archive, creates: build, request: [template], answer: [version]}
      summary: Build from an archive in one call
      description: |
        The archive is what `docker save` writes, an OCI layout, or a context with a Dockerfile at its top. For further
        settings, make an upload and then a build.
      parameters:
        - name: template
          in: query
          required: true
          description: The template, with a tag or else `latest`.
          schema: {$ref: '#/components/schemas/BuildTarget'}
        - name: runtime
          in: query
          description: The runtime of the build's sandboxes.
          schema: {$ref: '#/components/schemas/Runtime'}
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/WaitForBuild'
      requestBody:
        description: A tar that is plain, gzipped or in zstd, under any Content-Type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '201':
          description: The build.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Build'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/builds/{build}:
    parameters:
      - $ref: '#/components/parameters/BuildID'
    get:
      operationId: getBuild
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: build.get, read: true}
      summary: Get a build
      responses:
        '200':
          description: The build.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Build'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/builds/{build}/cancel:
    parameters:
      - $ref: '#/components/parameters/BuildID'
    post:
      operationId: cancelBuild
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: build.cancel}
      summary: Cancel a build
      responses:
        '200':
          description: The cancelled build.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Build'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/builds/{build}/logs:
    parameters:
      - $ref: '#/components/parameters/BuildID'
    get:
      operationId: streamBuildLog
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: build.logs}
      summary: Stream a build's log
      description: |
        Replays the kept log from `cursor`, then follows it. A followed stream ends with an `end` or an `error` event.
      parameters:
        - name: cursor
          in: query
          description: The `cursor` of the last event received.
          schema: {type: string, pattern: '^[0-9]{1,18}$', example: '0'}
        - name: follow
          in: query
          description: False stops at the end of the log so far.
          schema: {type: boolean, default: true}
      responses:
        '200':
          description: One event a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/BuildLogEvent'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/uploads:
    post:
      operationId: createUpload
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: upload.create, creates: upload}
      summary: Upload an archive for builds
      description: |
        It is kept for 24 hours, and counts toward the storage quota as it is without compression.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        description: A tar that is plain, gzipped or in zstd, under any Content-Type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '201':
          description: The upload.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Upload'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listUploads
      tags: [templates]
      x-scope: templates:read
      x-audit: {action: upload.list, read: true}
      summary: List uploads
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
              schema: {$ref: '#/components/schemas/UploadList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/uploads/{upload}:
    parameters:
      - $ref: '#/components/parameters/UploadID'
    delete:
      operationId: deleteUpload
      tags: [templates]
      x-scope: templates:write
      x-audit: {action: upload.delete}
      summary: Delete an upload
      responses:
        '204':
          description: It is deleted. Builds that have it go on.
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/tenants/{tenant}/templates:
    parameters:
      - $ref: '#/components/parameters/TenantID'
    get:
      operationId: listTenantTemplates
      tags: [admin]
      x-scope: admin
      x-audit: {action: template.list, read: true}
      summary: List the templates that a tenant sees
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TemplateList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/admin/tenants/{tenant}/templates/{template}/sharing:
    parameters:
      - $ref: '#/components/parameters/TenantID'
      - $ref: '#/components/parameters/TemplateInPath'
    put:
      operationId: shareTemplate
      tags: [admin]
      x-scope: admin
      x-audit: {action: template.share, request: [shared]}
      summary: Share a tenant's template with all tenants, or stop
      description: |
        All tenants can then use every version of it, including those that its owner builds later.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ShareTemplateRequest'}
      responses:
        '200':
          description: The template.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Template'}
        default: {$ref: '#/components/responses/Problem'}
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
  /v1/volumes:
    post:
      operationId: createVolume
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.create, creates: volume, request: [name, size_mib]}
      summary: Create a volume
      description: |
        It is empty, and its whole size counts toward the quota `storage_mib`.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateVolumeRequest'}
      responses:
        '201':
          description: The volume.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Volume'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listVolumes
      tags: [volumes]
      x-scope: volumes:read
      x-audit: {action: volume.list, read: true}
      summary: List volumes
      description: |
        Newest first.
      parameters:
        - name: name
          in: query
          description: Only the volume with this name.
          schema: {$ref: '#/components/schemas/VolumeName'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/VolumeList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    get:
      operationId: getVolume
      tags: [volumes]
      x-scope: volumes:read
      x-audit: {action: volume.get, read: true}
      summary: Get a volume
      responses:
        '200':
          description: The volume.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Volume'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: resizeVolume
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.resize, request: [size_mib]}
      summary: Resize a volume
      description: |
        It applies to running sandboxes too. A size below what the volume holds is refused.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ResizeVolumeRequest'}
      responses:
        '200':
          description: The volume.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Volume'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteVolume
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.delete}
      summary: Delete a volume
      description: |
        Refused while a sandbox has it, even a paused one.
      responses:
        '204':
          description: The volume is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/revert:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    post:
      operationId: revertVolume
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.revert}
      summary: Take a lost volume back to its last save
      description: |
        Whatever was written after `saved_at` is given up for good, even if its host returns.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200':
          description: The volume.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Volume'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/files:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    get:
      operationId: downloadVolumeFile
      tags: [volumes]
      x-scope: volumes:read
      x-audit: {action: volume.download, request: [path]}
      summary: Download a file from a volume
      description: |
        If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
        - name: Range
          in: header
          description: One range of bytes, such as `bytes=0-99`, `bytes=100-` or `bytes=-100`.
          schema: {type: string, pattern: '^bytes=([0-9]{1,18}-[0-9]{0,18}|-[0-9]{1,18})$', example: bytes=0-99}
      responses:
        '200':
          description: The file.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        '206':
          description: The range.
          headers:
            Content-Range:
              schema: {type: string}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: uploadVolumeFile
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.upload, request: [path, mode, owner, group]}
      summary: Upload a file to a volume
      description: |
        Replaces the file atomically, and makes missing parents.
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
        - name: mode
          in: query
          description: The file's permissions.
          schema: {$ref: '#/components/schemas/Mode'}
        - name: owner
          in: query
          description: The file's user.
          schema: {$ref: '#/components/schemas/AccountNumber'}
        - name: group
          in: query
          description: The file's group.
          schema: {$ref: '#/components/schemas/AccountNumber'}
        - name: overwrite
          in: query
          description: False refuses a file that exists.
          schema: {type: boolean, default: true}
      requestBody:
        description: The file's bytes, under any Content-Type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '204':
          description: The file is in place.
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: changeVolumeFile
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.change, request: [path, mode, owner, group]}
      summary: Change the mode or owner of a file in a volume
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ChangeVolumeFileRequest'}
      responses:
        '200':
          description: The file.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeVolumeFile
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.remove, request: [path, recursive]}
      summary: Remove a file or directory from a volume
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
        - name: recursive
          in: query
          description: Also remove a directory's contents.
          schema: {type: boolean, default: false}
      responses:
        '204':
          description: It is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/files/stat:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    get:
      operationId: statVolumeFile
      tags: [volumes]
      x-scope: volumes:read
      x-audit: {action: volume.stat, request: [path]}
      summary: Describe a file in a volume
      description: |
        A symbolic link is described, not followed. `owner` and `group` are numbers, since a volume has no accounts.
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
      responses:
        '200':
          description: The file.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/files/list:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    get:
      operationId: listVolumeFiles
      tags: [volumes]
      x-scope: volumes:read
      x-audit: {action: volume.list_files, request: [path]}
      summary: List a directory of a volume
      description: |
        In name order.
      parameters:
        - $ref: '#/components/parameters/PathInVolume'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/files/mkdir:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    post:
      operationId: makeVolumeDirectory
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.mkdir, request: [path, mode, owner, group]}
      summary: Make a directory in a volume
      description: |
        Makes missing parents, and succeeds if the directory exists.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MakeVolumeDirectoryRequest'}
      responses:
        '200':
          description: The directory.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/volumes/{volume}/files/move:
    parameters:
      - $ref: '#/components/parameters/VolumeID'
    post:
      operationId: moveVolumeFile
      tags: [volumes]
      x-scope: volumes:write
      x-audit: {action: volume.move, request: [source, destination]}
      summary: Move a file or directory within a volume
      description: |
        Makes the destination's missing parents.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveVolumeFileRequest'}
      responses:
        '200':
          description: The file at its new place.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/FileInfo'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks:
    post:
      operationId: createWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-holds-secret: true
      x-audit: {action: webhook.create, creates: webhook, answer: [host, events, enabled]}
      summary: Create a webhook
      description: |
        The caller must also be able to read what the webhook will be told: `sandboxes:read` for `sandbox.*`,
        `snapshots:read` for `snapshot.*`, `approvals:read` for `approval.*` and `audit:read` for the other types.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateWebhookRequest'}
      responses:
        '201':
          description: The webhook, with its secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listWebhooks
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.list, read: true}
      summary: List webhooks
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
              schema: {$ref: '#/components/schemas/WebhookList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    get:
      operationId: getWebhook
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.get, read: true}
      summary: Get a webhook
      responses:
        '200':
          description: The webhook.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: updateWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.update, answer: [host, events, enabled]}
      summary: Change a webhook
      description: |
        A change of `events` needs the scopes to read them. A change of `url` needs those of every type that the webhook
        takes or has deliveries of.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateWebhookRequest'}
      responses:
        '200':
          description: The changed webhook.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.delete}
      summary: Delete a webhook and its deliveries
      responses:
        '204':
          description: The webhook is gone.
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}/rotate:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    post:
      operationId: rotateWebhookSecret
      tags: [webhooks]
      x-scope: webhooks:write
      x-holds-secret: true
      x-audit: {action: webhook.rotate, request: [overlap_seconds]}
      summary: Replace a webhook's secret
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RotateWebhookSecretRequest'}
      responses:
        '200':
          description: The webhook, with its new secret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Webhook'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}/test:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    post:
      operationId: testWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.test, creates: delivery}
      summary: Send a message of the type `webhook.test`
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '202':
          description: The delivery, which is under way.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}/deliveries:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
    get:
      operationId: listWebhookDeliveries
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.list_deliveries, read: true}
      summary: List a webhook's deliveries
      description: |
        Newest first. They are kept for 7 days.
      parameters:
        - $ref: '#/components/parameters/DeliveryState'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDeliveryList'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}/deliveries/{delivery}:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
      - $ref: '#/components/parameters/DeliveryID'
    get:
      operationId: getWebhookDelivery
      tags: [webhooks]
      x-scope: webhooks:read
      x-audit: {action: webhook.get_delivery, read: true}
      summary: Get a delivery
      responses:
        '200':
          description: The delivery.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/webhooks/{webhook}/deliveries/{delivery}/redeliver:
    parameters:
      - $ref: '#/components/parameters/WebhookID'
      - $ref: '#/components/parameters/DeliveryID'
    post:
      operationId: redeliverWebhook
      tags: [webhooks]
      x-scope: webhooks:write
      x-audit: {action: webhook.redeliver, creates: redelivery}
      summary: Send a delivery's message again
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '202':
          description: A new delivery with the same `message_id`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WebhookDelivery'}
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
    AuditTenant:
      name: tenant
      in: query
      description: The tenant whose log to read. Without it, the platform's own.
      schema: {$ref: '#/components/schemas/ID'}
    AuditSandbox:
      name: sandbox
      in: query
      description: Only events of this sandbox.
      schema: {$ref: '#/components/schemas/ID'}
    AuditActor:
      name: actor
      in: query
      description: Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
      schema: {type: string, minLength: 1, maxLength: 256, pattern: '^[^\x00]*$'}
    AuditAction:
      name: action
      in: query
      description: Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
      schema: {type: string, maxLength: 128, pattern: '^[a-z_]+\.([a-z_]+|\*)$', example: command.exec}
    AuditOutcome:
      name: outcome
      in: query
      description: Only events that ended so.
      schema: {$ref: '#/components/schemas/AuditOutcome'}
    AuditTrace:
      name: trace_id
      in: query
      description: Only events of this trace.
      schema: {type: string, pattern: '^[0-9a-f]{32}$'}
    AuditSince:
      name: since
      in: query
      description: Only events at or after this time.
      schema: {type: string, format: date-time}
    AuditUntil:
      name: until
      in: query
      description: Only events before this time.
      schema: {type: string, format: date-time}
    AuditReads:
      name: reads
      in: query
      description: |
        Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
        and a follow has none. A follow never has the follower's own.
      schema: {type: boolean}
    AuditCursor:
      name: cursor
      in: query
      description: The cursor of the last line received, or `0` for the whole log. Without it, the stream starts now.
      schema: {type: string, pattern: '^[0-9]{1,18}$'}
    AuditFormat:
      name: format
      in: query
      description: JSON Lines of `AuditEvent`, or CSV.
      schema: {type: string, enum: [jsonl, csv], default: jsonl}
    AuditAnchor:
      name: anchor
      in: query
      description: The `sequence` and `hash` of an event as you saw it earlier, joined by a colon. The chain must still hold it.
      schema: {type: string, pattern: '^[1-9][0-9]{0,17}:[0-9a-f]{64}$'}
    CodeContextID:
      name: context
      x-go-name: ContextID
      in: path
      required: true
      description: The context's id. That of a language's default context is the language's name.
      schema: {$ref: '#/components/schemas/ID'}
    ProcessID:
      name: process
      in: path
      required: true
      description: The id of the process or terminal.
      schema: {$ref: '#/components/schemas/ID'}
    OutputCursor:
      name: cursor
      in: query
      description: The cursor of the last event received. Without it, output starts at the beginning.
      schema: {type: string, maxLength: 128}
    Path:
      name: path
      in: query
      required: true
      description: A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
      x-raw-bytes: true
      schema: {$ref: '#/components/schemas/Path'}
    User:
      name: user
      in: query
      description: The account whose permissions apply.
      schema: {$ref: '#/components/schemas/User'}
    HostID:
      name: host
      in: path
      required: true
      description: The host's id.
      schema: {$ref: '#/components/schemas/ID'}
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
    PortNumber:
      name: port
      in: path
      required: true
      description: A TCP port in the sandbox. 1023 is its daemon's, and is refused.
      schema: {type: integer, minimum: 1, maximum: 65535}
    SecretID:
      name: secret
      in: path
      required: true
      description: The secret's id.
      schema: {$ref: '#/components/schemas/ID'}
    SnapshotID:
      name: snapshot
      in: path
      required: true
      description: The snapshot's id.
      schema: {$ref: '#/components/schemas/ID'}
    TemplateInPath:
      name: template
      in: path
      required: true
      description: The template's name.
      schema: {$ref: '#/components/schemas/TemplateName'}
    TemplateVersionNumber:
      name: version
      in: path
      required: true
      description: The version's number.
      schema: {$ref: '#/components/schemas/VersionNumber'}
    TemplateTag:
      name: tag
      in: path
      required: true
      description: The tag.
      schema: {$ref: '#/components/schemas/TagName'}
    BuildID:
      name: build
      in: path
      required: true
      description: The build's id.
      schema: {$ref: '#/components/schemas/ID'}
    UploadID:
      name: upload
      in: path
      required: true
      description: The upload's id.
      schema: {$ref: '#/components/schemas/ID'}
    WaitForBuild:
      name: wait
      in: query
      description: Answer only once the build has ended, in whichever `state`. The build goes on if the client leaves.
      schema: {type: boolean, default: false}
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
    VolumeID:
      name: volume
      in: path
      required: true
      description: The volume's id.
      schema: {$ref: '#/components/schemas/ID'}
    PathInVolume:
      name: path
      in: query
      required: true
      description: A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
      x-raw-bytes: true
      schema: {$ref: '#/components/schemas/VolumePath'}
    WebhookID:
      name: webhook
      in: path
      required: true
      description: The webhook's id.
      schema: {$ref: '#/components/schemas/ID'}
    DeliveryID:
      name: delivery
      in: path
      required: true
      description: The delivery's id.
      schema: {$ref: '#/components/schemas/ID'}
    DeliveryState:
      name: state
      in: query
      description: Only deliveries in this state.
      schema: {$ref: '#/components/schemas/WebhookDeliveryState'}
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
      enum: ['*', 'sandboxes:read', 'sandboxes:write', 'snapshots:read', 'snapshots:write', 'commands:read', 'commands:write', 'files:read', 'files:write', 'keys:read', 'keys:write', 'members:read', 'members:write', 'usage:read', 'approvals:decide', 'audit:read', 'webhooks:read', 'webhooks:write', 'policies:read', 'policies:write', 'secrets:read', 'secrets:write', 'secrets:use', 'approvals:read', 'approvals:ask', 'ports:connect', 'ports:share', 'templates:read', 'templates:write', 'sandboxes:widen', 'volumes:read', 'volumes:write']
      x-enum-varnames: [All, SandboxesRead, SandboxesWrite, SnapshotsRead, SnapshotsWrite, CommandsRead, CommandsWrite, FilesRead, FilesWrite, KeysRead, KeysWrite, MembersRead, MembersWrite, UsageRead, ApprovalsDecide, AuditRead, WebhooksRead, WebhooksWrite, PoliciesRead, PoliciesWrite, SecretsRead, SecretsWrite, SecretsUse, ApprovalsRead, ApprovalsAsk, PortsConnect, PortsShare, TemplatesRead, TemplatesWrite, SandboxesWiden, VolumesRead, VolumesWrite]
    Email: {type: string, maxLength: 254, pattern: '^[!-?A-~]+@[!-?A-~]+$', description: In ASCII. Case is ignored., example: a@example.com}
    Role: {type: string, enum: [owner, member, approver, viewer]}
    Scopes:
      type: array
      description: The default is the caller's own.
      minItems: 1
      maxItems: 64
      items: {$ref: '#/components/schemas/Scope'}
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
    AuditOutcome:
      type: string
      description: '`started` means that the end is not known. If it becomes known, a later event names this one in `details.start_event`.'
      enum: [started, succeeded, refused, failed, interrupted]
    AuditEvent:
      type: object
      required: [id, time, action, outcome, actor, delegators, details]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        tenant: {type: string, description: Absent in the platform's log.}
        time: {type: string, format: date-time, description: When the action began.}
        action: {type: string, example: command.exec}
        outcome: {$ref: '#/components/schemas/AuditOutcome'}
        code: {type: string, description: 'The code of the problem, if there was one.'}
        actor: {type: string, description: 'A key, user or token; or `system`, `anonymous` or, in a summary, `several`.'}
        delegators: {type: array, items: {type: string}, description: 'Those for whom the actor acted, from the root down.'}
        sandbox: {type: string}
        trace_id: {type: string}
        source_address: {type: string}
        details: {type: object, additionalProperties: true, description: What is particular to the action.}
        read: {type: boolean, description: 'Marks a plain read, such as a list of sandboxes, that was not refused.'}
        sequence: {type: integer, format: int64, description: 'Its place in the chain, from 1 and with no gap. Absent until it is sealed.'}
        previous_hash: {type: string}
        hash: {type: string}
    AuditEventList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/AuditEvent'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    AuditStreamEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: '`ready` comes first. `lost` means that retention removed events after the cursor, and `error` ends the stream.'
          enum: [ready, event, lost, keepalive, error]
        cursor: {type: string}
        event: {$ref: '#/components/schemas/AuditEvent'}
        lost_events: {type: integer, format: int64}
        error: {$ref: '#/components/schemas/Problem'}
    AuditVerification:
      type: object
      required: [intact, events, pruned_events]
      properties:
        intact: {type: boolean}
        events: {type: integer, format: int64, description: How many events the chain should hold.}
        pruned_events: {type: integer, format: int64, description: How many retention has removed from its start.}
        anchor: {type: string, description: 'The end of an intact chain, to keep elsewhere and pass to a later check.'}
        fault: {$ref: '#/components/schemas/AuditFault'}
    AuditFault:
      type: object
      required: [kind, sequence, detail]
      properties:
        kind: {type: string, enum: [changed, removed, reordered]}
        sequence: {type: integer, format: int64}
        event: {type: string, description: 'The id of the event, unless it is gone.'}
        detail: {type: string}
    AuditRetention:
      type: object
      additionalProperties: false
      required: [retention_days]
      properties:
        retention_days: {type: integer, nullable: true, minimum: 1, maximum: 36500, description: Null for the operator's default.}
    CodeLanguage:
      type: string
      description: The default is `python`, or that of the context that is named.
      enum: [python, javascript, typescript, bash]
    CodeRequest:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: {type: string, maxLength: 1048576, pattern: '^[^\x00]*$'}
        language: {$ref: '#/components/schemas/CodeLanguage'}
        context: {$ref: '#/components/schemas/ID'}
        env: {$ref: '#/components/schemas/Env'}
        timeout_seconds:
          type: integer
          description: |
            Interrupt the cell once it has run for this long. It may wait as long again for the cells before it. 60 unless
            the operator says otherwise.
          minimum: 1
          maximum: 86400
        approval_wait_seconds:
          type: integer
          description: If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant.
          minimum: 0
          maximum: 3600
      description: Without `context`, the cell runs in its language's default context. `env` holds for this cell alone.
      example: {code: 6 * 7}
    CodeExecution:
      type: object
      required: [context, execution_count, stdout, stderr, results, error, timed_out, interrupted, oom_killed, restarted, truncated, duration_ms]
      properties:
        context: {$ref: '#/components/schemas/ID'}
        execution_count: {type: integer, description: 'The number of the cell in its kernel, from 1. It is 0 if it never ran.'}
        stdout: {type: string}
        stderr: {type: string}
        results: {type: array, items: {$ref: '#/components/schemas/CodeResult'}}
        error: {$ref: '#/components/schemas/CodeError'}
        timed_out: {type: boolean}
        interrupted: {type: boolean, description: 'A caller interrupted it, or restarted or deleted its context.'}
        oom_killed: {type: boolean, description: The kernel or a program that it ran was killed for memory.}
        restarted:
          type: boolean
          description: The context's kernel had died since the cell before, so this one began without the earlier variables.
        truncated: {type: boolean, description: Output or results past the limits were dropped.}
        duration_ms: {type: integer, format: int64}
    CodeOutcome:
      type: object
      description: How a cell ended. `CodeExecution` describes the fields.
      required: [error, timed_out, interrupted, oom_killed, restarted, truncated, duration_ms]
      properties:
        error: {$ref: '#/components/schemas/CodeError'}
        timed_out: {type: boolean}
        interrupted: {type: boolean}
        oom_killed: {type: boolean}
        restarted: {type: boolean}
        truncated: {type: boolean}
        duration_ms: {type: integer, format: int64}
    CodeError:
      type: object
      nullable: true
      description: Why a cell failed. Null if it did not.
      required: [name, value, traceback]
      properties:
        name:
          type: string
          description: |
            The exception's class, or `ExitStatus` from bash. `KernelDied` means that the context has lost its variables,
            and `NotRun` that the cell never began.
          example: ZeroDivisionError
        value: {type: string}
        traceback: {type: string, description: Plain text.}
    CodeResult:
      type: object
      description: One thing that a cell displayed, in each form that it has.
      required: [main]
      properties:
        main: {type: boolean, description: It is the value of the cell's last expression.}
        text: {type: string}
        html: {type: string}
        markdown: {type: string}
        latex: {type: string}
        javascript: {type: string}
        svg: {type: string}
        png: {type: string, format: byte}
        jpeg: {type: string, format: byte}
        pdf: {type: string, format: byte}
        json: {$ref: '#/components/schemas/CodeValue'}
        table: {$ref: '#/components/schemas/CodeTable'}
        chart: {$ref: '#/components/schemas/CodeChart'}
        extra:
          type: object
          description: Other forms, by media type.
          additionalProperties: {$ref: '#/components/schemas/CodeValue'}
    CodeValue:
      description: Any JSON value.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    CodeTable:
      type: object
      description: The start of a data frame. An index that is not just the rows' numbers is among its columns.
      required: [columns, rows, total_rows, index_columns]
      properties:
        columns: {type: array, items: {type: string}}
        rows: {type: array, items: {type: array, items: {$ref: '#/components/schemas/CodeValue'}}}
        total_rows: {type: integer, format: int64}
        index_columns: {type: integer, description: How many of the first columns hold the index.}
    CodeChart:
      type: object
      description: The data that a matplotlib figure shows.
      required: [title, plots, truncated]
      properties:
        title: {type: string}
        plots: {type: array, description: One for each pair of axes., items: {$ref: '#/components/schemas/CodePlot'}}
        truncated: {type: boolean, description: The figure has more than this.}
    CodePlot:
      type: object
      required: [kind, title, x, "y"]
      properties:
        kind:
          type: string
          description: A `line` or `scatter` has `series`, a `bar` has `bars`, a `pie` has `slices`, and a `box` has `boxes`.
          enum: [line, scatter, bar, pie, box, other]
        title: {type: string}
        x: {$ref: '#/components/schemas/PlotAxis'}
        "y": {$ref: '#/components/schemas/PlotAxis'}
        horizontal: {type: boolean, description: 'The bars or boxes lie flat, so their values are along `x`.'}
        series: {type: array, items: {$ref: '#/components/schemas/PlotSeries'}}
        bars: {type: array, items: {$ref: '#/components/schemas/PlotBar'}}
        slices: {type: array, items: {$ref: '#/components/schemas/PlotSlice'}}
        boxes: {type: array, items: {$ref: '#/components/schemas/PlotBox'}}
    PlotAxis:
      type: object
      required: [label, scale, ticks, tick_labels]
      properties:
        label: {type: string}
        scale: {type: string, description: "`datetime`, `categorical`, or one of matplotlib's, such as `linear` and `log`."}
        ticks: {type: array, description: 'Numbers, or times on a `datetime` axis.', items: {$ref: '#/components/schemas/CodeValue'}}
        tick_labels: {type: array, items: {type: string}}
    PlotSeries:
      type: object
      required: [label, points]
      properties:
        label: {type: string}
        points:
          type: array
          description: Pairs of x and y. Each is a number, a time in ISO 8601 or a category's name.
          items: {type: array, items: {$ref: '#/components/schemas/CodeValue'}}
    PlotBar:
      type: object
      required: [label, group, value]
      properties:
        label: {type: string}
        group: {type: string, description: Its name in the legend.}
        value: {type: number, format: double}
    PlotSlice:
      type: object
      required: [label, angle, radius]
      properties:
        label: {type: string}
        angle: {type: number, format: double, description: In degrees.}
        radius: {type: number, format: double}
    PlotBox:
      type: object
      required: [label, min, first_quartile, median, third_quartile, max, outliers]
      properties:
        label: {type: string}
        min: {type: number, format: double, description: The end of the lower whisker.}
        first_quartile: {type: number, format: double}
        median: {type: number, format: double}
        third_quartile: {type: number, format: double}
        max: {type: number, format: double, description: The end of the upper whisker.}
        outliers: {type: array, items: {type: number, format: double}}
    CodeEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: |
            - `queued`: the first event, with the ids of the `cell` and its `context`.
            - `started`: the cell has its turn, and its `execution_count`.
            - `stdout`, `stderr`: output, in `data`.
            - `result`: the cell displayed `result`.
            - `end`: the cell ended as `outcome` says, whether or not it failed.
            - `error`: the stream cannot go on, as `error` says.
            - `keepalive`: nothing happened for 15 seconds.
          enum: [queued, started, stdout, stderr, result, end, error, keepalive]
        cursor: {type: string, description: Where to go on after this event. Opaque.}
        cell: {$ref: '#/components/schemas/ID'}
        context: {$ref: '#/components/schemas/ID'}
        execution_count: {type: integer}
        data: {type: string}
        result: {$ref: '#/components/schemas/CodeResult'}
        outcome: {$ref: '#/components/schemas/CodeOutcome'}
        error: {$ref: '#/components/schemas/Problem'}
    CreateCodeContextRequest:
      type: object
      additionalProperties: false
      properties:
        language: {$ref: '#/components/schemas/CodeLanguage'}
        cwd: {$ref: '#/components/schemas/Path'}
    InterruptCodeRequest:
      type: object
      description: With `cell`, only that one is interrupted, be it running or waiting. Otherwise it is the running one.
      additionalProperties: false
      properties:
        cell: {$ref: '#/components/schemas/ID'}
    CodeContext:
      type: object
      required: [id, language, cwd, busy, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        language: {$ref: '#/components/schemas/CodeLanguage'}
        cwd: {type: string, description: Where its kernel starts.}
        busy: {type: boolean, description: A cell is running.}
        created_at: {type: string, format: date-time}
    CodeContextList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/CodeContext'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    Command:
      type: string
      description: A line for the shell. Give this or `argv`.
      minLength: 1
      maxLength: 131071
      pattern: '^[^\x00]*$'
    Argv:
      type: array
      description: A program and its arguments, run with no shell.
      minItems: 1
      maxItems: 4096
      items: {type: string, maxLength: 131071, pattern: '^[^\x00]*$'}
    Encoding:
      type: string
      description: |
        How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
        that are not UTF-8 become U+FFFD. `base64` keeps every byte.
      enum: [utf-8, base64]
    ProcessTimeout:
      type: integer
      description: Kill the process and its descendants after this long. The default is no limit.
      minimum: 1
      maximum: 31536000
    ExecRequest:
      type: object
      description: Exactly one of `command` and `argv` is needed.
      additionalProperties: false
      properties:
        command: {$ref: '#/components/schemas/Command'}
        argv: {$ref: '#/components/schemas/Argv'}
        cwd: {$ref: '#/components/schemas/Path'}
        env: {$ref: '#/components/schemas/Env'}
        user: {$ref: '#/components/schemas/User'}
        stdin: {type: string, maxLength: 8388608, description: 'Input in `encoding`, followed by end-of-file.'}
        timeout_seconds:
          type: integer
          description: Kill the command and its descendants after this long. 60 unless the operator says otherwise.
          minimum: 1
          maximum: 86400
        encoding: {$ref: '#/components/schemas/Encoding'}
        transactional:
          type: boolean
          description: |
            Put disk and memory back as they were if the command fails or times out. Other changes to the sandbox
            meanwhile get `transaction_in_progress`. Without `memory_snapshot`, as on `kata`, an undo puts back the
            disk alone, and processes start afresh.
        approval_wait_seconds:
          type: integer
          description: If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant.
          minimum: 0
          maximum: 3600
        dry_run: {type: boolean, description: 'Run as a transaction, always roll back, and list the `changes`. Refused in a sandbox that can write to a volume.'}
      example: {command: python3 -c 'print(6 * 7)'}
    ExecResult:
      type: object
      required: [exit_code, stdout, stderr, timed_out, oom_killed, truncated, duration_ms, rolled_back]
      properties:
        exit_code: {type: integer, description: 128 plus the signal's number if a signal ended the command.}
        signal: {type: string, description: The signal that ended the command., example: SIGKILL}
        stdout: {type: string}
        stderr: {type: string}
        timed_out: {type: boolean}
        oom_killed: {type: boolean, description: It was killed for passing the sandbox's memory limit.}
        truncated:
          type: boolean
          description: Only the start of a stream is here, 1 MiB unless the operator says otherwise.
        duration_ms: {type: integer, format: int64}
        rolled_back: {type: boolean}
        changes:
          type: array
          description: After a dry run, the files that would have changed, by path.
          items: {$ref: '#/components/schemas/FileChange'}
        changes_truncated: {type: boolean, description: More files changed than are listed.}
    FileChange:
      type: object
      required: [path, kind]
      properties:
        path: {type: string}
        path_base64: {$ref: '#/components/schemas/ExactPath'}
        kind: {type: string, enum: [created, modified, deleted]}
    StartProcessRequest:
      type: object
      description: Exactly one of `command` and `argv` is needed.
      additionalProperties: false
      properties:
        command: {$ref: '#/components/schemas/Command'}
        argv: {$ref: '#/components/schemas/Argv'}
        cwd: {$ref: '#/components/schemas/Path'}
        env: {$ref: '#/components/schemas/Env'}
        user: {$ref: '#/components/schemas/User'}
        timeout_seconds: {$ref: '#/components/schemas/ProcessTimeout'}
        open_stdin: {type: boolean, description: Keep standard input open for writes. Otherwise it is empty.}
        wait_for_reader:
          type: boolean
          description: |
            Lose no output: as on a pipe, the process waits once it is about 1 MiB ahead of its reader, who must answer
            each `acknowledge` event. With no reader it waits until it is killed or times out.
      example: {command: python3 -m http.server}
    CreateTerminalRequest:
      type: object
      description: With neither `command` nor `argv`, the terminal runs the account's login shell.
      additionalProperties: false
      properties:
        command: {$ref: '#/components/schemas/Command'}
        argv: {$ref: '#/components/schemas/Argv'}
        cwd: {$ref: '#/components/schemas/Path'}
        env: {$ref: '#/components/schemas/Env'}
        user: {$ref: '#/components/schemas/User'}
        timeout_seconds: {$ref: '#/components/schemas/ProcessTimeout'}
        cols: {type: integer, minimum: 1, maximum: 1000, default: 80}
        rows: {type: integer, minimum: 1, maximum: 1000, default: 24}
    TerminalResize:
      type: object
      description: The text frame with which a client resizes a terminal.
      additionalProperties: false
      required: [type, cols, rows]
      properties:
        type: {type: string, enum: [resize]}
        cols: {type: integer, minimum: 1, maximum: 1000}
        rows: {type: integer, minimum: 1, maximum: 1000}
    TerminalSize:
      type: object
      nullable: true
      description: Null for a process that has no terminal.
      required: [cols, rows]
      properties:
        cols: {type: integer}
        rows: {type: integer}
    Exit:
      type: object
      nullable: true
      description: How a process ended. Null while it runs.
      required: [exit_code, timed_out, oom_killed, duration_ms]
      properties:
        exit_code: {type: integer, description: 128 plus the signal's number if a signal ended the process.}
        signal: {type: string, example: SIGKILL}
        timed_out: {type: boolean}
        oom_killed: {type: boolean}
        duration_ms: {type: integer, format: int64}
    Process:
      type: object
      required: [id, pid, state, cwd, user, terminal, started_at, exit]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        pid: {type: integer, description: As seen inside the sandbox.}
        state: {type: string, enum: [running, exited]}
        command: {type: string}
        argv: {type: array, items: {type: string}}
        cwd: {type: string}
        user: {type: string}
        terminal: {$ref: '#/components/schemas/TerminalSize'}
        started_at: {type: string, format: date-time}
        exit: {$ref: '#/components/schemas/Exit'}
    ProcessList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Process'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    StdinRequest:
      type: object
      additionalProperties: false
      properties:
        data: {type: string, maxLength: 8388608}
        encoding: {$ref: '#/components/schemas/Encoding'}
        close: {type: boolean, description: Send end-of-file after the data.}
    AcknowledgeRequest:
      type: object
      additionalProperties: false
      required: [cursor]
      properties:
        cursor: {type: string, minLength: 1, maxLength: 128, description: The event's.}
      example: {cursor: AQAAAAAAAAAAAAAAAAAAAAAA}
    SignalRequest:
      type: object
      additionalProperties: false
      properties:
        signal: {$ref: '#/components/schemas/Signal'}
    Signal:
      type: string
      default: SIGTERM
      enum: [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGCONT, SIGSTOP, SIGTSTP, SIGWINCH]
    WaitRequest:
      type: object
      additionalProperties: false
      properties:
        timeout_seconds: {type: integer, minimum: 1, maximum: 86400, default: 60}
    OutputEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: |
            - `stdout`, `stderr`: output, in `data`.
            - `lost`: `lost_bytes` of output left the process's buffer before they were read.
            - `rewound`: the sandbox went back in time, so output starts again from the beginning.
            - `exit`: the process ended as `exit` says.
            - `error`: the stream cannot go on, as `error` says.
            - `keepalive`: nothing happened for 15 seconds.
            - `cursor`: on a terminal, the place after the binary frame before.
            - `acknowledge`: with `wait_for_reader`, send this cursor to `acknowledgeOutput` once all before it is dealt with.
          enum: [stdout, stderr, lost, rewound, exit, error, keepalive, cursor, acknowledge]
        cursor: {type: string, description: Where to go on after this event. Opaque.}
        data: {type: string}
        lost_bytes: {type: integer, format: int64}
        exit: {$ref: '#/components/schemas/Exit'}
        error: {$ref: '#/components/schemas/Problem'}
    Mode: {type: string, description: Permission bits in octal., pattern: '^[0-7]{3,4}$', example: '0644'}
    FileInfo:
      type: object
      required: [name, path, type, size_bytes, mode, owner, group, modified_at]
      properties:
        name: {type: string}
        path: {type: string, description: Absolute.}
        path_base64: {$ref: '#/components/schemas/ExactPath'}
        type: {type: string, enum: [file, directory, symlink, other]}
        size_bytes: {type: integer, format: int64}
        mode: {$ref: '#/components/schemas/Mode'}
        owner: {type: string}
        group: {type: string}
        modified_at: {type: string, format: date-time}
        symlink_target: {type: string}
    FileList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/FileInfo'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    MakeDirectoryRequest:
      type: object
      description: The mode is 0755 unless one is given.
      additionalProperties: false
      required: [path]
      properties:
        path: {$ref: '#/components/schemas/Path'}
        mode: {$ref: '#/components/schemas/Mode'}
        user: {$ref: '#/components/schemas/User'}
    MoveRequest:
      type: object
      additionalProperties: false
      required: [source, destination]
      properties:
        source: {$ref: '#/components/schemas/Path'}
        destination: {$ref: '#/components/schemas/Path'}
        overwrite: {type: boolean, description: Replace the destination if it exists.}
        user: {$ref: '#/components/schemas/User'}
    WatchEvent:
      type: object
      required: [type]
      properties:
        type:
          type: string
          description: '`moved` gives the old name of a file, and `created` the new one.'
          enum: [ready, created, modified, deleted, moved, attributes, overflow, error, keepalive]
        path: {type: string}
        path_base64: {$ref: '#/components/schemas/ExactPath'}
        error: {$ref: '#/components/schemas/Problem'}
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
    PoolMinimum: {type: integer, minimum: 0, maximum: 1000, description: The machines to keep waiting on each host.}
    CreatePoolRequest:
      type: object
      description: A runtime or size that is left out is the one that a create gets which leaves it out.
      additionalProperties: false
      required: [template, minimum]
      properties:
        tenant: {type: string, pattern: '^[a-z0-9]{1,40}$', description: The tenant whose template it is. Leave it out for a shared one.}
        template: {type: string, minLength: 1, maxLength: 256, pattern: '^[^\x00]*$', description: As in a create. The pool follows a name or tag to each new version.}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer, minimum: 1, maximum: 1024}
        memory_mib: {type: integer, minimum: 1, maximum: 16777216}
        disk_mib: {type: integer, minimum: 1, maximum: 1073741824}
        minimum: {$ref: '#/components/schemas/PoolMinimum'}
      example: {template: base, memory_mib: 1024, minimum: 4}
    UpdatePoolRequest:
      type: object
      additionalProperties: false
      required: [minimum]
      properties:
        minimum: {$ref: '#/components/schemas/PoolMinimum'}
    Pool:
      type: object
      description: What the request left out is left out here too. The figures are up to a second old.
      required: [id, template, minimum, ready, taken, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        tenant: {$ref: '#/components/schemas/ID'}
        template: {type: string}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        disk_mib: {type: integer}
        minimum: {$ref: '#/components/schemas/PoolMinimum'}
        ready: {type: integer, format: int64, description: 'The waiting machines of the present version, on all hosts.'}
        taken: {type: integer, format: int64, description: 'The sandboxes that began in the pool, since each host''s agent started.'}
        problem: {type: string, description: Why a host is not filling the pool. It may quote the template's output.}
        created_at: {type: string, format: date-time}
    PoolList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Pool'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    Port:
      type: object
      required: [port, url, public]
      properties:
        port: {type: integer, description: 0 stands for every port.}
        url: {type: string, nullable: true, description: 'Null for every port, and where the installation has no wildcard domain.'}
        public: {type: boolean, description: 'Whether it is shared, and the tenant''s ceiling allows that.'}
        shared_by: {type: string, description: The actor who shared it.}
        shared_at: {type: string, format: date-time}
    PortList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Port'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreatePortLinkRequest:
      type: object
      additionalProperties: false
      properties:
        ttl_seconds:
          type: integer
          description: The default is 900, or the time that the caller has left if that is less.
          minimum: 1
          maximum: 604800
    PortLink:
      type: object
      required: [id, port, created_by, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        port: {type: integer}
        url: {type: string, description: Left out where the installation has no wildcard domain.}
        secret: {type: string, description: The value of the query parameter `glovebox_link`.}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    PortLinkList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/PortLink'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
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
      required: [id, state, reason, template, snapshot, parent, runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds, on_timeout, auto_resume, env, labels, host_labels, volumes, network, profiles, secrets, filesystem, commands, monitor, created_at, expires_at, ended_at]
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
    VariableName: {type: string, pattern: '^[A-Za-z_][A-Za-z0-9_]{0,127}$', example: API_TOKEN}
    SecretValue:
      type: string
      description: One line of at least 8 bytes. White space around it is dropped.
      minLength: 1
      maxLength: 8192
    SecretHosts:
      type: array
      description: Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none.
      maxItems: 32
      items: {type: string, maxLength: 300, example: api.example.com}
    CreateSecretRequest:
      type: object
      additionalProperties: false
      required: [name, value, hosts]
      properties:
        name: {$ref: '#/components/schemas/VariableName'}
        value: {$ref: '#/components/schemas/SecretValue'}
        hosts: {$ref: '#/components/schemas/SecretHosts'}
        unbound:
          type: boolean
          description: With empty `hosts`, lets any sandbox's `network.headers` say where it goes. `secrets:use` can then reveal it.
        description: {$ref: '#/components/schemas/Description'}
    UpdateSecretRequest:
      type: object
      additionalProperties: false
      properties:
        value: {$ref: '#/components/schemas/SecretValue'}
        hosts: {$ref: '#/components/schemas/SecretHosts'}
        description: {$ref: '#/components/schemas/Description'}
    Secret:
      type: object
      required: [id, name, description, hosts, placeholder, version, created_at, updated_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {$ref: '#/components/schemas/VariableName'}
        hosts: {$ref: '#/components/schemas/SecretHosts'}
        description: {type: string}
        placeholder: {type: string, description: What sandboxes see in its place.}
        version: {type: integer, format: int64, description: Rises when the value is replaced.}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
    SecretList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Secret'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    TenantState: {type: string, enum: [active, suspended, deleting]}
    Password: {type: string, format: password, minLength: 1, maxLength: 1024}
    NewPassword: {type: string, format: password, minLength: 12, maxLength: 1024}
    InvitationSecret: {type: string, maxLength: 128, description: The invitation's `secret`.}
    SignInMethods:
      type: object
      required: [password, oidc]
      properties:
        password: {type: boolean}
        oidc: {type: boolean}
    SignInRequest:
      type: object
      description: Without `tenant`, the session acts in the user's oldest active one.
      additionalProperties: false
      required: [email, password]
      properties:
        email: {$ref: '#/components/schemas/Email'}
        password: {$ref: '#/components/schemas/Password'}
        tenant: {$ref: '#/components/schemas/ID'}
    SignUpRequest:
      type: object
      additionalProperties: false
      required: [invitation, password]
      properties:
        invitation: {$ref: '#/components/schemas/InvitationSecret'}
        password: {$ref: '#/components/schemas/NewPassword'}
        name: {$ref: '#/components/schemas/Name'}
    ChooseTenantRequest:
      type: object
      description: Without `tenant`, the session acts in none, which is where a platform admin's powers apply.
      additionalProperties: false
      properties:
        tenant: {$ref: '#/components/schemas/ID'}
    ChangePasswordRequest:
      type: object
      additionalProperties: false
      required: [current_password, new_password]
      properties:
        current_password: {$ref: '#/components/schemas/Password'}
        new_password: {$ref: '#/components/schemas/NewPassword'}
    AcceptInvitationRequest:
      type: object
      additionalProperties: false
      required: [invitation]
      properties:
        invitation: {$ref: '#/components/schemas/InvitationSecret'}
    Me:
      type: object
      required: [actor, delegators, admin, tenant, scopes, sandboxes, volumes, expires_at, session]
      properties:
        actor: {type: string, description: As in audit events., example: 'key:k3v7'}
        delegators: {type: array, items: {type: string}, description: 'The actors above a token, from the root down.'}
        admin: {type: boolean, description: Whether the admin routes are open to the caller now.}
        tenant: {$ref: '#/components/schemas/OwnTenant'}
        scopes: {type: array, items: {$ref: '#/components/schemas/Scope'}, description: 'All that the caller holds, with `*` spelt out.'}
        sandboxes: {type: array, nullable: true, items: {type: string}, description: Null for all of the tenant's.}
        volumes: {type: array, nullable: true, items: {type: string}, description: Null unless a token is limited to their contents.}
        expires_at: {type: string, format: date-time, nullable: true}
        session: {$ref: '#/components/schemas/Session'}
    OwnTenant:
      type: object
      nullable: true
      description: The tenant that the caller acts in, if any.
      required: [id, name, state]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {type: string}
        state: {$ref: '#/components/schemas/TenantState'}
    Session:
      type: object
      nullable: true
      description: Null for a key or a token.
      required: [user, memberships, csrf_token]
      properties:
        user: {$ref: '#/components/schemas/UserAccount'}
        memberships: {type: array, items: {$ref: '#/components/schemas/Membership'}}
        csrf_token: {type: string, description: For the header `X-CSRF-Token`.}
    Membership:
      type: object
      required: [tenant, name, state, role]
      properties:
        tenant: {$ref: '#/components/schemas/ID'}
        name: {type: string, description: The tenant's.}
        state: {$ref: '#/components/schemas/TenantState'}
        role: {$ref: '#/components/schemas/Role'}
    UserAccount:
      type: object
      required: [id, email, name, admin, verified, has_password, oidc_linked, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        email: {type: string}
        name: {type: string}
        admin: {type: boolean}
        verified: {type: boolean, description: A platform admin or the identity provider vouches for the address.}
        has_password: {type: boolean}
        oidc_linked: {type: boolean}
        created_at: {type: string, format: date-time}
    CreateSignInLinkRequest:
      type: object
      additionalProperties: false
      properties:
        ttl_seconds: {type: integer, minimum: 1, maximum: 86400, default: 3600}
    SignInLink:
      type: object
      required: [url, secret, expires_at]
      properties:
        url: {type: string, description: 'A page of the dashboard, with the secret in its fragment.'}
        secret: {type: string}
        expires_at: {type: string, format: date-time}
    SignInWithLinkRequest:
      type: object
      additionalProperties: false
      required: [secret]
      properties:
        secret: {type: string, maxLength: 128}
    CreateSnapshotRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        memory: {type: boolean, default: true, description: False saves the disk alone.}
    Snapshot:
      type: object
      required: [id, sandbox, name, kind, size_bytes, stopped_ms, runtime, template, vcpus, memory_mib, disk_mib, storage, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        sandbox: {$ref: '#/components/schemas/ID'}
        name: {type: string, description: Empty if none was given.}
        kind: {type: string, enum: [full, disk], description: '`full` holds memory and processes as well as the disk. From `disk`, the only kind on `kata`, processes start afresh.'}
        size_bytes: {type: integer, format: int64, description: 'Its data, whether or not shared with other snapshots.'}
        stopped_ms: {type: number, format: double, description: How long the sandbox was stopped to take it.}
        runtime: {$ref: '#/components/schemas/Runtime'}
        template: {type: string}
        template_version: {type: integer}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        disk_mib: {type: integer}
        storage: {$ref: '#/components/schemas/Storage'}
        storage_problem: {$ref: '#/components/schemas/StorageProblem'}
        created_at: {type: string, format: date-time}
    SnapshotList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Snapshot'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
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
    TemplateReference:
      type: string
      description: A template's name, which means its tag `latest`, or `name:tag`, or `name@version`.
      minLength: 1
      maxLength: 128
      pattern: '^[^\x00]*$'
      example: my-app:stable
    TemplateName: {type: string, pattern: '^[a-z0-9][a-z0-9._-]{0,62}$', example: my-app}
    TagName: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9._-]{0,62}$', example: stable}
    BuildTarget: {type: string, pattern: '^[a-z0-9][a-z0-9._-]{0,62}(:[A-Za-z0-9_][A-Za-z0-9._-]{0,62})?$', example: 'my-app:stable'}
    VersionNumber: {type: integer, minimum: 1, maximum: 999999999}
    Template:
      type: object
      required: [name, shared, owned, tags, created_at]
      properties:
        name: {type: string}
        shared: {type: boolean, description: Whether all tenants can use it.}
        owned: {type: boolean, description: Whether this tenant can change it.}
        tags: {type: object, description: Each tag's version., additionalProperties: {type: integer}}
        created_at: {type: string, format: date-time}
    TemplateList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Template'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    TemplateVersion:
      type: object
      required: [version, digest, size_bytes, tags, requires, created_at]
      properties:
        version: {type: integer}
        digest: {type: string, description: 'Of the image as it is stored, which differs from its digest in a registry.'}
        size_bytes: {type: integer, format: int64, description: Its layers without compression.}
        tags: {type: array, items: {type: string}}
        requires: {type: array, items: {$ref: '#/components/schemas/Capability'}}
        build: {type: string, description: The build that made it. Only its owner sees this.}
        defaults: {$ref: '#/components/schemas/TemplateDefaults'}
        created_at: {type: string, format: date-time}
    TemplateDefaults:
      type: object
      description: What the image says of commands and of its start. A list leaves it out.
      properties:
        env: {type: object, additionalProperties: {type: string}}
        user: {type: string}
        workdir: {type: string}
        start_command: {type: string}
        ready_command: {type: string}
        ready_timeout_seconds: {type: integer}
    TemplateVersionList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/TemplateVersion'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    TagTemplateRequest:
      type: object
      additionalProperties: false
      required: [version]
      properties:
        version: {$ref: '#/components/schemas/VersionNumber'}
    ShareTemplateRequest:
      type: object
      additionalProperties: false
      required: [shared]
      properties:
        shared: {type: boolean}
    RegistryCredential:
      type: object
      additionalProperties: false
      required: [username, password]
      properties:
        registry:
          type: string
          description: The host, with its port if names have one. The default is the registry of `image`, or else of unqualified names.
          pattern: '^[A-Za-z0-9.:\[\]-]{1,255}$'
          example: registry.example.com
        username: {type: string, minLength: 1, maxLength: 1024}
        password: {type: string, minLength: 1, maxLength: 32768, description: A password or an access token.}
    ContextFolders:
      type: object
      description: With `dockerfile`, further uploads by the name of a folder. Each becomes that folder at the top of the context.
      maxProperties: 500
      x-key-pattern: '^[A-Za-z0-9_][A-Za-z0-9._-]{0,127}$'
      additionalProperties: {$ref: '#/components/schemas/ID'}
    CreateBuildRequest:
      type: object
      description: The source is `image`, `upload`, `dockerfile` with or without `upload` as its context, or `snapshot`.
      additionalProperties: false
      required: [template]
      properties:
        template: {$ref: '#/components/schemas/BuildTarget'}
        tags:
          type: array
          description: Further tags. A build that names no tag gets `latest`.
          maxItems: 16
          items: {$ref: '#/components/schemas/TagName'}
        image:
          type: string
          description: An image in a registry. With `upload`, one of several images in the archive.
          minLength: 1
          maxLength: 512
          pattern: '^[^\x00]*$'
        credentials:
          type: array
          description: For `image` and for a Dockerfile's `FROM`. They are stored encrypted, and only until the build ends.
          maxItems: 16
          items: {$ref: '#/components/schemas/RegistryCredential'}
        upload: {$ref: '#/components/schemas/ID'}
        context_folders: {$ref: '#/components/schemas/ContextFolders'}
        dockerfile: {type: string, minLength: 1, description: The text of a Dockerfile.}
        dockerfile_path: {type: string, minLength: 1, maxLength: 4095, description: 'Where the upload has its Dockerfile, if not at its top.'}
        args: {$ref: '#/components/schemas/Env'}
        target: {type: string, minLength: 1, maxLength: 128, description: The stage to build. The default is the last.}
        no_cache: {type: boolean, description: Run every step again.}
        snapshot: {$ref: '#/components/schemas/ID'}
        runtime: {$ref: '#/components/schemas/Runtime'}
        vcpus: {type: integer, minimum: 1, maximum: 1024, description: Of the build's own sandboxes.}
        memory_mib: {type: integer, minimum: 1, maximum: 16777216, description: Of the build's own sandboxes.}
        disk_mib: {type: integer, minimum: 1, maximum: 1073741824, description: Of the build's own sandboxes.}
        network: {$ref: '#/components/schemas/Network'}
        profiles: {$ref: '#/components/schemas/ProfileNames'}
        secrets: {$ref: '#/components/schemas/SecretUses'}
        timeout_seconds: {type: integer, minimum: 1, maximum: 86400, description: 3600 unless the operator says otherwise.}
        env: {$ref: '#/components/schemas/Env'}
        user: {$ref: '#/components/schemas/User'}
        workdir: {type: string, maxLength: 4095, pattern: '^/[^\x00]*$', example: /app}
        start_command:
          type: string
          description: A shell command that every sandbox finds running.
          minLength: 1
          maxLength: 32768
          pattern: '^[^\x00]*$'
        ready_command:
          type: string
          description: A shell command that is repeated until it succeeds, before a sandbox is handed out.
          minLength: 1
          maxLength: 32768
          pattern: '^[^\x00]*$'
        ready_timeout_seconds: {type: integer, minimum: 1, maximum: 600, description: 60 unless given.}
        requires:
          type: array
          description: Capabilities that the runtime of every sandbox from this version must have.
          maxItems: 8
          items: {$ref: '#/components/schemas/Capability'}
    BuildState: {type: string, enum: [queued, running, succeeded, failed, cancelled]}
    BuildError:
      type: object
      description: Why the build did not succeed.
      required: [code, detail]
      properties:
        code: {type: string, description: One of the codes of `Problem`.}
        detail: {type: string}
    Build:
      type: object
      required: [id, template, version, tags, state, created_by, created_at, started_at, ended_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        template: {type: string}
        version: {type: integer, description: The version that it publishes if it succeeds.}
        tags: {type: array, items: {type: string}}
        state: {$ref: '#/components/schemas/BuildState'}
        error: {$ref: '#/components/schemas/BuildError'}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time, nullable: true}
        ended_at: {type: string, format: date-time, nullable: true}
    BuildList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Build'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    BuildLogEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: |
            - `output`: text, in `data`. `lost_bytes` before it were not kept.
            - `end`: the build has ended as `build` says.
            - `error`: the stream cannot go on, as `error` says.
            - `keepalive`: nothing happened for 15 seconds.
          enum: [output, end, error, keepalive]
        cursor: {type: string, description: Where to go on after this event. Opaque.}
        data: {type: string}
        lost_bytes: {type: integer, format: int64}
        build: {$ref: '#/components/schemas/Build'}
        error: {$ref: '#/components/schemas/Problem'}
    Upload:
      type: object
      required: [id, size_bytes, created_at, expires_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        size_bytes: {type: integer, format: int64}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    UploadList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Upload'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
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
      required: [time, vcpus, cpu_percent, memory_used_bytes, memory_cache_bytes, memory_total_bytes, disk_used_bytes, disk_total_bytes, sent_bytes, received_bytes]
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
    VolumeName: {type: string, description: Unique in the tenant., pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$', example: datasets}
    VolumePath:
      type: string
      description: From the volume's top, which is `/`.
      minLength: 1
      maxLength: 4095
      pattern: '^[^\x00]*$'
    AccountNumber:
      type: string
      description: A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
      pattern: '^[0-9]{1,10}$'
      example: '1000'
    CreateVolumeRequest:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {$ref: '#/components/schemas/VolumeName'}
        size_mib: {type: integer, minimum: 1, maximum: 262144, default: 1024, description: The most that its files may hold.}
    ResizeVolumeRequest:
      type: object
      additionalProperties: false
      required: [size_mib]
      properties:
        size_mib: {type: integer, minimum: 1, maximum: 262144}
    Volume:
      type: object
      required: [id, name, state, size_mib, used_bytes, storage, sandboxes, saved_at, reverted_at, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {type: string}
        state:
          type: string
          description: '`lost` means that what was written after `saved_at` is out of reach. Wait for its host, or revert it.'
          enum: [ready, lost]
        size_mib: {type: integer}
        used_bytes: {type: integer, format: int64, description: The lengths of its files together. It may be some seconds old.}
        storage:
          type: string
          description: '`shared` means that all of it is in the object store, and `host` that one host may have changes that are not.'
          enum: [host, shared]
        storage_problem: {type: string, description: 'Why the last save failed, if it did.'}
        sandboxes:
          type: array
          description: The first 100 that have it, paused ones included. Empty without the scope `sandboxes:read`.
          items: {type: string}
        saved_at: {type: string, format: date-time, nullable: true, description: The object store has all that was written before this.}
        reverted_at: {type: string, format: date-time, nullable: true, description: When changes were last given up with a host.}
        created_at: {type: string, format: date-time}
    VolumeList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Volume'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    MountRequest:
      type: object
      additionalProperties: false
      required: [volume, path]
      properties:
        volume: {type: string, description: Its id or its name., pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$', example: datasets}
        path: {type: string, description: The absolute path of a folder., minLength: 1, maxLength: 1024, pattern: '^[^\x00]*$', example: /mnt/data}
        read_only: {type: boolean}
    Mount:
      type: object
      required: [volume, name, path, read_only]
      properties:
        volume: {$ref: '#/components/schemas/ID'}
        name: {type: string, description: The volume's.}
        path: {type: string}
        read_only: {type: boolean}
    ChangeVolumeFileRequest:
      type: object
      description: What is left out stays as it is.
      additionalProperties: false
      properties:
        mode: {$ref: '#/components/schemas/Mode'}
        owner: {$ref: '#/components/schemas/AccountNumber'}
        group: {$ref: '#/components/schemas/AccountNumber'}
    MakeVolumeDirectoryRequest:
      type: object
      description: The mode is 0755 unless one is given.
      additionalProperties: false
      required: [path]
      properties:
        path: {$ref: '#/components/schemas/VolumePath'}
        mode: {$ref: '#/components/schemas/Mode'}
        owner: {$ref: '#/components/schemas/AccountNumber'}
        group: {$ref: '#/components/schemas/AccountNumber'}
    MoveVolumeFileRequest:
      type: object
      additionalProperties: false
      required: [source, destination]
      properties:
        source: {$ref: '#/components/schemas/VolumePath'}
        destination: {$ref: '#/components/schemas/VolumePath'}
        overwrite: {type: boolean, description: Replace the destination if it exists.}
    WebhookURL: {type: string, minLength: 1, maxLength: 2048, pattern: '^[!-~]*$', example: 'https://example.com/hooks'}
    WebhookDescription: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
    WebhookEventType:
      type: string
      description: '`audit.event` is every event of the audit log. Any other type is the events of that action.'
      enum: [sandbox.created, sandbox.paused, sandbox.resumed, sandbox.rolled_back, sandbox.unreachable, sandbox.reachable, sandbox.moved, sandbox.change_failed, sandbox.failed, sandbox.deleted, snapshot.created, snapshot.deleted, volume.created, volume.resized, volume.lost, volume.found, volume.reverted, volume.deleted, build.started, build.succeeded, build.failed, build.cancelled, approval.requested, approval.decided, approval.ended, audit.event]
    WebhookEventTypes: {type: array, minItems: 1, maxItems: 64, uniqueItems: true, items: {$ref: '#/components/schemas/WebhookEventType'}}
    CreateWebhookRequest:
      type: object
      additionalProperties: false
      required: [url, events]
      properties:
        url: {$ref: '#/components/schemas/WebhookURL'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {$ref: '#/components/schemas/WebhookDescription'}
        enabled: {type: boolean, default: true}
    UpdateWebhookRequest:
      type: object
      additionalProperties: false
      properties:
        url: {$ref: '#/components/schemas/WebhookURL'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {type: string, maxLength: 1024, pattern: '^[^\x00]*$'}
        enabled: {type: boolean, description: What happens while a webhook is disabled is never sent to it.}
    RotateWebhookSecretRequest:
      type: object
      additionalProperties: false
      properties:
        overlap_seconds: {type: integer, minimum: 0, maximum: 604800, default: 86400, description: How long the old secret signs as well.}
    Webhook:
      type: object
      required: [id, url, host, events, description, enabled, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        url: {type: string}
        host: {type: string, description: 'The host and port of `url`, which is all that the audit log keeps of it.'}
        events: {$ref: '#/components/schemas/WebhookEventTypes'}
        description: {type: string}
        enabled: {type: boolean}
        secret: {type: string, description: 'The signing secret, present only in the answer that makes it.'}
        created_at: {type: string, format: date-time}
    WebhookList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Webhook'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    WebhookDeliveryState: {type: string, enum: [pending, succeeded, failed]}
    WebhookDelivery:
      type: object
      required: [id, webhook, message_id, type, state, attempts, next_attempt_at, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        webhook: {$ref: '#/components/schemas/ID'}
        message_id: {type: string, description: The `webhook-id` header.}
        type: {type: string}
        event: {type: string, description: The id of the audit event. A test has none.}
        state: {$ref: '#/components/schemas/WebhookDeliveryState'}
        attempts: {type: array, items: {$ref: '#/components/schemas/WebhookAttempt'}}
        next_attempt_at: {type: string, format: date-time, nullable: true}
        created_at: {type: string, format: date-time}
    WebhookAttempt:
      type: object
      required: [started_at, duration_ms]
      properties:
        started_at: {type: string, format: date-time}
        duration_ms: {type: integer, format: int64}
        status: {type: integer, description: The receiver's HTTP status.}
        response: {type: string, description: The first KiB of its answer.}
        error: {type: string, description: Why there was no answer.}
    WebhookDeliveryList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/WebhookDelivery'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
