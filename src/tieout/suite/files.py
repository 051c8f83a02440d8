"""The keys that say how a file is read."""

import codecs
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from tieout.core.errors import did_you_mean
from tieout.core.types import MAX_COLUMNS
from tieout.suite.date_formats import check_format
from tieout.suite.document import Scalar
from tieout.suite.fields import Count, Secret, Several, Spec, Text, invalid, parsed, scalar

MAX_LINE_BYTES = 8 * 2**20

Format = Literal["csv", "tsv", "parquet", "jsonl", "excel", "fixed"]
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", "none": ""}


def _delimiter(typed: str) -> str:
    text = _NAMED.get(typed.lower(), str(typed))
    if not 1 <= len(text.encode()) <= 4 or re.search('[\r\n"\0]', text):
        raise ValueError("must be one to four characters other than a quote or a line end, or `tab`")
    return text


def _mark(typed: str) -> str:
    text = _NAMED.get(typed.lower(), str(typed))
    if len(text.encode()) > 1 or text.isalnum() or text in ("\r", "\n", "\0"):
        raise ValueError("must be one punctuation mark, or `none`")
    return text


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        known = ("utf-8", "utf-16", "cp1252", "latin-1", "cp950", "gb18030", "shift_jis", "cp037")
        hint = did_you_mean(name, known) or "; give a Python codec such as cp1252, cp950 or cp037 (EBCDIC)"
        raise ValueError(f"`{name}` is not an encoding{hint}") from None
    return codecs.lookup(name).name


def _distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"names `{name}` twice")
        seen.add(name)


def _header(value: Any) -> bool | tuple[str, ...]:
    if isinstance(value, list | tuple) and value:
        names = tuple(str(scalar(name)) for name in value)
        _distinct(names)
        return names
    word = scalar(value).lower() if value != [] else ""
    if word not in ("true", "false", "yes", "no"):
        raise ValueError("must be true, false or a list of column names; `skip` passes over lines above it")
    return word in ("true", "yes")


def _date_formats(value: Any) -> str | dict[Scalar, str]:
    if isinstance(value, dict):
        return {scalar(column): check_format(scalar(format)) for column, format in value.items()}
    return check_format(scalar(value))


def _positions(text: str) -> range:
    """Counted from 0, as Python does."""
    found = re.fullmatch(r" *([0-9]{1,9})(?: *- *([0-9]{1,9}))? *", text)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= MAX_LINE_BYTES:
        raise ValueError(f"`{text}` is not a first and last position such as 7-26, counted from 1")
    return range(int(found[1]) - 1, int(found[2] or found[1]))


Delimiter = Annotated[str, parsed(_delimiter)]
Mark = Annotated[str, parsed(_mark)]
Encoding = Annotated[str, parsed(_encoding)]
Header = Annotated[bool | tuple[str, ...], PlainValidator(_header, json_schema_input_type=bool | list[str])]
DateFormats = Annotated[
    str | dict[Scalar, str], PlainValidator(_date_formats, json_schema_input_type=str | dict[str, str])
]


class FixedField(Spec):
    shorthand = "at"

    at: Annotated[range, parsed(_positions)]
    scale: Annotated[int, Field(ge=0, le=38)] | None = None
    overpunch: bool = False  # the last digit carries the sign, as COBOL writes it

    @property
    def is_number(self) -> bool:
        return self.scale is not None or self.overpunch


class Storage(Spec):
    """How object storage is reached. What is left out is found as the cloud's own tools find it."""

    endpoint: str | None = None
    region: str | None = None
    access_key: Secret | None = None
    secret_key: Secret | None = None
    token: Secret | None = None
    anonymous: bool = False


class FileOptions(Spec):
    """Each key is also a flag of `diff`, `profile` and `suggest`; its description is the flag's help."""

    format: Format | None = Field(None, description="csv, tsv, parquet, jsonl, excel or fixed (default: by name).")
    encoding: Encoding = Field("utf-8", description="A Python codec, such as cp1252 or cp950 (default UTF-8).")
    delimiter: Delimiter | None = Field(None, description="What parts the fields, or `tab` (default: found).")
    quote: Mark = Field('"', description='What encloses a field (default "), or `none`.')
    escape: Mark | None = Field(None, description="What precedes a quote inside a field (default: a second quote).")
    skip: Count | None = Field(None, description="Lines above the header to pass over (default: a title).")
    skip_footer: Count = Field(0, description="Lines at the end to leave out.")
    header: Header = Field(True, description="false if no line names the columns, or their names: [id, name].")
    empty_rows: Literal["keep", "skip"] | None = Field(
        None, description="keep or skip rows whose fields are all empty (default: skip those below the data)."
    )
    null_values: Several[str] = Field(default_factory=list, description="Text that means NULL; repeatable.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark (default: from the values).")
    thousands: Mark | None = Field(None, description="The thousands separator, or `none` (default: from the values).")
    date_format: DateFormats | None = Field(
        None, description="Such as %d/%m/%Y, or {column: format, ...} (default: from the values)."
    )
    sheet: Text | None = Field(None, description="The Excel sheet, by name or by number from 1.")
    layout: dict[str, FixedField] | None = Field(
        None, min_length=1, max_length=MAX_COLUMNS, description="Fixed-width columns: {id: 1-6, name: 7-26}."
    )
    unit: Literal["bytes", "chars"] = Field("bytes", description="What a layout counts: bytes (default) or chars.")
    record_length: Annotated[int, Field(ge=1, le=MAX_LINE_BYTES)] | None = Field(
        None, description="Of fixed-width records with no line ends (default: the layout's last position)."
    )
    pad: bool = Field(False, description="true if fixed-width lines have lost their blank last fields.")
    storage: Storage | None = Field(
        None, description="For s3:// and the like: {endpoint: ..., region: ..., access_key: ..., secret_key: ...}."
    )

    @model_validator(mode="after")
    def _check_file_keys(self) -> Self:
        if self.format == "fixed" and not self.layout:
            raise invalid("a fixed-width file needs a `layout`, such as {id: 1-6, name: 7-26}", "format")
        if self.layout and self.format not in (None, "fixed"):
            raise invalid(f"`layout` is for fixed-width files, not {self.format}", "layout")
        if self.decimal and self.decimal == self.thousands:
            raise invalid("`decimal` and `thousands` must differ", "thousands")
        if self.delimiter and self.quote and self.quote in self.delimiter:
            raise invalid("`quote` and `delimiter` must differ", "quote")
        if self.delimiter and self.escape and self.escape in self.delimiter:
            raise invalid("`escape` and `delimiter` must differ", "escape")
        if self.layout and (self.record_length or MAX_LINE_BYTES) < max(f.at.stop for f in self.layout.values()):
            raise invalid("`record_length` is shorter than the layout", "record_length")
        return self
