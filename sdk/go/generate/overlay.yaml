overlay: 1.0.0
info: {title: Go types for the SDK, version: 1.0.0}
actions:
  - description: The plain names belong to the handles.
    target: $.components.schemas.Sandbox
    update: {x-go-name: SandboxInfo}
  - {target: $.components.schemas.Process, update: {x-go-name: ProcessInfo}}
  - {target: $.components.schemas.Volume, update: {x-go-name: VolumeInfo}}

  - description: What can be null is a pointer.
    target: $.components.schemas..[?(@.nullable == true)]
    update: {x-go-type-skip-optional-pointer: false}
  - description: So is what has a valid zero value that is not its default.
    target: $..[?(@.default == true || @.minimum == 0 && @.default > 0)]
    update: {x-go-type-skip-optional-pointer: false}
  - target: $.components.schemas['UpdateWebhookRequest','Ceiling'].properties['enabled','description','public_ports']
    update: {x-go-type-skip-optional-pointer: false}
  - target: $.components.parameters.AuditReads.schema
    update: {x-go-type-skip-optional-pointer: false}
  - description: A part of a policy that is left out differs from an empty one.
    target: $.components.schemas['Network','FilesystemPolicy','CommandRules','Monitor','Policy','Description']
    update: {x-go-type-skip-optional-pointer: false}

  - description: The client makes idempotency keys by itself.
    target: $.paths.*[?(@.parameters[?(@['$ref'] == '#/components/parameters/IdempotencyKey')])]
    update: {x-keyed: true}
  - target: $.paths.*.*.parameters[?(@['$ref'] == '#/components/parameters/IdempotencyKey')]
    remove: true
  - {target: $.components.parameters.IdempotencyKey, remove: true}
  - description: These POSTs take no key, since a repeat does nothing new.
    target: >-
      $.paths.*[?(@.operationId == 'pauseSandbox' || @.operationId == 'resumeSandbox' || @.operationId == 'waitForProcess'
      || @.operationId == 'decideApproval' || @.operationId == 'suspendTenant' || @.operationId == 'reinstateTenant'
      || @.operationId == 'cordonHost' || @.operationId == 'uncordonHost' || @.operationId == 'drainHost')]
    update: {x-repeatable: true}
