paths:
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

components:
  parameters:
    PortNumber:
      name: port
      in: path
      required: true
      description: A TCP port in the sandbox. 1023 is its daemon's, and is refused.
      schema: {type: integer, minimum: 1, maximum: 65535}

  schemas:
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
