tags:
  - {name: volumes, description: Named storage that outlives sandboxes.}

paths:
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

components:
  parameters:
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

  schemas:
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
