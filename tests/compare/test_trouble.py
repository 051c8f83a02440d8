"""When something gives way in mid-compare, there is no verdict on part of the data."""

import resource
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import servers
from engines import SERVERS

import tieout
from tieout.checks.compare import checksum
from tieout.local.engine import LocalEngine

MANY = {
    "Postgres": "create view t as select i as id, repeat('x', 200) as v from generate_series(1, 500000) i",
    "MariaDB": "create view t as select seq as id, repeat('x', 200) as v from seq_1_to_500000",
}


@pytest.mark.parametrize("kind", MANY)
def test_a_server_that_is_killed_in_mid_stream(kind, monkeypatch):
    try:
        server = getattr(servers, kind)()
    except servers.NotInstalled as reason:
        pytest.skip(str(reason))
    load = LocalEngine.load

    def killing(engine, schema, batches, *rest):
        def dying():
            for batch in batches:
                yield batch
                server.kill()

        return load(engine, schema, dying(), *rest)

    monkeypatch.setattr(LocalEngine, "load", killing)
    try:
        result = tieout.diff(server.load(MANY[kind]) + "#t", pa.table({"id": [1], "v": ["x"]}), "id")
    finally:
        server.stop()
    assert result.run.exit_status() == 2
    assert "was lost" in result.message
    assert "matched" not in result.to_dict()["checks"][0]


def test_a_temporary_folder_that_fills_up(tmp_path):
    for name, salt in (("a", 1), ("b", 2)):
        rows = f"select i as id, repeat(md5((i * {salt})::text), 8) as v from range(400000) t(i)"
        duckdb.execute(f"copy ({rows}) to '{tmp_path / name}.parquet' (row_group_size 20000)")
    (tmp_path / "tmp").mkdir()
    # Past this size a write fails, as it does on a full disk.
    done = subprocess.run(
        [Path(sys.executable).with_name("tieout"), "diff", "a.parquet", "b.parquet", "--key", "id"],
        cwd=tmp_path,
        env={"TMPDIR": str(tmp_path / "tmp"), "TIEOUT_MEMORY": "150MB"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert f"the temporary folder {tmp_path / 'tmp'} is full" in done.stdout.splitlines()[-1]
    assert not list((tmp_path / "tmp").iterdir())


def test_a_file_that_is_replaced_between_two_passes(tmp_path, monkeypatch):
    def write(name, rows):
        duckdb.execute(f"copy (from range({rows}) t(id)) to '{tmp_path / name}.parquet'")

    original = checksum._rows_in_buckets
    monkeypatch.setattr(checksum, "_rows_in_buckets", lambda *arguments: write("b", 100) or original(*arguments))
    write("a", 100), write("b", 101)
    result = tieout.diff(tmp_path / "a.parquet", tmp_path / "b.parquet", "id")
    assert result.status == "error"
    assert "changed while it was being read" in result.message


@pytest.mark.parametrize("engine", SERVERS)
def test_tables_that_are_being_written_are_read_in_one_snapshot(engine, request):
    server = request.getfixturevalue(engine)
    url = server.load("create table a (id integer); create table b (id integer); insert into a values (-1)")
    done = threading.Event()

    def write():
        with server.admin(url) as connection, connection.cursor() as cursor:
            for number in range(10**9):
                for statement in ("begin", *(f"insert into {table} values ({number})" for table in "ab"), "commit"):
                    cursor.execute(statement)
                if done.wait(0.001):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        found = [tieout.diff(f"{url}#a", f"{url}#b", "id").checks["diff"] for _ in range(3)]
    finally:
        done.set()
        writer.join()
    assert [(check.missing, check.extra) for check in found] == [(1, 0)] * 3
    assert found[-1].matched > found[0].matched
