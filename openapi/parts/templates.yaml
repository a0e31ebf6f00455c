tags:
  - {name: templates, description: 'The images that sandboxes start from, and their builds.'}

paths:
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

components:
  parameters:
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

  schemas:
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
