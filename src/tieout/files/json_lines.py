"""JSON Lines, or a JSON array of objects. Each key is a column, whose type is inferred from all of its values."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count

from tieout.core.errors import DataError, QueryError
from tieout.core.privacy import reveal
from tieout.core.types import MAX_COLUMNS, TEXT, Column, Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.types import type_named
from tieout.files.common_type import MIXED, NO_TYPE, fits_double, plain_number
from tieout.files.header import unused_name
from tieout.files.input_file import FileTable, InputFile, path_literal, temporary_file
from tieout.files.lines import SEPARATOR, refuse_separator, split_lines, store_lines, without_ends
from tieout.files.text import decoded
from tieout.suite.files import MAX_LINE_BYTES

_NUMBERS = {"UBIGINT", "BIGINT", "HUGEINT", "DOUBLE"}
# DuckDB parses a number with a fraction as a double. A long one crosses the parser as a string with this mark.
_MARK = "\ufdd3"
_UP_TO_NUMBER = r'((?:"(?:[^"\\]|\\.)*"|[^"0-9-]|-[^0-9])*)(-?[0-9][0-9.eE+-]*)'
_MARKED = rf"""regexp_replace(c1 || ' 0', '{_UP_TO_NUMBER}', '\1"{_MARK}\2"', 'g')[:-6]"""


def read_json_lines(files: list[InputFile]) -> list[FileTable]:
    return list(map(_read, files))


def _read(file: InputFile) -> FileTable:
    engine = file.engine
    texts = decoded(file)
    start = next(texts, "")
    # With `skip`, the first line is a title, which may start with a bracket.
    is_array = start.lstrip().startswith("[") and not (file.spec.skip or file.spec.skip_footer)
    texts = chain([start], texts)
    lines = _store_items(file, texts) if is_array else store_lines(file, _numbered(file, texts), 2)
    objects = rf"(FROM {lines} WHERE regexp_matches(c1, '[^ \t]'))"
    key_lists = _key_lists(file, objects, partial(_item_error, file) if is_array else file.error)
    keys = _keys(file, key_lists)
    paths = "[" + ", ".join(DUCKDB.text("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys) + "]"
    exact = f"CASE WHEN regexp_matches(c1, '[0-9.]{{16}}|[0-9][eE][+-]?[0-9]{{3}}') THEN {_MARKED} ELSE c1 END"
    cells = ", ".join(f"{_unmarked(f'v[{n}]', f't[{n}]')} AS v{n}, t[{n}] AS t{n}" for n in range(1, len(keys) + 1))
    parsed = f"SELECT json_extract_string({exact}, {paths}) AS v, json_type(c1, {paths}) AS t FROM {objects}"
    stored = engine.store(f"SELECT {cells} FROM ({parsed})")
    engine.execute(f"DROP TABLE {lines}; DROP TABLE {key_lists}")
    values: dict[Column, str] = {}
    numbers: dict[str, str] = {}
    not_text: dict[str, str] = {}
    for number, key in enumerate(keys, 1):
        type, value, is_number = _column(file, stored, number)
        column = Column(key or unused_name(f"column{number}", keys), type)
        values[column] = value
        numbers |= {column.name: is_number} if is_number else {}
        not_text[column.name] = f"t{number} <> 'VARCHAR'"
    return FileTable(file.name, stored, values, numbers=numbers, not_text=not_text)


def _store_items(file: InputFile, texts: Iterable[str]) -> str:
    """A table like that of lines: each item's number, and its text."""
    path, last = temporary_file(file.engine), ""
    with file.writing(path) as out:
        for text in texts:
            out.write(text.encode(errors="backslashreplace"))
            last = text.rstrip()[-1:] or last
    if last != "]":  # DuckDB takes an array that stops after a comma for a whole one
        raise DataError(f"{file.name} does not end with the ] of its JSON array, so it may have been cut off")
    items = f"read_json_objects({path_literal(path)}, format = 'array', maximum_object_size = {MAX_LINE_BYTES})"
    try:
        return file.engine.store(f"SELECT row_number() OVER () AS c0, json::VARCHAR AS c1 FROM {items}")
    except QueryError as error:
        if "maximum_object_size" in error.message:
            raise DataError(f"{file.name} has an item longer than the limit of {MAX_LINE_BYTES // 2**20} MB") from None
        near = re.search(r"record/value (\d+)", reveal(error.message))
        place = f", near item {max(int(near[1]) - 1, 1):,}" if near else ""
        raise DataError(f"{file.name} is not one valid JSON array{place}") from None
    finally:
        file.discard(path)


def _item_error(file: InputFile, message: str, number: int) -> DataError:
    fault = "has the same key twice" if "twice" in message else "is not an object"
    return DataError(f"item {number:,} of the array in {file.name} {fault}")


def _numbered(file: InputFile, texts: Iterator[str]) -> Iterator[str]:
    for batch in without_ends(file, split_lines(file, texts)):
        refuse_separator(file, batch)
        yield "".join(map(f"{{}}{SEPARATOR}{{}}\n".format, count(batch.first), batch.lines))


def _key_lists(file: InputFile, objects: str, error: Callable[[str, int], DataError]) -> str:
    """A table of each list of keys that a line has, with the first such line."""
    is_object = r"regexp_matches(c1, '^[ \t]*[{]')"
    each = f"SELECT {is_object} AS is_object, TRY(json_keys(c1)) AS keys, c0::BIGINT AS line FROM {objects}"
    key_lists = file.engine.store(f"SELECT is_object, keys, min(line) AS line FROM ({each}) GROUP BY ALL")
    faulty = "NOT is_object OR keys IS NULL OR len(keys) <> list_unique(keys)"
    first = f"SELECT is_object, keys IS NULL, line FROM {key_lists} WHERE {faulty} ORDER BY line LIMIT 1"
    for braced, invalid, line in file.engine.execute(first):
        if not braced:
            raise error("this line is not an object; JSON Lines has one on each line", line)
        if invalid:
            raise error("this line is not valid JSON; JSON Lines has one whole object on each line", line)
        raise error("this object has the same key twice", line)
    return key_lists


def _keys(file: InputFile, key_lists: str) -> list[str]:
    """In the order in which they first occur."""
    each = f"SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place, line FROM {key_lists}"
    rows = file.engine.execute(
        f"SELECT key FROM ({each}) GROUP BY 1 ORDER BY min((line, place)) LIMIT {MAX_COLUMNS + 1}"
    )
    if len(rows) > MAX_COLUMNS:
        raise DataError(f"{file.name} has more keys than the limit of {MAX_COLUMNS:,} columns")
    if not rows:
        raise DataError(f"{file.name} is empty")
    return [key for (key,) in rows]


def _unmarked(value: str, held: str) -> str:
    plain = rf"""regexp_replace({value}, '^{_MARK}|"{_MARK}([^"]*)"', '\1', 'g')"""
    return f"CASE WHEN contains({value}, '{_MARK}') AND {held} <> 'VARCHAR' THEN {plain} ELSE {value} END"


def _column(file: InputFile, stored: str, number: int) -> tuple[Type, str, str | None]:
    """Its type, SQL for its values and, if numbers stand among other values, SQL that tells them apart."""
    value, held = f"v{number}", f"t{number}"
    if file.spec.null_values:
        nulls = ", ".join(map(DUCKDB.text, file.spec.null_values))
        value = f"CASE WHEN {held} <> 'VARCHAR' OR {value} NOT IN ({nulls}) THEN {value} END"
    kinds = {kind for (kind,) in file.engine.execute(f"SELECT DISTINCT {held} FROM {stored} WHERE {value} IS NOT NULL")}
    if not kinds:
        return NO_TYPE, "NULL", None
    if kinds == {"BOOLEAN"}:
        type = type_named("boolean")
    elif kinds <= _NUMBERS:
        # The parser prints 0.0000001 as 1e-7. The type must not depend on how a number is written.
        value = f"CASE WHEN regexp_matches({value}, '[eE]') THEN {plain_number(f'v{number}')} ELSE {value} END"
        type = _number_type(file, f"(SELECT {value} AS v FROM {stored})")
    elif kinds & _NUMBERS:
        is_number = f"{held} IN ({', '.join(map(DUCKDB.text, sorted(_NUMBERS)))})"
        return MIXED, f"CASE WHEN {is_number} THEN {plain_number(f'v{number}')} ELSE {value} END", is_number
    elif kinds <= {"OBJECT", "ARRAY"}:
        type = Type(Kind.JSON, "json", as_text=True)
    else:
        type = TEXT if kinds == {"VARCHAR"} else MIXED
    return type, value if type.is_text else f"CAST({value} AS {type.native})", None


def _number_type(file: InputFile, values: str) -> Type:
    """The simplest type that loses no digit."""
    [(digits, places, plain)] = file.engine.execute(
        "SELECT max(len(ltrim(split_part(v, '.', 1), '-'))), max(len(split_part(v, '.', 2))),"
        f" bool_and({DUCKDB.matches('v', '[-0-9.]+')}) FROM {values}"
    )
    if plain and digits + places <= 38:
        return type_named("bigint" if not places and digits <= 18 else f"decimal({digits + places}, {places})")
    [(doubles,)] = file.engine.execute(f"SELECT bool_and({fits_double('v', TEXT)}) FROM {values}")
    return type_named("double") if doubles else Type(Kind.DECIMAL, as_text=True)
