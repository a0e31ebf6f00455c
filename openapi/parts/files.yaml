paths:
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

components:
  parameters:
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

  schemas:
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
