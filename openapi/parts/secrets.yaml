paths:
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

components:
  parameters:
    SecretID:
      name: secret
      in: path
      required: true
      description: The secret's id.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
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
