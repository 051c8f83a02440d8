"""The file formats, one record each. To add one, write its record here and its reader in `tieout.files`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True, kw_only=True)
class Format:
    """No field has a default, so a new format has to state each one."""

    name: str  # the value of `format`
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...]  # first bytes that identify a file whose suffix does not
    required_key: str | None  # a key that the format needs, and that selects it
    keys: frozenset[str]  # the keys of `FileOptions` that apply
    typed: bool  # the file declares its types, so text is not searched for local number and date formats
    blank_is_null: bool  # the format cannot tell NULL from ''
    in_place: bool  # queries read the file itself, not a copy in DuckDB
    # `module:function`, imported on first use. It takes a list of `InputFile` and returns a list of `FileTable`.
    reader: str


_COMMON = frozenset({"format", "null_values", "decimal", "thousands", "date_format", "storage", "member"})
_TEXT = _COMMON | {"encoding", "skip", "skip_footer"}
_DELIMITED = _TEXT | {"header", "record", "empty_rows", "delimiter", "quote", "escape"}
_TABLE = _COMMON - {"member"} | {"version"}
# A text may start with ORC too. In the format, the size of a compressed block or of an index entry follows.
_ORC = tuple(b"ORC%c\0" % size for size in range(256))
_ORC += tuple(b"ORC\n%c%c" % (size, tag) for size in range(32) for tag in (10, 18))

_RECORDS = (
    Format(
        name="csv",
        suffixes=(),  # it is the format of any file that no other claims
        signatures=(),
        required_key=None,
        keys=_DELIMITED,
        typed=False,
        blank_is_null=True,
        in_place=False,
        reader="tieout.files.delimited:read_csv",
    ),
    Format(
        name="tsv",
        suffixes=(".tsv", ".tab"),
        signatures=(),
        required_key=None,
        keys=_DELIMITED,
        typed=False,
        blank_is_null=True,
        in_place=False,
        reader="tieout.files.delimited:read_tsv",
    ),
    Format(
        name="parquet",
        suffixes=(".parquet", ".pq"),
        signatures=(b"PAR1\x15",),
        required_key=None,
        keys=_COMMON,
        typed=True,
        blank_is_null=False,
        in_place=True,
        reader="tieout.files.parquet:read_parquet",
    ),
    Format(
        name="jsonl",
        suffixes=(".jsonl", ".ndjson", ".json"),
        signatures=(),
        required_key=None,
        keys=_TEXT,
        typed=False,
        blank_is_null=False,
        in_place=False,
        reader="tieout.files.json_lines:read_json_lines",
    ),
    Format(
        name="excel",
        suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        signatures=(),
        required_key=None,
        keys=_COMMON | {"skip", "skip_footer", "header", "empty_rows", "sheet"},
        typed=False,
        blank_is_null=True,
        in_place=False,
        reader="tieout.files.excel:read_excel",
    ),
    Format(
        name="fixed",
        suffixes=(),
        signatures=(),
        required_key="layout",
        keys=_TEXT | {"layout", "record", "unit", "record_length", "pad"},
        typed=False,
        blank_is_null=True,
        in_place=False,
        reader="tieout.files.fixed_width:read_fixed_width",
    ),
    Format(
        name="json",
        suffixes=(),
        signatures=(),
        required_key=None,
        keys=_TEXT,
        typed=False,
        blank_is_null=False,
        in_place=False,
        reader="tieout.files.json_lines:read_json_lines",
    ),
    Format(
        name="orc",
        suffixes=(".orc",),
        signatures=_ORC,
        required_key=None,
        keys=_COMMON,
        typed=True,
        blank_is_null=False,
        in_place=False,
        reader="tieout.files.columnar:read_orc",
    ),
    Format(
        name="avro",
        suffixes=(".avro",),
        signatures=(b"Obj\x01",),
        required_key=None,
        keys=_COMMON,
        typed=True,
        blank_is_null=False,
        in_place=False,
        reader="tieout.files.avro:read_avro",
    ),
    Format(
        name="arrow",
        suffixes=(".arrow", ".arrows", ".feather", ".ipc"),
        signatures=(b"ARROW1\0\0", b"FEA1\0", b"\xff\xff\xff\xff"),
        required_key=None,
        keys=_COMMON,
        typed=True,
        blank_is_null=False,
        in_place=False,
        reader="tieout.files.columnar:read_arrow",
    ),
    Format(
        name="delta",
        suffixes=(),
        signatures=(),
        required_key=None,
        keys=_TABLE,
        typed=True,
        blank_is_null=False,
        in_place=True,
        reader="tieout.files.lakes:read_lake_table",
    ),
    Format(
        name="iceberg",
        suffixes=(),
        signatures=(),
        required_key=None,
        keys=_TABLE | {"catalog"},
        typed=True,
        blank_is_null=False,
        in_place=True,
        reader="tieout.files.lakes:read_lake_table",
    ),
)
FORMATS = {format.name: format for format in _RECORDS}
DEFAULT_FORMAT = FORMATS["csv"]


def stated_format(options: Mapping[str, object]) -> Format | None:
    """The format that a dataset's keys select, by its name or by its required key."""
    if options.get("format"):
        return FORMATS.get(str(options["format"]))
    return next((format for format in _RECORDS if format.required_key and options.get(format.required_key)), None)


def format_by_suffix(file: str) -> Format | None:
    suffix = PurePath(re.sub(r"\.(?:gz|gzip|zst|zstd|bz2|xz)$", "", file.lower())).suffix
    return next((format for format in _RECORDS if suffix in format.suffixes), None)


def takes_key(file: str, key: str, options: Mapping[str, object]) -> bool:
    """Whether a file key applies to this file, going by `options` or else by the file's name."""
    format = stated_format(options) or format_by_suffix(file)
    if not format and (file == "-" or file.lower().endswith(".zip") or os.path.isdir(file)):  # noqa: PTH112
        return True  # the name does not tell
    if key == "member":
        return ".zip" in file.lower()
    format = format or DEFAULT_FORMAT
    return key in format.keys or any(key == other.required_key for other in _RECORDS)
