tags:
  - {name: code, description: The code interpreter.}

paths:
  /v1/sandboxes/{sandbox}/code:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: runCode
      tags: [code]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: code.run, request: [code, language, context],
        answer: [context, error.name, timed_out, interrupted, oom_killed, restarted, duration_ms]}
      summary: Run a cell of code and wait for its end
      description: |
        The sandbox's template must be `code`, or built from it. A cell that fails or times out still answers 200. If the
        caller goes away, the cell runs on until its timeout, and a request with the same `Idempotency-Key` gets its result.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CodeRequest'}
      responses:
        '200':
          description: What the cell gave.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeExecution'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/code/stream:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: streamCode
      tags: [code]
      x-scope: commands:write
      x-max-body-bytes: 16777216
      x-audit: {action: code.run, request: [code, language, context]}
      summary: Run a cell of code and stream what it gives
      description: |
        The stream ends with an `end` or an `error` event. After an error or a broken connection, repeat the request with
        the same `Idempotency-Key` and the last cursor received. With a cursor, a request never starts a cell.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/OutputCursor'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CodeRequest'}
      responses:
        '200':
          description: One event a line.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/CodeEvent'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/code/contexts:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
    post:
      operationId: createCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.create, creates: context, request: [language, cwd]}
      summary: Create a context
      description: |
        A context is a kernel with variables of its own. The answer comes once that is ready.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateCodeContextRequest'}
      responses:
        '201':
          description: The context.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContext'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listCodeContexts
      tags: [code]
      x-scope: commands:read
      x-audit: {action: context.list, read: true}
      summary: List contexts
      description: |
        Oldest first, with the default contexts that have been started.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/PageCursor'
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContextList'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/code/contexts/{context}:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    delete:
      operationId: deleteCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.delete}
      summary: Delete a context
      description: |
        Its cells end, and so do its kernel and all that this started. A default context is made anew at its next use.
      responses:
        '204':
          description: It is gone.
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/code/contexts/{context}/interrupt:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    post:
      operationId: interruptCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.interrupt, request: [cell]}
      summary: Interrupt a context's cell
      description: |
        The context keeps its variables, unless the cell is still running 5 seconds later: then its kernel is killed.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/InterruptCodeRequest'}
      responses:
        '204':
          description: The cell has ended, or there was none.
        default: {$ref: '#/components/responses/Problem'}

  /v1/sandboxes/{sandbox}/code/contexts/{context}/restart:
    parameters:
      - $ref: '#/components/parameters/SandboxID'
      - $ref: '#/components/parameters/CodeContextID'
    post:
      operationId: restartCodeContext
      tags: [code]
      x-scope: commands:write
      x-audit: {action: context.restart}
      summary: Restart a context
      description: |
        Its running cell ends, and so do its kernel and all that this started. The answer comes once a new one is ready.
      responses:
        '200':
          description: The context.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CodeContext'}
        default: {$ref: '#/components/responses/Problem'}

components:
  parameters:
    CodeContextID:
      name: context
      x-go-name: ContextID
      in: path
      required: true
      description: The context's id. That of a language's default context is the language's name.
      schema: {$ref: '#/components/schemas/ID'}

  schemas:
    CodeLanguage:
      type: string
      description: The default is `python`, or that of the context that is named.
      enum: [python, javascript, typescript, bash]
    CodeRequest:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: {type: string, maxLength: 1048576, pattern: '^[^\x00]*$'}
        language: {$ref: '#/components/schemas/CodeLanguage'}
        context: {$ref: '#/components/schemas/ID'}
        env: {$ref: '#/components/schemas/Env'}
        timeout_seconds:
          type: integer
          description: |
            Interrupt the cell once it has run for this long. It may wait as long again for the cells before it. 60 unless
            the operator says otherwise.
          minimum: 1
          maximum: 86400
        approval_wait_seconds:
          type: integer
          description: If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant.
          minimum: 0
          maximum: 3600
      description: Without `context`, the cell runs in its language's default context. `env` holds for this cell alone.
      example: {code: 6 * 7}
    CodeExecution:
      type: object
      required: [context, execution_count, stdout, stderr, results, error, timed_out, interrupted, oom_killed, restarted,
        truncated, duration_ms]
      properties:
        context: {$ref: '#/components/schemas/ID'}
        execution_count: {type: integer, description: 'The number of the cell in its kernel, from 1. It is 0 if it never ran.'}
        stdout: {type: string}
        stderr: {type: string}
        results: {type: array, items: {$ref: '#/components/schemas/CodeResult'}}
        error: {$ref: '#/components/schemas/CodeError'}
        timed_out: {type: boolean}
        interrupted: {type: boolean, description: 'A caller interrupted it, or restarted or deleted its context.'}
        oom_killed: {type: boolean, description: The kernel or a program that it ran was killed for memory.}
        restarted:
          type: boolean
          description: The context's kernel had died since the cell before, so this one began without the earlier variables.
        truncated: {type: boolean, description: Output or results past the limits were dropped.}
        duration_ms: {type: integer, format: int64}
    CodeOutcome:
      type: object
      description: How a cell ended. `CodeExecution` describes the fields.
      required: [error, timed_out, interrupted, oom_killed, restarted, truncated, duration_ms]
      properties:
        error: {$ref: '#/components/schemas/CodeError'}
        timed_out: {type: boolean}
        interrupted: {type: boolean}
        oom_killed: {type: boolean}
        restarted: {type: boolean}
        truncated: {type: boolean}
        duration_ms: {type: integer, format: int64}
    CodeError:
      type: object
      nullable: true
      description: Why a cell failed. Null if it did not.
      required: [name, value, traceback]
      properties:
        name:
          type: string
          description: |
            The exception's class, or `ExitStatus` from bash. `KernelDied` means that the context has lost its variables,
            and `NotRun` that the cell never began.
          example: ZeroDivisionError
        value: {type: string}
        traceback: {type: string, description: Plain text.}
    CodeResult:
      type: object
      description: One thing that a cell displayed, in each form that it has.
      required: [main]
      properties:
        main: {type: boolean, description: It is the value of the cell's last expression.}
        text: {type: string}
        html: {type: string}
        markdown: {type: string}
        latex: {type: string}
        javascript: {type: string}
        svg: {type: string}
        png: {type: string, format: byte}
        jpeg: {type: string, format: byte}
        pdf: {type: string, format: byte}
        json: {$ref: '#/components/schemas/CodeValue'}
        table: {$ref: '#/components/schemas/CodeTable'}
        chart: {$ref: '#/components/schemas/CodeChart'}
        extra:
          type: object
          description: Other forms, by media type.
          additionalProperties: {$ref: '#/components/schemas/CodeValue'}
    CodeValue:
      description: Any JSON value.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    CodeTable:
      type: object
      description: The start of a data frame. An index that is not just the rows' numbers is among its columns.
      required: [columns, rows, total_rows, index_columns]
      properties:
        columns: {type: array, items: {type: string}}
        rows: {type: array, items: {type: array, items: {$ref: '#/components/schemas/CodeValue'}}}
        total_rows: {type: integer, format: int64}
        index_columns: {type: integer, description: How many of the first columns hold the index.}
    CodeChart:
      type: object
      description: The data that a matplotlib figure shows.
      required: [title, plots, truncated]
      properties:
        title: {type: string}
        plots: {type: array, description: One for each pair of axes., items: {$ref: '#/components/schemas/CodePlot'}}
        truncated: {type: boolean, description: The figure has more than this.}
    CodePlot:
      type: object
      required: [kind, title, x, "y"]
      properties:
        kind:
          type: string
          description: A `line` or `scatter` has `series`, a `bar` has `bars`, a `pie` has `slices`, and a `box` has `boxes`.
          enum: [line, scatter, bar, pie, box, other]
        title: {type: string}
        x: {$ref: '#/components/schemas/PlotAxis'}
        "y": {$ref: '#/components/schemas/PlotAxis'}
        horizontal: {type: boolean, description: 'The bars or boxes lie flat, so their values are along `x`.'}
        series: {type: array, items: {$ref: '#/components/schemas/PlotSeries'}}
        bars: {type: array, items: {$ref: '#/components/schemas/PlotBar'}}
        slices: {type: array, items: {$ref: '#/components/schemas/PlotSlice'}}
        boxes: {type: array, items: {$ref: '#/components/schemas/PlotBox'}}
    PlotAxis:
      type: object
      required: [label, scale, ticks, tick_labels]
      properties:
        label: {type: string}
        scale: {type: string, description: "`datetime`, `categorical`, or one of matplotlib's, such as `linear` and `log`."}
        ticks: {type: array, description: 'Numbers, or times on a `datetime` axis.', items: {$ref: '#/components/schemas/CodeValue'}}
        tick_labels: {type: array, items: {type: string}}
    PlotSeries:
      type: object
      required: [label, points]
      properties:
        label: {type: string}
        points:
          type: array
          description: Pairs of x and y. Each is a number, a time in ISO 8601 or a category's name.
          items: {type: array, items: {$ref: '#/components/schemas/CodeValue'}}
    PlotBar:
      type: object
      required: [label, group, value]
      properties:
        label: {type: string}
        group: {type: string, description: Its name in the legend.}
        value: {type: number, format: double}
    PlotSlice:
      type: object
      required: [label, angle, radius]
      properties:
        label: {type: string}
        angle: {type: number, format: double, description: In degrees.}
        radius: {type: number, format: double}
    PlotBox:
      type: object
      required: [label, min, first_quartile, median, third_quartile, max, outliers]
      properties:
        label: {type: string}
        min: {type: number, format: double, description: The end of the lower whisker.}
        first_quartile: {type: number, format: double}
        median: {type: number, format: double}
        third_quartile: {type: number, format: double}
        max: {type: number, format: double, description: The end of the upper whisker.}
        outliers: {type: array, items: {type: number, format: double}}
    CodeEvent:
      type: object
      required: [type, cursor]
      properties:
        type:
          type: string
          description: |
            - `queued`: the first event, with the ids of the `cell` and its `context`.
            - `started`: the cell has its turn, and its `execution_count`.
            - `stdout`, `stderr`: output, in `data`.
            - `result`: the cell displayed `result`.
            - `end`: the cell ended as `outcome` says, whether or not it failed.
            - `error`: the stream cannot go on, as `error` says.
            - `keepalive`: nothing happened for 15 seconds.
          enum: [queued, started, stdout, stderr, result, end, error, keepalive]
        cursor: {type: string, description: Where to go on after this event. Opaque.}
        cell: {$ref: '#/components/schemas/ID'}
        context: {$ref: '#/components/schemas/ID'}
        execution_count: {type: integer}
        data: {type: string}
        result: {$ref: '#/components/schemas/CodeResult'}
        outcome: {$ref: '#/components/schemas/CodeOutcome'}
        error: {$ref: '#/components/schemas/Problem'}
    CreateCodeContextRequest:
      type: object
      additionalProperties: false
      properties:
        language: {$ref: '#/components/schemas/CodeLanguage'}
        cwd: {$ref: '#/components/schemas/Path'}
    InterruptCodeRequest:
      type: object
      description: With `cell`, only that one is interrupted, be it running or waiting. Otherwise it is the running one.
      additionalProperties: false
      properties:
        cell: {$ref: '#/components/schemas/ID'}
    CodeContext:
      type: object
      required: [id, language, cwd, busy, created_at]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        language: {$ref: '#/components/schemas/CodeLanguage'}
        cwd: {type: string, description: Where its kernel starts.}
        busy: {type: boolean, description: A cell is running.}
        created_at: {type: string, format: date-time}
    CodeContextList:
      type: object
      required: [items, next_cursor]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/CodeContext'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
