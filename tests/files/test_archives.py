"""Folders, zip files, compressed streams and standard input."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tieout.files import compression
from tieout.suite.inputs import Inputs

CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


@pytest.mark.parametrize("suffix", CODECS)
def test_every_stream_of_a_compressed_file_is_read_or_it_is_refused(read, refusal, suffix):
    first, second = CODECS[suffix](b"a\tb\n1\t2\n"), CODECS[suffix](b"3\t4\n")
    name = f"t.tsv.{suffix}"
    opened = read(first + second, name)
    assert (opened.rows, opened.notes) == ([("1", "2"), ("3", "4")], "")
    assert "cut off or damaged" in refusal(first + second[:-3], name)
    assert "cut off or damaged" in refusal(first + b"x" + second[1:], name)


def test_an_archive_may_swell_only_so_far(refusal, monkeypatch):
    monkeypatch.setattr(compression, "MAX_UNPACKED_BYTES", 2**20)
    rows = b"a,b\n" * 2**19
    assert "swells past the limit" in refusal(CODECS["zst"](rows), "t.zst")
    assert "swells past the limit" in refusal(zipped({"t.csv": rows}), "t.zip")


def test_members_of_a_zip(read, refusal, tmp_path):
    opened = read(zipped({"../../a.jsonl": '{"a": 1}\n', "__MACOSX/._a.jsonl": "x"}), "t.zip")
    assert (opened.rows, opened.dataset.loaded.left_out) == ([("1",)], ["t.zip/__MACOSX"])
    assert not list(tmp_path.parent.parent.glob("a.jsonl"))
    several = zipped({"day=1/a.csv": "n\n1\n", "day=2/a.csv.gz": gzip.compress(b"n\n2\n"), "readme.txt": "hello"})
    assert "set `member`" in refusal(several, "t.zip")
    assert read(name="t.zip", member="day=*").rows == [("1", "1"), ("2", "2")]
    assert "did you mean `readme.txt`?" in refusal(name="t.zip", member="readme")
    assert "not a zip file" in refusal("a\n1\n", member="a.csv")


def test_a_damaged_or_encrypted_zip(refusal):
    whole = zipped({"a.csv": "n\n1234\n"}, zipfile.ZIP_STORED)
    assert "cut off or damaged" in refusal(whole.replace(b"1234", b"1235"), "t.zip")
    assert "cut off or damaged" in refusal(whole[:-30], "t.zip")
    flag = whole.index(b"PK\x01\x02") + 8
    assert "is encrypted" in refusal(whole[:flag] + b"\x01" + whole[flag + 1 :], "t.zip")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_is_longer_than_it_says_is_refused(read, refusal, method):
    content = bytearray(zipped({"a.csv": "n\n1\n2\n"}, method))
    assert read(bytes(content), "t.zip").rows == [("1",), ("2",)]
    entry = content.rindex(b"PK\x01\x02")
    content[entry + 16 : entry + 20] = zlib.crc32(b"n\n1\n").to_bytes(4, "little")
    content[entry + 24] = 4
    assert "cut off or damaged" in refusal(bytes(content), "t.zip")


def test_a_folder_has_its_partitions_as_columns(read, refusal):
    write({"out/city=A%2FB/p.csv": "n\n1\n", "out/city=__HIVE_DEFAULT_PARTITION__/p.csv": "n\n2\n"})
    write({"out/_temporary/p.csv": "n\n3\n", "out/_SUCCESS": ""})
    opened = read(name="out")
    assert opened.rows == [("1", "A/B"), ("2", None)]
    assert opened.dataset.loaded.left_out == ["out/_SUCCESS", "out/_temporary"]
    write({"out/city=C/p.csv": "n,City\n4,C\n"})
    assert ("4", "C") in read(name="out").rows
    write({"out/city=C/p.csv": "n,City\n4,C\n5,D\n"})
    assert "p.csv has rows whose `City` is not the one in its folder's name" in refusal(name="out")
    assert "is not the one in its folder's name" in refusal(name="out/city=C/p.csv")
    inputs = Inputs()
    inputs.add("out")
    assert Path("out/city=C/p.csv") in inputs


def test_a_typed_column_must_agree_with_its_partition(read, refusal):
    for folder, month in (("01", 1), ("02", 2)):
        Path(f"out/month={folder}").mkdir(parents=True)
        pq.write_table(pa.table({"month": [month]}), f"out/month={folder}/p.parquet")
    assert read(name="out").rows == [("1",), ("2",)]
    pq.write_table(pa.table({"month": [2, 3]}), "out/month=02/p.parquet")
    assert "month=02" in refusal(name="out")


def test_standard_input_is_read_once_for_all_datasets(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(zipped({"a.csv": "D,5\nD,6\nT,11\n"}))))
    datasets = {type: {"file": "-", "record": {"field": 1, "is": type}, "header": ["type", "n"]} for type in "DT"}
    rules = [{"metric": "sum", "column": "n", "eq": 11}]
    checks = {type: {"kind": "rules", "dataset": type, "rules": rules} for type in "DT"}
    (tmp_path / "tieout.yml").write_text(json.dumps({"datasets": datasets, "checks": checks}))
    assert tieout.run(tmp_path / "tieout.yml").status == "pass"


def test_the_cause_of_a_refusal(read, refusal):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    assert "is a tar archive" in refusal(packed.getvalue(), "t.tar.gz")
    assert "the old .lzma format" in refusal(lzma.compress(b"a\n1\n", lzma.FORMAT_ALONE), "t.csv.lzma")
    assert "a zip file within an archive" in refusal(zipped({"a.zip": zipped({"a.csv": "a\n1\n"})}), "t.zip")
    assert "split zip file" in refusal(zipped({"a.csv": "a\n1\n"})[20:], "t.zip")
    assert "is a web page" in refusal("<!DOCTYPE html>\n<title>Please log in</title>\n")
    pq.write_table(pa.table({"n": [1]}), "t.json")
    assert read(name="t.json").rows == [("1",)]
    assert "tab-separated text, not a workbook; set `format: tsv`" in refusal("a\tb\n1\t2\n", "t.xls")
    assert "is HTML, not a workbook" in refusal("<table><tr><td>1</td></tr></table>", "t.xls")
    assert "is encrypted" in refusal(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "t.xlsx")
    assert 'set `delimiter: "~"`' in refusal("a~b\n1~2\n")
    assert "set `delimiter: ctrl-a`" in refusal("a\x01b\n1\x012\n")
    assert read(delimiter="ctrl-a").rows == [("1", "2")]
    write({"day_29.csv": "a\n"})
    assert refusal(name="day_19.csv").endswith("there is no file day_19.csv")
