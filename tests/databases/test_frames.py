"""Dataframes."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tieout
from tieout.core.errors import DataError, SuiteError


def test_pandas_missing_values_are_null(dataset, streamed):
    frame = pd.DataFrame(
        {
            "float": [1.5, float("nan")],
            "int": pd.array([2**62 + 1, pd.NA], dtype="Int64"),
            "text": pd.Series(["a", float("nan")], dtype=object),
            "category": pd.Categorical(["b", None]),
            "moment": pd.to_datetime(["2020-01-01 10:00:00.123456789", None]),
            "instant": pd.to_datetime(["2020-01-01 10:00+02:00", None]).as_unit("ns"),
            "fine": pd.to_datetime(["2020-01-01 10:00:00.123456789+02:00", None]),
            "span": pd.to_timedelta(["90s", None]),
            "nothing": [None, None],
        }
    )
    expected = [
        ("float", "1.5"),
        ("integer", str(2**62 + 1)),
        ("text", "a"),
        ("text", "b"),
        ("timestamp", "2020-01-01 10:00:00.123456789"),
        ("instant", "2020-01-01 08:00:00+00:00"),
        ("instant*", "2020-01-01 08:00:00.123456789Z"),
        ("interval", "00:01:30"),
        ("text", None),
    ]
    assert list(streamed(dataset(frame)).values()) == [(kind, [value, None]) for kind, value in expected]


@pytest.mark.parametrize(
    ("values", "kind", "printed"),
    [
        ([1, "x"], "text", ["1", "x"]),
        ([2**53 + 1, 0.5], "decimal*", [str(2**53 + 1), "0.5"]),
        ([10**40, 1], "integer*", [str(10**40), "1"]),
        ([Decimal("1" * 45), Decimal("0.5")], "decimal*", ["1" * 45 + ".0", "0.5"]),
        ([date(2020, 1, 1), datetime(2020, 1, 1, 10)], "timestamp*", ["2020-01-01", "2020-01-01 10:00:00"]),
        (
            [datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 1)],
            "timestamp*",
            ["2020-01-01 00:00:00+00:00", "2020-01-01 00:00:00"],
        ),
        ([{"a": 1}, {"b": 2}], "json*", ['{"a": 1}', '{"b": 2}']),
    ],
)
def test_mixed_objects_lose_nothing(values, kind, printed, dataset, streamed):
    assert streamed(dataset(pd.DataFrame({"v": pd.Series(values, dtype=object)})))["v"] == (kind, printed)


def test_only_a_named_index_is_data(dataset, streamed):
    frame = pd.DataFrame({"id": [7], "ID": [8], 3: [9]}, index=[5])
    assert list(streamed(dataset(frame))) == ["id", "ID", "3"]
    assert [values for _, values in streamed(dataset(frame.set_index("id"))).values()] == [["7"], ["8"], ["9"]]
    assert list(streamed(dataset(frame.set_index("id", drop=False)))) == ["id", "ID", "3"]


def test_polars_keeps_nan_and_wide_integers(dataset, streamed):
    frame = pl.DataFrame({"f": [float("nan"), None], "wide": pl.Series([2**100, None], dtype=pl.Int128)})
    frame = frame.with_columns(size=pl.Series(["s", "l"], dtype=pl.Enum(["s", "l"])))
    expected = {"f": ("float", ["NaN", None]), "wide": ("integer*", [str(2**100), None]), "size": ("text", ["s", "l"])}
    assert streamed(dataset(frame)) == streamed(dataset(frame.lazy())) == expected


def test_a_stream_serves_both_sides():
    stream = pa.table({"id": [1, 2]}).to_reader()
    assert tieout.diff(stream, stream, key=["id"]).to_dict()["checks"][0]["matched"] == 2


def test_a_broken_stream_is_an_error(dataset):
    def batches():
        yield pa.record_batch({"id": [1]})
        raise OSError("gone")

    with pytest.raises(DataError, match=r"cannot read `data`: .*gone"):
        dataset(pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1], "is a list"),
        (pd.DataFrame(), "has no columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns"),
    ],
)
def test_what_is_no_table_is_refused(data, message, dataset):
    with pytest.raises(SuiteError, match=message):
        dataset(data)


def _zeros(but=None):
    return np.array([int(n == but) for n in range(2000)])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ([{"a": _zeros()}], [{"a": _zeros(900)}]),
        ([_zeros(), [1]], [_zeros(900), [1]]),
        ([np.array([[0.123456789012]])], [np.array([[0.123456789013]])]),
        ([{"a": Decimal("1.5")}], [{"a": "1.5"}]),
        ([[{"a": 1}, {"b": 1}]], [[{"a": 1, "b": None}, {"b": 1}]]),
        ([pd.Timestamp(1)], [pd.Timestamp(2)]),
        ([pd.Timedelta(1)], [pd.Timedelta(2)]),
        ([time(1, tzinfo=UTC)], [time(1, tzinfo=timezone(timedelta(hours=2)))]),
    ],
)
def test_objects_in_pandas_lose_nothing(source, target):
    first, second = (pd.DataFrame({"v": pd.Series(values, dtype=object)}) for values in (source, target))
    check = tieout.diff(first, second).checks["diff"]
    assert (check.missing, check.extra) == (1, 1)
    assert tieout.diff(first, first.copy()).status == "pass"


def test_numbers_inside_objects_are_numbers():
    nested = {"a": Decimal("1.50"), "b": np.int64(2), "c": np.bool_(True), "d": np.array([0.1], "float32"), 7: None}
    plain = {"a": 1.5, "b": 2, "c": True, "d": [0.1], "7": None}
    assert tieout.diff(pd.DataFrame({"v": [nested]}), pa.table({"v": [plain]})).status == "pass"


def test_a_filter_on_a_frame_orders_nan_as_duckdb_does(dataset):
    relation = dataset(pa.table({"x": [1.0, float("nan")]})).select(["x"])
    assert relation.engine.rows(f"SELECT count(*) FROM {relation.sql} WHERE x > 5") == [(1,)]


def test_numbers_among_text_are_marked_and_equal_by_value(dataset, streamed):
    data = dataset(pd.DataFrame({"mixed": pd.Series([1, 1.0, "a"], dtype=object), "plain": ["1", "1.0", "a"]}))
    assert [values for _, values in streamed(data).values()] == [["1", "1", "a"], ["1", "1.0", "a"]]
    assert [type.mixed for type in data.types.values()] == [True, False]
