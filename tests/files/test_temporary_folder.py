"""A failed write to the temporary folder is blamed on that folder, and a line that swells is refused unread."""

import gzip
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tieout.core.errors import DataError
from tieout.files.input_file import temporary_file


def profile_within(limit, size, path):
    limited = f"import resource; resource.setrlimit(resource.{limit}, ({size}, {size}))"
    command = [sys.executable, "-c", f"{limited}; from tieout.cli import main; main()", "profile", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == 2
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("name", ["t.jsonl.gz", "t.parquet.gz"])
def test_a_copy_that_does_not_fit(tmp_path, name):
    content = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": range(50_000)}), content)
    packed = b'{"id": 1}\n' * 50_000 if "jsonl" in name else content.getvalue()
    (tmp_path / name).write_bytes(gzip.compress(packed, 1))
    assert "is full; point TMPDIR at a larger one" in profile_within("RLIMIT_FSIZE", 100_000, tmp_path / name)


def test_a_folder_that_was_removed(read):
    engine = read("id\n1\n").relation.engine
    shutil.rmtree(engine.folder)
    with pytest.raises(DataError, match="cannot write to the temporary folder"):
        temporary_file(engine)
    engine.execute("SET memory_limit = '16MB'")
    with pytest.raises(DataError, match="cannot write to the temporary folder"):
        engine.store("SELECT md5(range::VARCHAR) FROM range(2_000_000)")


def test_a_small_gzip_that_holds_a_line_of_a_gigabyte(tmp_path):
    path = tmp_path / "t.jsonl.gz"
    path.write_bytes(gzip.compress(b'{"a": "') + gzip.compress(b"a" * 2**24) * 64)
    assert "t.jsonl.gz:1: this line is longer than the limit" in profile_within("RLIMIT_DATA", 2**31, path)
