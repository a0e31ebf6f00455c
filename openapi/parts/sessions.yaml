paths:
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

components:
  schemas:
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
