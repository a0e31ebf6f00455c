package: api
output: api.gen.go
generate:
  models: true
  chi-server: true
  strict-server: true
compatibility:
  always-prefix-enum-values: true
output-options:
  skip-prune: true
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  name-normalizer: ToCamelCaseWithInitialisms
  overlay:
    path: overlay.yaml
