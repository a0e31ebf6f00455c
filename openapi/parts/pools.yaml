paths:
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

components:
  schemas:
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
