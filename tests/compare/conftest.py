import json
import textwrap

import pytest


@pytest.fixture
def compare(load, checks):
    """`compare(sql, keys)` compares table a with table b, and returns the check's JSON."""

    def compare(sql, keys="key: id", *, engine="duckdb", top="", source=None):
        datasets = {name: {"connection": "db", "table": name} for name in "ab"}
        datasets["a"] |= source or {}
        body = textwrap.indent(f"kind: compare\nsource: a\ntarget: b\n{textwrap.dedent(keys)}", "    ")
        return checks(f"{top}\ndatasets: {json.dumps(datasets)}\nchecks:\n  c:\n{body}", db=load(engine, sql))["c"]

    return compare


@pytest.fixture
def cells(compare):
    """`cells(source_type, target_type, [(SQL, SQL), ...])` compares one column `v`, a row for each pair."""

    def cells(source_type, target_type, pairs, terms="", **options):
        sql = ""
        for side, (name, type) in enumerate((("a", source_type), ("b", target_type))):
            values = ", ".join(f"({n}, {pair[side]})" for n, pair in enumerate(pairs))
            sql += f"create table {name} (id integer, v {type}); insert into {name} values {values};"
        check = compare(sql, f"key: id\ncolumns: {{v: {{{terms}}}}}", **options)
        assert check["status"] != "error", check["message"]
        return check

    return cells
