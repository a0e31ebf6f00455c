paths:
  /v1/sandboxes/{sandbox}/exec:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: exec
      tags: [commands]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: command.exec, request: [command, argv, user, cwd, transactional, dry_run],
        answer: [exit_code, signal, timed_out, oom_killed, duration_ms, rolled_back]}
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

components:
  parameters:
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

  schemas:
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
      enum: [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGCONT, SIGSTOP,
        SIGTSTP, SIGWINCH]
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
