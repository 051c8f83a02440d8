"""Arrow's types as DuckDB takes them without loss, at any depth."""

import pyarrow as pa

from tieout.core.errors import DataError
from tieout.core.types import Kind

_WIDEST_DECIMAL = 38


def readable_type(type: pa.DataType) -> tuple[pa.DataType, Kind | None]:
    """The type to cast a column to and, if that has to be text, the kind of its values."""
    if pa.types.is_dictionary(type) and readable_type(type.value_type)[0] != type.value_type:
        return readable_type(type.value_type)
    if pa.types.is_decimal(type) and not 0 <= type.scale <= type.precision <= _WIDEST_DECIMAL:
        return pa.string(), Kind.DECIMAL
    return pa.string() if pa.types.is_null(type) else _nestable(type), None


def cast_column(column: pa.Array, type: pa.DataType, name: str) -> pa.Array:
    try:
        return column if column.type == type else column.cast(type)
    except pa.ArrowInvalid as error:
        if "duration" in str(error):
            raise DataError(f"column `{name}` has durations finer than a microsecond; round them") from None
        raise DataError(f"column `{name}` nests decimals of more than {_WIDEST_DECIMAL} digits") from None


def _nestable(type: pa.DataType) -> pa.DataType:
    def field(inner: pa.Field) -> pa.Field:
        return inner.with_type(_nestable(inner.type))

    if pa.types.is_decimal(type):
        if 0 <= type.scale <= type.precision <= _WIDEST_DECIMAL:
            return pa.decimal128(type.precision, type.scale)
        return pa.decimal128(_WIDEST_DECIMAL, min(max(type.scale, 0), _WIDEST_DECIMAL))
    if pa.types.is_duration(type):  # DuckDB would drop nanoseconds unasked
        return pa.duration("us")
    if pa.types.is_float16(type):
        return pa.float32()
    if pa.types.is_dictionary(type):
        return type if (values := _nestable(type.value_type)) == type.value_type else values
    if pa.types.is_struct(type):
        return pa.struct(map(field, type))
    if pa.types.is_map(type):
        return pa.map_(field(type.key_field), field(type.item_field), type.keys_sorted)
    if hasattr(type, "value_field") and field(type.value_field) != type.value_field:  # any kind of list
        return pa.large_list(field(type.value_field))
    return type
