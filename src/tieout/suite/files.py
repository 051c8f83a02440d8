"""The keys that say how a file is read."""

import codecs
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from tieout.core.errors import did_you_mean
from tieout.core.types import MAX_COLUMNS
from tieout.suite.catalog import Catalog
from tieout.suite.date_formats import check_format
from tieout.suite.document import Scalar
from tieout.suite.fields import Count, Secret, Several, Spec, Text, invalid, parsed, scalar
from tieout.suite.formats import FORMATS, stated_format

MAX_LINE_BYTES = 8 * 2**20

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[tuple(FORMATS)]

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", "none": ""}
_CHARACTER_NAMES |= dict.fromkeys(("ctrl-a", "\\x01", "\\001", "\\u0001"), "\x01")


def _delimiter(typed: str) -> str:
    text = _CHARACTER_NAMES.get(typed.lower(), str(typed))
    if not 1 <= len(text.encode()) <= 4 or re.search('[\r\n"\0]', text):
        raise ValueError("must be one to four characters other than a quote or a line end, or `tab`")
    return text


def _character(typed: str) -> str:
    text = _CHARACTER_NAMES.get(typed.lower(), str(typed))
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
    """Parse `7-26`, which counts from 1 and includes both ends, into range(6, 26)."""
    found = re.fullmatch(r" *([0-9]{1,9})(?: *- *([0-9]{1,9}))? *", text)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= MAX_LINE_BYTES:
        raise ValueError(f"`{text}` is not a first and last position such as 7-26, counted from 1")
    return range(int(found[1]) - 1, int(found[2] or found[1]))


Delimiter = Annotated[str, parsed(_delimiter)]
Character = Annotated[str, parsed(_character)]
Encoding = Annotated[str, parsed(_encoding)]
Header = Annotated[bool | tuple[str, ...], PlainValidator(_header, json_schema_input_type=bool | list[str])]
DateFormats = Annotated[
    str | dict[Scalar, str], PlainValidator(_date_formats, json_schema_input_type=str | dict[str, str])
]


class FixedField(Spec):
    """A column of a fixed-width file."""

    shorthand = "at"

    at: Annotated[range, parsed(_positions)] = Field(
        description="The field's first and last position, counted from 1, such as 7-26."
    )
    scale: Annotated[int, Field(ge=0, le=38)] | None = Field(
        None, description="The number of implied decimal places: with 2, 001234 is 12.34."
    )
    overpunch: bool = Field(False, description="true if the last digit also holds the sign, as in COBOL's 012C.")

    packed: bool = Field(False, description="true for a packed decimal, COBOL's COMP-3: two digits in each byte.")

    @property
    def is_number(self) -> bool:
        return self.scale is not None or self.overpunch or self.packed

    @model_validator(mode="after")
    def _check_sign(self) -> Self:
        if self.packed and self.overpunch:
            raise invalid("a field is `packed` or has an `overpunch`, not both", "overpunch")
        return self


class RecordType(Spec):
    """Which records to read from a feed that has several types, such as a header, details and a trailer."""

    at: Annotated[range, parsed(_positions)] | None = Field(
        None, description="In a fixed-width file, the first and last position of the type, such as 1-2."
    )
    field: Annotated[int, Field(ge=1, le=MAX_COLUMNS)] | None = Field(
        None, description="In a delimited file, the number of the field that holds the type, counted from 1."
    )
    types: Several[Text] = Field(
        alias="is", min_length=1, description="The type to read, such as D, or a list of them."
    )

    def __str__(self) -> str:
        place = f"at: {self.at.start + 1}-{self.at.stop}" if self.at else f"field: {self.field}"
        return f"{place}, is: {' or '.join(self.types)}"


class Storage(Spec):
    """How to reach object storage. Keys that are left out are found as the cloud's own tools find them."""

    endpoint: str | None = Field(None, description="The server's URL, if it is not the cloud's own, as with MinIO.")
    region: str | None = Field(None, description="The S3 bucket's region, such as eu-west-1.")
    access_key: Secret | None = Field(None, description="The S3 access key ID.")
    secret_key: Secret | None = Field(None, description="The S3 secret access key, or the Azure account's key.")
    token: Secret | None = Field(None, description="An S3 session token or an Azure SAS token.")
    anonymous: bool = Field(False, description="true to read a public S3 or Google Cloud bucket without a login.")


class FileOptions(Spec):
    """Each key is also a flag of `diff`, `profile` and `suggest`; its description is the flag's help."""

    format: FormatName | None = Field(
        None, description=f"The file's format: {', '.join(FORMATS)} (default: from the file's name)."
    )
    member: Text | None = Field(
        None, description="The file to read in a zip file, or a glob of several (default: its only file)."
    )
    encoding: Encoding = Field("utf-8", description="The text encoding: any Python codec, such as cp1252 or cp950.")
    delimiter: Delimiter | None = Field(None, description="The text between fields, or `tab` (default: detected).")
    quote: Character = Field('"', description="The character around a quoted field, or `none`.")
    escape: Character | None = Field(
        None, description="The character before a quote inside a field (default: a second quote)."
    )
    skip: Count | None = Field(None, description="How many lines to skip at the top (default: a detected title).")
    skip_footer: Count = Field(0, description="How many lines to skip at the end, not counting blank ones.")
    header: Header = Field(True, description="false if the file has no header, or the names to use, as in [id, name].")
    empty_rows: Literal["keep", "skip"] | None = Field(
        None, description="Whether to keep or skip rows whose fields are all empty (default: skip those at the end)."
    )
    null_values: Several[str] = Field(default_factory=list, description="Values that mean NULL, such as NA or -999.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal separator (default: detected).")
    thousands: Character | None = Field(None, description="The thousands separator, or `none` (default: detected).")
    date_format: DateFormats | None = Field(
        None, description="The format of dates, such as %d/%m/%Y, or {column: format, ...} (default: detected)."
    )
    sheet: Text | None = Field(
        None, description="The sheet's name, or its number from 1 (default: the first visible one with data)."
    )
    layout: dict[str, FixedField] | None = Field(
        None,
        min_length=1,
        max_length=MAX_COLUMNS,
        description="The columns of a fixed-width file and their positions, such as {id: 1-6, name: 7-26}.",
    )
    record: RecordType | None = Field(
        None, description="The type of record to read from a feed: {at: 1-1, is: D}, or {field: 1, is: D} if delimited."
    )
    unit: Literal["bytes", "chars"] = Field("bytes", description="Whether a layout's positions count bytes or chars.")
    record_length: Annotated[int, Field(ge=1, le=MAX_LINE_BYTES)] | None = Field(
        None, description="The length of fixed-width records that have no line ends (default: where the layout ends)."
    )
    pad: bool = Field(False, description="true if fixed-width lines may end early, because their spaces were trimmed.")
    version: Annotated[int, Field(ge=0)] | None = Field(
        None, description="The version of a Delta table, or the snapshot ID of an Iceberg table (default: the latest)."
    )
    catalog: Catalog | None = Field(
        None, description="The catalog of a table that is named as iceberg://namespace.table: {uri: ..., token: ...}."
    )
    storage: Storage | None = Field(
        None, description="How to reach object storage: {endpoint: ..., region: ..., access_key: ..., secret_key: ...}."
    )

    @model_validator(mode="after")
    def _check_file_keys(self) -> Self:
        stated = stated_format(dict(self))
        for format in FORMATS.values():
            if stated and (key := format.required_key):
                if format is stated and not getattr(self, key):
                    raise invalid(f"`format: {format.name}` needs a `{key}`", "format")
                if getattr(self, key) and key not in stated.keys:
                    raise invalid(f"`{key}` is for `format: {format.name}`, not {stated.name}", key)
        if self.decimal and self.decimal == self.thousands:
            raise invalid("`decimal` and `thousands` must differ", "thousands")
        if self.delimiter and self.quote and self.quote in self.delimiter:
            raise invalid("`quote` and `delimiter` must differ", "quote")
        if self.delimiter and self.escape and self.escape in self.delimiter:
            raise invalid("`escape` and `delimiter` must differ", "escape")
        if self.layout and (self.record_length or MAX_LINE_BYTES) < max(f.at.stop for f in self.layout.values()):
            raise invalid("`record_length` is shorter than the layout", "record_length")
        if self.pad and self.record_length:
            raise invalid("`pad` is for trimmed lines, and with `record_length` there are none; remove one", "pad")
        if self.unit == "chars" and any(field.packed for field in (self.layout or {}).values()):
            raise invalid("a `packed` field is bytes, so it does not go with `unit: chars`", "unit")
        if self.record:
            self._check_record(self.record)
        return self

    def _check_record(self, record: RecordType) -> None:
        if self.layout and (record.field or not record.at):
            raise invalid("in a fixed-width file, `record` is like {at: 1-1, is: D}", "record")
        if not self.layout and (record.at or not record.field):
            raise invalid("in a delimited file, `record` is like {field: 1, is: D}; `at` needs a `layout`", "record")
        if record.at and record.at.stop > (self.record_length or MAX_LINE_BYTES):
            raise invalid("`record` is past the end of `record_length`", "record")
        for type in record.types:
            if record.at and len(type.strip()) > len(record.at):
                raise invalid(f"`{type}` is longer than the positions that `at` gives it", "record")
