version: "2"
sql:
  - engine: postgresql
    schema: [internal/platform/postgres/river_job.sql, migrations]
    queries: internal/platform/postgres/queries
    gen:
      go:
        package: db
        out: internal/platform/postgres/db
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        query_parameter_limit: 3
        initialisms: [id, url, ms]
        overrides:
          - { db_type: uuid, go_type: github.com/google/uuid.UUID }
          - { db_type: uuid, nullable: true, go_type: { import: github.com/google/uuid, type: UUID, pointer: true } }
          - { db_type: timestamptz, go_type: time.Time }
          - { db_type: timestamptz, nullable: true, go_type: { import: time, type: Time, pointer: true } }
          - { db_type: pg_catalog.timestamptz, go_type: time.Time }
          - { db_type: pg_catalog.timestamptz, nullable: true, go_type: { import: time, type: Time, pointer: true } }
