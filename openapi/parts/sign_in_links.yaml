paths:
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

components:
  schemas:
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
