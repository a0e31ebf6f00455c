paths:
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

components:
  parameters:
    SnapshotID:
      name: snapshot
      in: path
      required: true
      description: The snapshot's id.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    CreateSnapshotRequest:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        memory: {type: boolean, default: true, description: False saves the disk alone.}
    Snapshot:
      type: object
      required: [id, sandbox, name, kind, size_bytes, stopped_ms, runtime, template, vcpus, memory_mib, disk_mib,
        storage, created_at]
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
