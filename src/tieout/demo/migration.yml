# The shop's old CRM (SQLite) has been moved to DuckDB. Can the move be signed off?
connections:
  old: sqlite:///old_crm.db
  new: duckdb:///new_crm.duckdb

checks:
  crm:
    kind: compare
    description: The move of the CRM, table by table
    owner: Data team
    source: old#*
    target: new#*
    names: loose
    exclude: ["tmp_*"]
    mask: [Email]
    totals: [Amount]
    tables:
      Customers: {target: clients}
