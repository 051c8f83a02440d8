"""Fixed-width files: each field without its padding, and with its implied decimal point."""

from tieout.core.types import TEXT, Column
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.input_file import FileTable, InputFile
from tieout.files.lines import store_lines
from tieout.files.numbers import Separators, rewritten
from tieout.files.record_parser import RecordParser
from tieout.suite.files import FileOptions, FixedField


def read_fixed_width(files: list[InputFile]) -> list[FileTable]:
    return list(map(_read, files))


def _read(file: InputFile) -> FileTable:
    layout = file.spec.layout or {}
    parser = RecordParser(file, layout)
    stored = _store_lines(file, parser) if parser.has_line_ends() else _store_records(file, layout)
    numbers = frozenset(name for name, field in layout.items() if field.is_number)
    return FileTable(
        file.name, stored, {Column(str(name), TEXT): f"c{n}" for n, name in enumerate(layout)}, canonical=numbers
    )


def _store_lines(file: InputFile, parser: RecordParser) -> str:
    fields = parser.layout.values()
    raw = store_lines(file, parser.rows(), len(fields) + 1)
    trimmed = ", ".join(f"{_trimmed(f'c{n}')} AS c{n}" for n in range(len(fields)))
    values = ", ".join(f"{_value(f'c{n}', field, file.spec)} AS c{n}" for n, field in enumerate(fields))
    stored = file.engine.store(f"SELECT {values} FROM (SELECT {trimmed} FROM {raw})")
    file.engine.execute(f"DROP TABLE {raw}")
    return stored


def _store_records(file: InputFile, layout: dict[str, FixedField]) -> str:
    from tieout.files.fixed_records import FixedRecords

    records = FixedRecords(file, layout)
    if not file.spec.record_length:
        file.note(f"has no line ends, and was cut into records of {records.length:,} {file.spec.unit}")
    values = [_value(f"NULLIF(c{n}, '')", field, file.spec) for n, field in enumerate(layout.values())]
    columns = [Column(name, TEXT) for name in records.schema.names]
    return file.engine.load(records.schema, records.batches(), columns, values).sql


def _trimmed(raw: str) -> str:
    """Padding is spaces of any width, or NULs. Trimming a set of characters is slow, so it is done only if needed."""
    return f"NULLIF(trim(CASE WHEN contains({raw}, chr(0)) THEN trim({raw}, ' ' || chr(0)) ELSE {raw} END), '')"


def _value(text: str, field: FixedField, options: FileOptions) -> str:
    if field.packed or not field.is_number:
        return text
    scale = field.scale or 0
    digits = f"regexp_replace({text}, '[-+ ]', '', 'g')"
    cases = {
        "[0-9]+": _scaled(text, "FALSE", scale),
        "[+-] *[0-9]+|[0-9]+[+-]": _scaled(digits, f"contains({text}, '-')", scale),
    }
    if options.decimal or options.thousands:  # a value with its own point is read as the keys say
        separators = Separators(options.decimal or ("," if options.thousands == "." else "."), options.thousands or "")
        cases[f".*[{separators.decimal}].*"] = rewritten(text, separators, [])
    if field.overpunch:
        plain = f"translate({text}, '{{ABCDEFGHI}}JKLMNOPQR', '{'0123456789' * 2}')"
        cases["[0-9]*[{}A-R]"] = _scaled(plain, DUCKDB.matches(text, ".*[}J-R]"), scale)
    whens = [f"WHEN {text} = {DUCKDB.text(null)} THEN NULL" for null in options.null_values]
    whens += [f"WHEN {DUCKDB.matches(text, pattern)} THEN {number}" for pattern, number in cases.items()]
    return f"CASE {' '.join(whens)} ELSE {text} END"


def _scaled(digits: str, negative: str, scale: int) -> str:
    """Done in text, as a field may have more digits than any decimal."""
    padded = f"('{'0' * (scale + 1)}' || {digits})"
    whole = f"regexp_extract(left({padded}, strlen({padded}) - {scale}), '[1-9].*|0$')"
    fraction = f" || '.' || right({padded}, {scale})" if scale else ""
    return f"CASE WHEN {negative} AND regexp_matches({digits}, '[1-9]') THEN '-' ELSE '' END || {whole}{fraction}"
