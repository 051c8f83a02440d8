"""Values that not every type can hold, or not every engine can order."""

from decimal import Decimal

import pytest
from engines import PUSHDOWN, RICHLY_TYPED, SERVERS

import tieout
from tieout.checks.profile import frequencies


@pytest.fixture
def profiled(load, engine, monkeypatch):
    """`profiled(type, values)` is the JSON of a column, which is the same whether or not its counts are fetched."""

    def profiled(type, values, before="", is_wide=False):
        rows = ", ".join(f"({value})" for value in values)
        url = load(engine, f"{before} create table t (v {type}); insert into t values {rows};")
        (check,) = tieout.profile(f"{url}#t").to_dict()["checks"]
        assert check["status"] == "pass", check["message"]
        column = check["columns"]["v"]
        if engine in SERVERS:
            with monkeypatch.context() as patch:
                patch.setattr(frequencies, "FETCHED_VALUES", 0)
                (on_the_server,) = tieout.profile(f"{url}#t").to_dict()["checks"]
            assert on_the_server["status"] == "pass", on_the_server["message"]
            other = on_the_server["columns"]["v"]
            if is_wide:  # a server whose decimals are wider than DuckDB's keeps more digits of the average
                assert float(other["avg"]) == pytest.approx(float(column["avg"]), rel=1e-11)
                other["avg"] = column["avg"]
            assert other == column
        column["values"] = [(item["value"], item["count"]) for item in column["values"]]
        column["remarks"] = {remark["kind"]: remark["rows"] for remark in column["remarks"]}
        column["range"] = (column["min"], column["max"], column["avg"])
        return column

    return profiled


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


def test_a_sum_past_64_bits_gives_an_exact_average(profiled):
    column = profiled("bigint", [2**63 - 1, 2**63 - 1, 2**63 - 4])
    assert column["range"] == (str(2**63 - 4), str(2**63 - 1), str(2**63 - 2))


@on(*PUSHDOWN)
def test_decimals_of_38_digits(profiled):
    most = "9" * 28 + "." + "9" * 10
    column = profiled("decimal(38,10)", [f"'{most}'", f"'{most}'", f"'-{most}'"], is_wide=True)
    assert column["range"][:2] == (f"-{most}", most)
    assert column["avg"].startswith("3" * 28)


@on(*SERVERS)
def test_decimals_of_50_digits(profiled):
    column = profiled("decimal(50,0)", [10**45 + 1, 10**45 + 3])
    assert [Decimal(end) for end in column["range"]] == [10**45 + 1, 10**45 + 3, 10**45 + 2]


@on(*RICHLY_TYPED)
def test_nan_and_infinities(profiled):
    column = profiled("double precision", ["'NaN'", "'NaN'", "'Infinity'", "1", "2.5", "'-0'", "0"])
    assert column["range"] == ("0", "Infinity", "0.875")
    assert column["values"] == [("0", 2), ("NaN", 2), ("1", 1), ("2.5", 1), ("Infinity", 1)]
    assert column["remarks"] == {"misfit": 3}
    assert profiled("double precision", ["'NaN'"])["range"] == (None, None, None)


@on("postgresql")
def test_nan_in_a_numeric(profiled):
    assert profiled("numeric", ["'NaN'", "'-Infinity'", "1.5", "2.25"])["range"] == ("-Infinity", "2.25", "1.875")


@on(*PUSHDOWN)
def test_the_ends_of_the_doubles(profiled):
    most = "1.7976931348623157e+308"
    column = profiled("double precision", [most, most, "1e-300", "0"])
    assert column["range"] == ("0", most, "8.98846567431e+307")
    assert sum(bin["count"] for bin in column["histogram"]) == 4


@on(*PUSHDOWN)
def test_a_short_float_is_the_number_that_it_prints_as(profiled):
    assert profiled("float(24)", [15.1, 15.3])["range"] == ("15.1", "15.3", "15.2")


def test_placeholder_dates_are_set_apart(profiled):
    days = [f"'2024-03-{day:02} 12:00:00'" for day in range(1, 11)]
    column = profiled("$timestamp", ["'1900-01-01 00:00:00'", *days, *["'9999-12-31 23:59:59'"] * 5])
    assert column["range"] == ("1900-01-01 00:00:00", "9999-12-31 23:59:59", None)
    assert column["remarks"] == {"placeholder_date": 6}
    first, *bins, last = column["histogram"]
    assert (first["count"], first["apart"], last["count"], last["apart"]) == (1, True, 5, True)
    assert (bins[0]["low"], bins[-1]["high"]) == ("2024-03-01 12:00:00", "2024-03-11 00:00:00")


@on("mariadb")
def test_a_zero_date_is_a_value_but_no_date(profiled):
    column = profiled("date", ["'0000-00-00'", "'0000-00-00'", "'2024-01-02'"], "set sql_mode = '';")
    assert column["values"] == [("0000-00-00", 2), ("2024-01-02", 1)]
    assert column["range"] == ("2024-01-02", "2024-01-02", None)
    assert column["remarks"] == {"misfit": 2}


@on(*RICHLY_TYPED)
def test_instants_are_in_utc_and_infinity_is_the_greatest(profiled):
    column = profiled("timestamptz", ["'2024-01-01 01:30:00.5+02'", "'2024-06-01 00:00:00Z'", "'infinity'"])
    assert column["range"] == ("2023-12-31 23:30:00.5+00:00", "infinity", None)
    assert column["remarks"] == {"misfit": 1}
    assert profiled("date", ["'-infinity'", "'infinity'"])["range"] == ("-infinity", "infinity", None)


def test_text_with_offsets_is_ranged_as_instants(profiled):
    column = profiled("varchar(30)", ["'2024-01-01T01:00:00+05:00'", "'2023-12-31 22:00:00Z'"])
    assert column["reads_as"] == "instant"
    assert column["range"] == ("2023-12-31 20:00:00+00:00", "2023-12-31 22:00:00+00:00", None)


def test_text_that_spells_numbers_in_many_ways(profiled):
    column = profiled("varchar(30)", ["'1e3'", "' 9 '", "'+10'", "'-.50'", "''"])
    assert (column["reads_as"], *column["range"]) == ("decimal", "-0.5", "1000", "254.625")


def test_text_with_more_digits_than_any_decimal_has_its_exact_ends(profiled):
    values = [f"'{'1' * 70}{end}'" for end in "537"] + [f"'-{'2' * 70}{end}'" for end in "14"]
    column = profiled("varchar(99)", values, is_wide=True)
    assert [Decimal(end) for end in column["range"][:2]] == [Decimal(f"-{'2' * 70}4"), Decimal(f"{'1' * 70}7")]


def test_a_negative_exponent_makes_no_integer(profiled):
    column = profiled("varchar(9)", ["'5e-1'", "'2'"])
    assert (column["reads_as"], *column["range"]) == ("decimal", "0.5", "2", "1.25")


def test_thousands_of_digits_are_text(profiled):
    column = profiled("text", [f"'{'1' * 5000}'", "'2'"])
    assert (column["reads_as"], column["max"], column["avg"]) == (None, "2", None)


@on("sqlite")
def test_a_column_of_mixed_content(profiled):
    column = profiled("integer", [10, 9, "'n/a'", "null"])
    assert column["values"] == [("9", 1), ("10", 1), ("n/a", 1)]
    assert column["remarks"] == {"misfit": 1}


@on(*RICHLY_TYPED)
@pytest.mark.parametrize(
    ("type", "low", "high", "shown", "is_ordered"),
    [
        ("boolean", "false", "true", "true", True),
        ("time", "'09:00:00'", "'10:00:00.50'", "10:00:00.5", True),
        ("uuid", f"'{'0' * 32}'", f"'{'F' * 32}'", "ffffffff-ffff-ffff-ffff-ffffffffffff", True),
        ("json", "'[]'", """'{"a":1}'""", '{"a":1}', False),
        ("integer[]", "array[1]", "array[1, 2]", "[1,2]", False),
        ("bytea", "'a'", "'b'", "0x62", False),
        ("interval", "'1 day'", "'2 days'", "2 days", False),
    ],
)
def test_other_types(profiled, type, low, high, shown, is_ordered):
    column = profiled(type, [low, high, high, "null"])
    assert (column["null"], column["filled"], column["distinct"]) == (1, 3, 2)
    assert column["values"][0] == (shown, 2)
    assert column["max"] == (shown if is_ordered else None)


def test_long_values_are_told_apart_but_cut_in_the_result(profiled):
    column = profiled("text", [f"'{'x' * 3000}{end}'" for end in "bab"])
    assert column["values"] == [("x" * 1000 + "…", 2), ("x" * 1000 + "…", 1)]
    assert (column["lengths"]["max"], column["shapes"]) == (3001, [])


def test_garbled_characters(profiled):
    sound = ["São Paulo", "NÃO", "Åland", "château", "Ñandú", "臺北", "€ 5", "«été»", "line\nbreak"]
    garbled = [word.encode().decode("cp1252") for word in ("São", "it’s", "臺北", "Ж")] + ["caf\ufffd"]
    assert profiled("varchar(30)", [f"'{word}'" for word in sound + garbled])["remarks"] == {"garbled": 5}


@on("postgresql")
def test_a_bit_string_is_no_decimal_number(profiled):
    assert profiled("bit(4)", ["B'0010'", "B'0011'"])["range"] == ("0010", "0011", None)


@pytest.mark.parametrize("fetched", [0, 10])
def test_a_large_blob_and_long_texts_are_counted_exactly(load, monkeypatch, fetched):
    monkeypatch.setattr(frequencies, "FETCHED_VALUES", fetched)
    values = ", ".join(f"concat(repeat('é', {size}), seq % 2)" for size in (4_500_000, 100_000, 30_000, 100_000))
    url = load(
        "mariadb",
        f"create table t (b longblob, m mediumblob, n blob, v longtext); insert into t select {values} from seq_1_to_3",
    )
    [check] = tieout.profile(f"{url}#t").to_dict()["checks"]
    assert [[item["count"] for item in column["values"]] for column in check["columns"].values()] == [[2, 1]] * 4
    assert [note.partition(",")[0] for note in check["notes"]] == ["the profile of `b` ran in DuckDB"]


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252", "SQL_ASCII"])
def test_text_in_a_database_that_is_not_utf8(postgresql, checks, monkeypatch, encoding):
    monkeypatch.setattr(frequencies, "FETCHED_VALUES", 0)
    last = "ÿ" if encoding == "LATIN1" else "€"  # in WIN1252 its byte is below that of É
    name = f"profile_{encoding.lower()}"
    with postgresql.admin() as admin:
        admin.execute(
            f"create database {name} encoding '{encoding}' template template0 locale 'C' locale_provider libc"
        )
    with postgresql.admin(name) as admin:
        admin.execute("set client_encoding = utf8")
        admin.execute(f"create table t as select unnest(array['é', 'É', 'k', '{last}']) as s")
    found = checks(
        """
        datasets: {t: {connection: db, table: t}}
        checks:
          profile: {kind: profile, dataset: t}
          rules:
            kind: rules
            dataset: t
            rules:
              - {column: s, eq: é, ignore_case: true}
              - {column: s, matches: '.'}
              - {column: s, matches: '[é-€]'}
              - {column: s, matches: K, ignore_case: true}
              - {column: s, length: 1}
              - {column: s, gt: é}
              - {column: s, eq: 中}
        """,
        db=postgresql.url(name),
    )
    column = found["profile"]["columns"]["s"]
    assert (column["min"], column["max"], column["lengths"]["max"]) == ("k", last, 1)
    assert f"encoding is {encoding}" in found["profile"]["notes"][0]
    assert [rule.get("match") for rule in found["rules"]["rules"]] == [2, 4, 2, 1, 4, 1, 0]


@on(*RICHLY_TYPED)
def test_equal_values_are_one_value_and_no_drift(engine, load):
    url = load(
        engine,
        """create table a (j json, span interval, zero float8); create table b (j json, span interval, zero float8);
        insert into a values ('{"a": 1, "b": 2}', '1 day', '-0'),
            ('{"b":2,"a":1.0}', '24 hours', 0), ('[]', '1 month', 1);
        insert into b values ('{"b": 2, "a": 1}', '24 hours', 0), ('{"b":2,"a":1}', '24 hours', 0),
            ('[ ]', '1 month', 1)""",
    )
    [check] = tieout.profile(f"{url}#a", against=f"{url}#b").to_dict()["checks"]
    assert [column["distinct"] for column in check["columns"].values()] == [2, 2, 2]
    assert check["message"].endswith("nothing moved")


def test_the_result_has_every_query_but_those_that_hold_values(csv):
    [check] = tieout.profile(csv(n=[*range(7001, 7041), 987654321], code=["ab"] * 41)).to_dict()["checks"]
    sql = "\n".join(check["sql"])
    assert all(part in sql for part in ("COUNT(*)", "MIN(", "ORDER BY n DESC", "[b-z]"))
    assert check["columns"]["n"]["remarks"][0]["kind"] == "outlier"
    assert not any(value in sql for value in ("7001", "7040", "987654321"))
