"""Delta and Iceberg tables that deltalake and pyiceberg wrote. What they cannot write is added by the specification."""

import json
import shutil
import struct
import sys
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from pyroaring import BitMap

import tieout
from tieout.files.delta import DeltaLog
from tieout.files.iceberg import IcebergLog

PARTS = {
    "region": ["a/b %20='", None, "x"],
    "day": [date(2026, 1, 31), date(1, 1, 1), None],
    "at": pa.array([1, None, 1_767_225_600_000_000], pa.timestamp("us", "UTC")),
    "rate": pa.array([Decimal("1.50"), None, Decimal("0.01")], pa.decimal128(9, 2)),
}
ROWS = pa.table({"id": [1, 2, 3], "text": ["", None, "é"], "nested": [{"a": [1]}, None, {"a": []}], **PARTS})


def ids(*numbers):
    return pa.table({"id": pa.array(numbers, pa.int64())})


def compared(source, target, **options):
    [check] = tieout.diff(source, target, key="id", **options).to_dict()["checks"]
    return [check[count] for count in ("matched", "changed", "missing", "extra")]


@pytest.fixture
def in_place(monkeypatch):
    """Fails a test whose table is copied by its library."""
    for log in (DeltaLog, IcebergLog):
        monkeypatch.setattr(log, "batches", None)


@pytest.fixture
def catalog(tmp_path):
    with SqlCatalog("lake", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}") as catalog:
        catalog.create_namespace("db")
        yield catalog


def log_entry(table, version):
    return Path(table, "_delta_log", f"{version:020}.json")


def actions(table, version):
    return [json.loads(line) for line in log_entry(table, version).read_text().splitlines()]


def commit(table, version, *entries):
    log_entry(table, version).write_text("\n".join(map(json.dumps, entries)))


def action(table, version, kind):
    return next(each[kind] for each in actions(table, version) if kind in each)


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_delta_partitions_keep_their_values_and_types(tmp_path, in_place, mapping):
    rows = ROWS if mapping == "none" else ROWS.drop_columns("nested")
    write_deltalake(tmp_path / "t", rows, partition_by=list(PARTS), configuration={"delta.columnMapping.mode": mapping})
    assert compared(rows, tmp_path / "t") == [3, 0, 0, 0]


def test_delta_partitions_of_escaped_bytes_are_refused(refusal):
    write_deltalake("t", pa.table({"id": [1], "p": [b"ab"]}), partition_by=["p"])
    assert "partitioned by the binary column `p`" in refusal(name="t")


def test_delta_with_mapped_fields_within_a_column(tmp_path):
    write_deltalake(tmp_path / "t", ROWS, configuration={"delta.columnMapping.mode": "name"})
    assert compared(ROWS, tmp_path / "t") == [3, 0, 0, 0]


def test_delta_versions_deletes_checkpoints_and_new_columns(read, refusal, in_place, cli):
    write_deltalake("t", ids(1, 2, 3))
    DeltaTable("t").delete("id = 2")
    write_deltalake("t", pa.table({"id": [4], "v": ["x"]}), mode="append", schema_mode="merge")
    latest = read(name="t")
    assert sorted(latest.rows) == [("1", None), ("3", None), ("4", "x")]
    assert latest.notes == "t: Delta table, read at version 2"
    assert sorted(read(name="t", version=0).rows) == [("1",), ("2",), ("3",)]
    done = cli("diff", "t", "t", "--key", "id", "--source-version", 0, "--target-version", 1, "--json", "-")
    [check] = json.loads(done.stdout)["checks"]
    assert (done.returncode, check["matched"], check["missing"]) == (1, 2, 1)
    assert "itself" not in done.stdout
    shutil.copytree("t", "%74")
    assert "a code such as %20" in refusal(name="%74")
    assert "no version 3; its latest is 2" in refusal(name="t", version=3)
    assert "name the table's own folder" in refusal(name="t/*.parquet")
    assert "name the table's own folder" in refusal(name="t", format="parquet")
    DeltaTable("t").vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "lacks its file" in refusal(name="t", version=0)
    DeltaTable("t").create_checkpoint()
    log_entry("t", 0).unlink()
    assert sorted(read(name="t").rows) == sorted(latest.rows)


def test_a_delta_log_with_a_gap_or_a_cut_file_is_refused(read, refusal):
    for number in range(3):
        write_deltalake("t", ids(number), mode="append")
    shutil.copytree("t", "cut")
    log_entry("t", 1).unlink()
    assert "cannot read the Delta table t" in refusal(name="t")
    file = next(Path("cut").glob("*.parquet"))
    file.write_bytes(file.read_bytes()[:-1])
    assert "was cut or replaced" in refusal(name="cut")


def test_delta_deletion_vectors(read, in_place):
    rows = pa.table({"id": range(6), "part": ["a b%"] * 3 + ["c"] * 3})
    write_deltalake("t", rows, partition_by="part", configuration={"delta.enableDeletionVectors": "true"})
    add = next(
        each["add"] for each in actions("t", 0) if each.get("add", {}).get("partitionValues") == {"part": "a b%"}
    )
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + BitMap([0, 2]).serialize()
    vector = Path("vector.bin").absolute()
    vector.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    described = {"storageType": "p", "pathOrInlineDv": vector.as_uri(), "offset": 1, "sizeInBytes": len(bitmap)}
    removed = {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}
    commit("t", 1, {"remove": removed}, {"add": add | {"deletionVector": described | {"cardinality": 2}}})
    assert sorted(read(name="t").rows) == [("1", "a b%"), ("3", "c"), ("4", "c"), ("5", "c")]
    assert compared("t", "t", source_version=0) == [4, 0, 2, 0]
    assert tieout.profile("t", where="part <> 'c'").to_dict()["checks"][0]["rows"] == 1


def test_delta_instants_as_spark_writes_them_ignore_the_zone(tmp_path, in_place):
    rows = ROWS.select(["id", "at"])
    write_deltalake(table := tmp_path / "t", rows)
    add = action(table, 0, "add")
    pq.write_table(rows, table / "int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    added = add | {"path": "int96.parquet", "size": (table / "int96.parquet").stat().st_size}
    commit(table, 1, {"remove": {"path": add["path"], "dataChange": True}}, {"add": added})
    assert compared(rows, table, timezone="Asia/Taipei") == [3, 0, 0, 0]


def test_an_unknown_delta_feature_is_refused_by_name(refusal):
    write_deltalake("t", ids(1))
    features = {"readerFeatures": ["timeMachine"], "writerFeatures": ["timeMachine"]}
    commit("t", 1, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    assert "timeMachine" in refusal(name="t")


def test_no_verdict_comes_from_statistics(read, checks, catalog):
    rows = pa.table({"v": [1.0, float("nan"), 2.0]})
    write_deltalake("t", rows)
    catalog.create_table("db.t", rows.schema).append(rows)
    for table in ("t", "db/t"):
        found = checks(f"""
            datasets: {{t: {{file: {table}}}, high: {{file: {table}, where: v > 5}}}}
            checks:
              all: {{kind: rules, dataset: t, rules: [{{column: v, lte: 2}}]}}
              high: {{kind: rules, dataset: high, rules: [{{metric: row_count, eq: 1}}]}}
        """)
        assert (found["all"]["rules"][0]["match"], found["high"]["status"]) == (2, "pass")


def test_a_run_reads_one_version(read, checks, monkeypatch):
    write_deltalake("t", ids(1))
    snapshot = DeltaLog.snapshot

    def while_it_is_written(log):
        write_deltalake("t", ids(2), mode="append")
        return snapshot(log)

    monkeypatch.setattr(DeltaLog, "snapshot", while_it_is_written)
    found = checks("""
        datasets: {a: {file: t}, b: {file: t/, null_values: [NA]}}
        checks: {c: {kind: rules, dataset: a, rules: [{metric: row_count, same_as: b}]}}
    """)
    assert (found["c"]["status"], found["c"]["rules"][0]["value"]) == ("pass", "1")


def test_a_missing_library_names_its_extra(refusal, monkeypatch):
    write_deltalake("t", ids(1))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    monkeypatch.delitem(sys.modules, "tieout.files.delta")
    monkeypatch.delattr("tieout.files.delta")
    assert "`delta` extra" in refusal(name="t")


def test_iceberg_by_folder_metadata_file_and_catalog(read, refusal, checks, catalog, in_place):
    rows = ROWS.append_column("uuid", pa.array([UUID(int=n).bytes for n in range(3)], pa.uuid()))
    rows = rows.append_column("map", pa.array([{"k": 1}, None, {}], pa.map_(pa.string(), pa.int64())))
    table = catalog.create_table("db.t", rows.schema)
    assert read(name="db/t").rows == []
    with table.update_spec() as spec:
        spec.add_identity("region")
    table.append(rows)
    first, first_file = table.current_snapshot().snapshot_id, table.metadata_location.removeprefix("file://")
    table.delete("id = 2")
    assert compared(rows, "db/t") == [2, 0, 1, 0]
    assert compared(rows, first_file) == [3, 0, 0, 0]
    assert len(read(name="db/t", version=first).rows) == 3
    assert str(first) in refusal(name="db/t", version=1)
    found = checks("""
        datasets:
          t: {file: "iceberg://db.t", catalog: {name: lake, uri: "sqlite:///catalog.db", token: hunter2}}
          none: {file: "iceberg://db.none", catalog: {name: lake, uri: "sqlite:///catalog.db"}}
        checks:
          t: {kind: rules, dataset: t, rules: [{metric: sum, column: id, eq: 4}]}
          none: {kind: rules, dataset: none, rules: [{metric: row_count, eq: 0}]}
    """)
    assert found["t"]["status"] == "pass"
    assert f"snapshot {table.current_snapshot().snapshot_id}, by the catalog `lake`" in found["t"]["notes"][0]
    assert "hunter2" not in json.dumps(found)
    assert "has no table `db.none`" in found["none"]["message"]


def test_iceberg_columns_go_by_id_not_by_name(read, catalog, in_place):
    rows = pa.table({"id": pa.array([1], pa.int32()), "a": ["A"], "b": ["B"], "gone": ["old"]})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("gone").update_column("id", LongType()).commit()
    table.update_schema().add_column("gone", StringType()).commit()
    table.append(pa.table({"id": [2**40], "b": ["b"], "a": ["a"], "gone": ["new"]}))
    opened = read(name="db/t")
    assert opened.names == ["id", "b", "a", "gone"]
    assert sorted(opened.rows) == [("1", "A", "B", None), (str(2**40), "b", "a", "new")]


def test_iceberg_fields_within_a_column_go_by_id(read, catalog):
    rows = pa.table({"s": [{"kept": "k", "again": "old"}]})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    table.update_schema().delete_column("s.again").commit()
    table.update_schema().add_column(("s", "again"), StringType()).commit()
    assert json.loads(read(name="db/t").rows[0][0]) == {"kept": "k", "again": None}


def add_file(table, path, content, partition=()):
    """Commit a file as another engine would: pyiceberg itself writes no delete files."""
    size, count = Path(path).stat().st_size, pq.read_metadata(path).num_rows
    file = DataFile.from_args(
        content=content,
        file_path=f"file://{Path(path).absolute()}",
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=count,
        file_size_in_bytes=size,
        equality_ids=[1] if content == DataFileContent.EQUALITY_DELETES else None,
    )
    file.spec_id = table.spec().spec_id
    with pytest.MonkeyPatch.context() as patch:
        if content != DataFileContent.DATA:
            patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)


def test_iceberg_delete_files(read, refusal, catalog, in_place, monkeypatch):
    monkeypatch.setattr("pyiceberg.table.snapshots.SnapshotSummaryCollector.add_file", lambda *_, **__: None)
    table = catalog.create_table("db.t", ids().schema)
    table.append(ids(1, 2, 3))
    [task] = table.scan().plan_files()
    table.append(ids(4, 5, 6))
    pq.write_table(pa.table({"file_path": [task.file.file_path] * 2, "pos": [0, 2]}), "positions.parquet")
    add_file(table, "positions.parquet", DataFileContent.POSITION_DELETES)
    assert sorted(read(name="db/t").rows) == [("2",), ("4",), ("5",), ("6",)]
    pq.write_table(ids(5), "equal.parquet")
    add_file(table, "equal.parquet", DataFileContent.EQUALITY_DELETES)
    assert "has equality deletes" in refusal(name="db/t")


def test_iceberg_over_files_of_a_hive_table(read, catalog, in_place):
    table = catalog.create_table("db.t", ROWS.select(["id", *PARTS]).schema)
    with table.update_spec() as spec:
        for name in PARTS:
            spec.add_identity(name)
    mapping = table.schema().name_mapping.model_dump_json()
    table.transaction().set_properties({"schema.name-mapping.default": mapping}).commit_transaction()
    pq.write_table(ids(1), "hive.parquet")
    add_file(table, "hive.parquet", DataFileContent.DATA, (PARTS["region"][0], 20484, 1, Decimal("1.50")))
    assert compared(ROWS.select(["id", *PARTS])[:1], "db/t") == [1, 0, 0, 0]


def test_a_copy_of_an_iceberg_table_reads_its_own_files(read, refusal, catalog):
    catalog.create_table("db.t", ids().schema).append(ids(1))
    shutil.copytree("db/t", "copy")
    assert read(name="copy").rows == [("1",)]
    next(Path("copy/data").glob("*.parquet")).unlink()
    assert "lacks its file copy/data/" in refusal(name="copy")


def test_an_iceberg_folder_that_two_tables_have_used_is_refused(refusal, catalog):
    catalog.create_table("db.t", ids().schema).append(ids(1))
    catalog.drop_table("db.t")
    catalog.create_table("db.t", ids().schema)
    assert "only its catalog knows" in refusal(name="db/t")


FRESH = """
    datasets: {t: {file: %s}}
    checks: {c: {kind: freshness, stages: [{name: load, commits: t}], max_age: 12h}}
"""


def test_only_a_delta_commit_that_brings_rows_is_a_load(read, checks):
    write_deltalake("t", ids(1, 2))
    write_deltalake("t", ids(3), mode="append")
    table = DeltaTable("t")
    table.optimize.compact()
    table.delete("id = 1")
    table.alter.set_table_properties({"delta.appendOnly": "false"})
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    write_deltalake("t", ids(), mode="append")
    start = datetime(2026, 1, 1, tzinfo=UTC)
    for version in range(DeltaTable("t").version() + 1):
        entries = actions("t", version)
        about = next(each["commitInfo"] for each in entries if "commitInfo" in each)
        about["timestamp"] = int((start + timedelta(hours=version)).timestamp() * 1000)
        commit("t", version, *entries)
    assert checks(FRESH % "t", now="2026-01-01T13:00")["c"]["status"] == "pass"
    late = checks(FRESH % "t", now="2026-01-01T13:01")["c"]
    assert (late["status"], late["age_s"]) == ("fail", 12 * 3600 + 60)
    assert "is no load" in " ".join(late["notes"])


def test_only_an_iceberg_commit_that_brings_rows_is_a_load(read, checks, catalog):
    table = catalog.create_table("db.t", ids().schema)
    for rows in (ids(1), ids(2), ids(3), ids()):
        table.append(rows)
    table.delete("id = 1")
    file = Path(table.metadata_location.removeprefix("file://"))
    metadata = json.loads(file.read_text())
    metadata["snapshots"][2]["summary"]["operation"] = "replace"
    for hour, (snapshot, entry) in enumerate(zip(metadata["snapshots"], metadata["snapshot-log"], strict=True)):
        snapshot["timestamp-ms"] = entry["timestamp-ms"] = 1_767_225_600_000 + hour * 3_600_000
    file.write_text(json.dumps(metadata))
    late = checks(FRESH % "db/t", now="2026-01-01T13:01")["c"]
    assert (late["status"], late["age_s"]) == ("fail", 12 * 3600 + 60)
