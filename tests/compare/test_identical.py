"""`identical` says how the bytes of two files with the same rows differ."""

import pytest

import tieout

TEXT = "id,v\n1,é\n2,y\n"


@pytest.mark.parametrize(
    ("target", "options", "phrases"),
    [
        (TEXT.encode(), {}, []),
        (TEXT.replace("\n", "\r\n").encode(), {}, ["line ends are LF in the source and CRLF in the target"]),
        (TEXT[:-1].encode(), {}, ["line ends after the last row"]),
        (TEXT.encode("utf-8-sig"), {}, ["only the target starts with"]),
        (TEXT.encode("cp1252"), {"target_encoding": "cp1252"}, ["the encoding is utf-8 in the source and cp1252"]),
        ('id;v\n2;"y"\n1;é\n'.encode(), {}, ["the delimiters are", "quoting differs", "the rows are in another order"]),
        ("v,id\né,1\ny,2\n".encode(), {}, ["the columns are in another order"]),
        (TEXT.replace("y", "Y").encode(), {"normalize": "case"}, ["first differ at byte 13"]),
    ],
)
def test_how_the_bytes_differ(tmp_path, target, options, phrases):
    (tmp_path / "a.csv").write_bytes(TEXT.encode())
    (tmp_path / "b.csv").write_bytes(target)
    (check,) = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", identical=True, **options).to_dict()["checks"]
    assert (check["status"], check["matched"], check["identical"]) == ("fail" if phrases else "pass", 2, not phrases)
    for phrase, said in zip(phrases, check["byte_differences"], strict=True):
        assert phrase in said
        assert said in check["message"]


def test_allowed_differences_are_still_not_identical(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"id,v\n1,{name}\n")
    assert tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", identical=True, max_differences=2).status == "fail"


def test_it_is_for_files(compare):
    check = compare("create table a as select 1 as id; create table b as from a", "identical: true")
    assert "`identical` is for two files" in check["message"]
