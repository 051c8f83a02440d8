# A chain of steps is several checks: each holds one step's output against its input.
# The first that fails tells which step did the damage. Run `python build.py`, then `tieout run`.
timezone: Europe/Amsterdam
history: "off"

connections:
  erp: sqlite:///erp.db
  warehouse: duckdb:///warehouse.duckdb

datasets:
  source: {connection: erp, table: customers, mask: [email]}
  staging: {connection: warehouse, table: staging.customers, mask: [email]}
  staging_without_tests: {connection: warehouse, table: staging.customers, where: not is_test, mask: [email]}
  mart: {connection: warehouse, table: mart.customers, mask: [email]}
  export: {file: export.csv}

checks:
  source_to_staging:
    kind: compare
    description: The load copies every row, and trims names.
    source: source
    target: staging
    key: [id]
    columns:
      full_name: {normalize: trim}

  staging_to_mart:
    kind: compare
    description: The model splits names, turns grades into numbers and leaves test accounts out.
    source: staging_without_tests
    target: mart
    key: [id]
    columns:
      id: {target: customer_id}
      full_name: {target: "first_name || ' ' || last_name"}
      grade: {map: {A: 1, B: 2, C: 3}}
    ignore: [is_test]

  mart_to_export:
    kind: compare
    description: The export is the mart as it is.
    source: mart
    target: export
    key: [customer_id]
