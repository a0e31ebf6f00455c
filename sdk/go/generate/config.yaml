package: glovebox
output: api.gen.go
generate:
  models: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  skip-prune: true
  # A newer server may send values that these types do not list.
  skip-enum-validate: true
  prefer-skip-optional-pointer: true
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [CSRF, GiB, MS, MiB, OIDC, OOM, PID, PDF, PNG, JPEG, SVG, VCPU, VCPUs]
  # policy.go has these, which are each a string or an object.
  exclude-schemas: [NetworkRule, SecretUse]
  struct-tags:
    tags:
      # Not omitempty: an empty list or map clears what a nil one leaves alone.
      - {name: json, template: '{{.FieldName}}{{if .IsOptional}},omitzero{{end}}'}
      - {name: form, template: '{{""}}'}
  overlay:
    path: generate/overlay.yaml
  user-templates:
    client.tmpl: generate/client.tmpl
    imports.tmpl: generate/imports.tmpl
    # Neither is needed. An empty template would not replace the built-in one.
    client-with-responses.tmpl: "{{print}}\n"
    request-bodies.tmpl: "{{print}}\n"
