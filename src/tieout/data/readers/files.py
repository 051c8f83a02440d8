"""From a dataset's `file` to rows in DuckDB."""

from tieout.data.database import Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.loaded import Loaded
from tieout.sql.duckdb import DUCKDB
from tieout.suite.sources import DatasetSpec


def read_file(spec: DatasetSpec, engine: DuckDB) -> Loaded:
    assert spec.file
    parquet = spec.file.endswith(".parquet")
    path = DUCKDB.text(spec.file)
    sql = f"read_parquet({path})" if parquet else engine.store(f"FROM read_csv({path}, all_varchar=true)")
    return Loaded(Relation(engine, sql, tuple(engine.describe(f"FROM {sql}"))), blank_is_null=not parquet)
