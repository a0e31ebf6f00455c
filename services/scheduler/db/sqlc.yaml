version: "2"
sql:
  - engine: postgresql
    schema: ../../../migrations
    queries: [templates.sql, hosts.sql, watch.sql, transfers.sql, sandboxes.sql, forks.sql, snapshots.sql, metrics.sql, pools.sql, tenants.sql, restore.sql, tries.sql, volumes.sql]
    gen:
      go:
        package: db
        out: .
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        query_parameter_limit: 2
        rename:
          memory_mib: MemoryMiB
          disk_mib: DiskMiB
          size_mib: SizeMiB
          shrink_to_mib: ShrinkToMiB
          template_memory_mib: TemplateMemoryMiB
          min_memory_mib: MinMemoryMiB
          max_memory_mib: MaxMemoryMiB
          max_disk_mib: MaxDiskMiB
          memory_capacity_mib: MemoryCapacityMiB
          reserved_memory_mib: ReservedMemoryMiB
        overrides:
          - {db_type: pg_catalog.interval, go_type: time.Duration}
          - {db_type: interval, go_type: time.Duration}
          - {column: sandboxes.state, go_type: {type: State}}
          - {column: snapshots.state, go_type: {type: State}}
          - {column: failed_changes.quota, go_type: {import: github.com/glovebox/glovebox/services/internal/problem, type: Quota, pointer: true}}
          - {column: "*.policy", go_type: {import: github.com/glovebox/glovebox/services/internal/policy, type: Document}}
          - {column: sandboxes.policy_grants, go_type: {import: github.com/glovebox/glovebox/services/internal/policy, type: Grants}}
          - {column: sandboxes.volumes, go_type: {import: github.com/glovebox/glovebox/services/internal/mounts, type: List}}
          - {db_type: jsonb, go_type: {type: Strings}}
