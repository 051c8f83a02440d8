"""Spark's column types."""

from pyspark.sql import types

from tieout.core.types import Kind, Type
from tieout.engines.spark.dialect import DAYS_AND_TIME, YEARS_AND_MONTHS

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 20}  # as Spark counts when it widens them
_KINDS = {
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp_ntz": Kind.TIMESTAMP,
    "timestamp": Kind.INSTANT,
    "binary": Kind.BINARY,
    "void": Kind.TEXT,
}


def type_of(field: types.StructField) -> Type:
    stored, native = field.dataType, field.dataType.simpleString().lower()
    if digits := _INTEGER_DIGITS.get(native):
        return Type(Kind.INTEGER, native, digits, 0)
    match stored:
        case types.DecimalType():
            return Type(Kind.DECIMAL, native, stored.precision, stored.scale)
        case types.FloatType() | types.DoubleType():
            return Type(Kind.FLOAT, native, 32 if native == "float" else 64)
        case types.StringType() | types.CharType() | types.VarcharType():
            # Only the metadata tells that a table's column is a padded CHAR(n).
            declared = field.metadata.get("__CHAR_VARCHAR_TYPE_STRING", "")
            return Type(Kind.TEXT, declared if declared.startswith("char") else native)
        case types.YearMonthIntervalType():
            return Type(Kind.INTERVAL, YEARS_AND_MONTHS)
        case types.DayTimeIntervalType():
            return Type(Kind.INTERVAL, DAYS_AND_TIME)
        case types.TimeType():
            return Type(Kind.TIME, native)
        case types.ArrayType():
            return Type(Kind.ARRAY, native, as_text=True)
        case types.StructType() | types.MapType() | types.VariantType():
            return Type(Kind.JSON, native, as_text=True)
    kind = _KINDS.get(native, Kind.OTHER)
    return Type(kind, native, as_text=kind is Kind.OTHER)
