"""The keys of a file in a suite and as flags."""

import os
import threading

import pytest

import tieout


def test_flags_read_a_fixed_width_file_against_a_spreadsheet_export(cli, tmp_path):
    (tmp_path / "a.txt").write_bytes("1許功0123420240403\n".encode("cp950"))
    (tmp_path / "b.csv").write_text("id;name;amount;day\n1;許功;12.34;20240403\n", encoding="utf-8")
    layout = "{id: 1, name: 2-5, amount: {at: 6-10, scale: 2}, day: 11-18}"
    done = cli("diff", "a.txt", "b.csv", "--key", "id", "--source-encoding", "cp950", "--source-layout", layout)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("sheet: First", "tieout.yml:2: `sheet` does not apply to"),
        ("date_format: {dya: '%d/%m/%Y'}", "did you mean `day`?"),
        ("date_format: '%m/%d/%Y', skip: 9", "fewer lines than `skip`"),
    ],
)
def test_keys_that_do_not_fit_the_file(checks, tmp_path, keys, said):
    (tmp_path / "t.csv").write_text("id,day\n1,03/04/2024\n")
    found = checks(f"""
        datasets:
          t: {{file: t.csv, {keys}}}
        checks:
          c: {{kind: rules, dataset: t, rules: [{{column: day, type: date}}]}}
    """)
    assert found["c"]["status"] == "error"
    assert said in found["c"]["message"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"encoding": "cp1525"}, "did you mean `cp1252`?"),
        ({"encoding": "base64"}, "is not an encoding"),
        ({"decimal": ",", "thousands": ","}, "must differ"),
        ({"format": "fixed"}, "needs a `layout`"),
        ({"header": 2}, "`skip`"),
    ],
)
def test_keys_that_cannot_be(refusal, keys, said):
    assert said in refusal("a\n1\n", **keys)


def test_a_title_is_data_to_no_samples(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Salaries of Amy\n\nid,v\n1,2\n")
    shown = cli("profile", "t.csv", "--no-samples").stdout
    assert "lines of title" in shown
    assert "Amy" not in shown


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["id\n1\n2\n"], daemon=True).start()
    assert tieout.profile(pipe).to_dict()["checks"][0]["rows"] == 2
