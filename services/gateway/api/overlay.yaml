overlay: 1.0.0
info: {title: Go types for the gateway, version: 1.0.0}
actions:
  - description: Only what can be null is a pointer.
    target: $.components.schemas..[?(@.nullable == true)]
    update: {x-go-type-skip-optional-pointer: false}
  - description: An empty list is shown, and only a nil one is left out.
    target: $.components.schemas['ExecResult'].properties['changes']
    update: {x-omitempty: false}
  - description: A change to false or to nothing differs from no change.
    target: $.components.schemas.UpdateWebhookRequest.properties['enabled','description']
    update: {x-go-type-skip-optional-pointer: false}
  - description: A part of a policy that is left out differs from an empty one.
    target: $.components.schemas['Network','FilesystemPolicy','CommandRules','Monitor','Policy','Description']
    update: {x-go-type-skip-optional-pointer: false}
  - description: A policy has one set of types, from the request to the database.
    target: $.components.schemas.Policy
    update: {x-go-type: policy.Document, x-go-type-import: {path: github.com/glovebox/glovebox/services/internal/policy}}
  - {target: $.components.schemas.Network, update: {x-go-type: policy.Network}}
  - {target: $.components.schemas.NetworkRule, update: {x-go-type: policy.Rule}}
  - {target: $.components.schemas.SecretUse, update: {x-go-type: policy.SecretUse}}
  - {target: $.components.schemas.FilesystemPolicy, update: {x-go-type: policy.Filesystem}}
  - {target: $.components.schemas.CommandRules, update: {x-go-type: policy.Commands}}
  - {target: $.components.schemas.Monitor, update: {x-go-type: policy.Monitor}}
  - {target: $.components.schemas.Ceiling, update: {x-go-type: policy.Ceiling}}
  - {target: $.components.schemas.PolicyGrant, update: {x-go-type: policy.Grant}}
  - description: These are left out unless set, although their zero values mean something.
    target: $.components.schemas['CodeResult','CodeOutcome','CodeTable']
    update: {x-go-type-skip-optional-pointer: false}
