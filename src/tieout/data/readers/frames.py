"""pandas, Polars and Arrow data. DuckDB reads it where it is."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tieout.core.errors import DataError, SuiteError
from tieout.core.privacy import driver_message
from tieout.core.types import Column, Kind, Type
from tieout.data.database import Relation, sql_names
from tieout.data.dataset import Dataset
from tieout.data.readers.loaded import Loaded
from tieout.data.readers.rows import common_kind, kind_of, printed
from tieout.suite.sources import DatasetSpec

if TYPE_CHECKING:
    from tieout.data.session import Session

_converting = threading.Lock()


def open_frame(name: str, spec: DatasetSpec, session: Session) -> Dataset:
    frames, engine = session.suite.frames, session.local
    with _converting:
        # Kept in the data's place, as a stream can be read only once and several checks may want it.
        data = frames[name]
        table = _arrow(name, data)
        frames.update({other: table for other in frames if frames[other] is data})
    if not table.num_columns:
        raise SuiteError(f"`{name}` has no columns")
    names = table.column_names
    if repeated := next((each for each in names if names.count(each) > 1), None):
        raise SuiteError(f"`{name}` has two columns named `{repeated}`; rename one")
    kinds = [_carried_kind(field) for field in table.schema]
    columns = [_readable(column) for column in table.columns]
    sql = engine.register(pa.Table.from_arrays(columns, names=list(sql_names(names).values())))
    described = zip(names, kinds, engine.describe(f"FROM {sql}"), strict=True)
    relation = Relation(
        engine, sql, tuple(Column(n, Type(kind, as_text=True) if kind else c.type) for n, kind, c in described)
    )
    return Dataset(name, spec, session, engine, session.suite.timezone, Loaded(relation))


def _arrow(name: str, data: Any) -> pa.Table:
    library = {base.__module__.partition(".")[0] for base in type(data).__mro__}
    try:
        if isinstance(data, pa.Table):
            return data
        if "pandas" in library:
            return _from_pandas(data.to_frame() if data.ndim == 1 else data)
        if "polars" in library:
            data = data.collect() if hasattr(data, "collect") else data
            data = data.to_frame() if hasattr(data, "to_frame") else data
            if objects := [column for column, type in data.schema.items() if type.is_object()]:
                raise DataError(f"column `{objects[0]}` of `{name}` holds Python objects; give it a type")
            return data.to_arrow()
        if hasattr(data, "to_table"):  # an Arrow dataset or scanner
            return data.to_table()
        if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
            return pa.table(data)
    except pa.ArrowException as error:
        raise DataError(f"cannot read `{name}`: {driver_message(str(error))}") from None
    raise SuiteError(f"`{name}` is a {type(data).__name__}; give a path, a URL, or a pandas, Polars or Arrow table")


def _from_pandas(frame: Any) -> pa.Table:
    """An index is data if it has a name that no column has."""
    levels = [(name, n) for n, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    named = [*((name, frame.index.get_level_values(n).to_series()) for name, n in levels), *frame.items()]
    fields, arrays = [], []
    for name, series in named:
        array, kind = _from_series(series)
        label = ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        fields.append(pa.field(label, array.type, metadata={"tieout": kind} if kind else None))
        arrays.append(array)
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _from_series(series: Any) -> tuple[pa.Array, Kind | None]:
    """Its values and, if they had to become text, what they are."""
    # Given mixed objects, Arrow would make them all like the first: a time a date, or True 1.0.
    kinds = set(map(kind_of, set(map(type, series.dropna())))) if series.dtype == object else set()
    zones = {value.tzinfo is None for value in series.dropna()} if kinds == {Kind.TIMESTAMP} else set()
    if len(kinds) <= 1 and len(zones) <= 1:
        try:
            array = pa.array(series, from_pandas=True)
            if not isinstance(array.type, pa.ExtensionType):  # pandas' periods and intervals
                return array, None
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass
    texts = [None if missing else printed(value) for value, missing in zip(series, series.isna(), strict=True)]
    kind = common_kind(kinds)
    return pa.array(texts, pa.string()), None if kind in (Kind.TEXT, Kind.OTHER) else kind


def _carried_kind(field: pa.Field) -> Kind | None:
    if pa.types.is_decimal(field.type) and not 0 <= field.type.scale <= field.type.precision <= 38:
        return Kind.DECIMAL
    kind = (field.metadata or {}).get(b"tieout")
    return Kind(kind.decode()) if kind else None


def _readable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that DuckDB takes without loss."""
    type = column.type
    if pa.types.is_decimal(type):
        fits = 0 <= type.scale <= type.precision <= 38
        return column.cast(pa.decimal128(type.precision, type.scale) if fits else pa.string())
    if pa.types.is_null(type):
        return column.cast(pa.string())
    return column.cast(pa.float32()) if pa.types.is_float16(type) else column
