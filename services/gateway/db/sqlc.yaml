version: "2"
sql:
  - engine: postgresql
    schema: ../../../migrations
    queries: .
    gen:
      go:
        package: db
        out: .
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        overrides:
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {column: "*.policy", go_type: {import: github.com/glovebox/glovebox/services/internal/policy, type: Document}}
          - {column: sandboxes.policy_grants, go_type: {import: github.com/glovebox/glovebox/services/internal/policy, type: Grants}}
          - {column: sandboxes.volumes, go_type: {import: github.com/glovebox/glovebox/services/internal/mounts, type: List}}
          - {db_type: jsonb, go_type: {type: "map[string]string"}}
          - {column: signing_keys.private_key, go_type: {type: byte, slice: true}}
