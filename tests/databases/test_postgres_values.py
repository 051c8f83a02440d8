"""PostgreSQL's own types against the text or JSON that they become elsewhere."""

import tieout

# A type, its partner's, a value, the same value in the partner, and another one.
VALUES = [
    ("int4multirange", "text", "{[1,3),[7,9)}", "{[1,2], (6,9)}", "{[1,3),[7,9]}"),
    ("nummultirange", "text", "{}", "{ }", "{[1,2)}"),
    ("timetz", "text", "10:00:00+02", "10:00:00.000+02:00", "08:00:00+00"),
    ("timetz", "text", "10:00:00.5+05:45", "10:00:00.50+0545", "10:00:00+05:45"),
    ("hstore", "json", r'bb=>"x\"=>,", a=>NULL', r'{"bb": "x\"=>,", "a": null}', r'{"bb": "x\"=>,", "a": "NULL"}'),
    ("hstore", "text", "a=>1, b=>2", '"b"=>"2","a"=>"1"', '"a"=>"2", "b"=>"1"'),
    ("hstore", "json", "", "{}", "[]"),
]


def test_multiranges_zoned_times_and_hstore_are_compared_by_value(postgresql, load):
    def table(type, first, second):
        columns = ", ".join(f"c{n} {row[type]}" for n, row in enumerate(VALUES))
        one, two = (", ".join(f"'{row[value]}'" for row in VALUES) for value in (first, second))
        return f"create table t (id int, {columns}); insert into t values (1, {one}), (2, {two})"

    old, new = postgresql.load(f"create extension hstore; {table(0, 2, 2)}"), load("duckdb", table(1, 3, 4))
    (check,) = tieout.diff(f"{old}#t", f"{new}#t", key=["id"]).to_dict()["checks"]
    assert check["matched"] == 1, check
    assert [column["changed"] for column in check["columns"].values()] == [1] * len(VALUES)
