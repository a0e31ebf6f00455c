overlay: 1.0.0
info: {title: Go types for the gateway, version: 1.0.0}
actions:
  - description: Only what can be null is a pointer.
    target: $.components.schemas..[?(@.nullable == true)]
    update: {x-go-type-skip-optional-pointer: false}
  - description: An empty list is shown, and only a nil one is left out.
    target: $.components.schemas['Network','ExecResult'].properties['allow','changes']
    update: {x-omitempty: false}
  - description: A change to false or to nothing differs from no change.
    target: $.components.schemas.UpdateWebhookRequest.properties['enabled','description']
    update: {x-go-type-skip-optional-pointer: false}
