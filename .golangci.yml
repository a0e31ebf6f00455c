version: "2"

run:
  timeout: 15m
  build-tags: [deploy]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errorlint:
      errorf-multi: true
    misspell:
      mode: restricted
  exclusions:
    generated: lax
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/glovebox/glovebox

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
