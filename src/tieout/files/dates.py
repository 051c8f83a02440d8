"""Dates and times in any order and wording, rewritten as ISO 8601."""

import re
from collections.abc import Sequence
from functools import partial

from tieout.core.errors import DataError
from tieout.core.types import MOMENTS, Column, find_column
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.loaded import ValueFormat
from tieout.local.engine import LocalEngine
from tieout.sql.casts import TIMESTAMP
from tieout.suite.date_formats import DIRECTIVE, ROC, SERIAL
from tieout.suite.files import FileOptions

PLAIN = f" *(?:{TIMESTAMP}) *"

_MONTHS = "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?"
_MONTHS += " nov(?:ember)? dec(?:ember)?"
_SERIAL = r" *[0-9]{2,7}(?:\.[0-9]+)? *"
_GAP = r"[ \x{a0}\x{202f}]"
_PARTS = {
    "%Y": ("year", "[0-9]{4}"),
    "%y": ("short_year", "[0-9]{2}"),
    "%m": ("month", "[0-9]{1,2}"),
    **dict.fromkeys(("%b", "%B"), ("month_name", rf"(?i:{'|'.join(_MONTHS.split())})\.?")),
    "%d": ("day", "[0-9]{1,2}"),
    **dict.fromkeys(("%H", "%I"), ("hour", "[0-9]{1,2}")),
    "%j": ("day_of_year", "[0-9]{1,3}"),
    "%M": ("minute", "[0-9]{2}"),
    "%S": ("second", "[0-9]{2}"),
    "%f": ("fraction", "[0-9]{1,9}"),
    "%p": ("half", r"[AaPp]\.?[Mm]\.?"),
    "%z": ("zone", "Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2}(?::[0-9]{2})?)?"),
    **dict.fromkeys(("%a", "%A"), ("weekday", "(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*")),
}
_GROUPS = {directive[1]: f"(?P<{name}>{pattern})" for directive, (name, pattern) in _PARTS.items()}
_CLOCK = "{H}{mark}{M}(?:{mark}{S}(?:[.,]{f})?)?(?:{gap}?{p})?(?: ?{z})?"
# Oracle and Db2 put points in a time, and Db2 a hyphen before it.
_LOOSE_CLOCK = _CLOCK.format(mark="[:.]", gap=_GAP, **_GROUPS)
_ANY_CLOCK = f"(?:(?:T|:|(?P<hyphen>-)|,?{_GAP}+){_LOOSE_CLOCK})?"
_BASIC_CLOCK = "{H}{M}{S}?(?:[.,]{f})?{z}?".format(**_GROUPS).replace("{1,2}", "{2}")  # 130500Z
_ROC_DAY = r"(?:民國)?(?P<roc_year>0?[0-9]{2,3})[-/.年]?(?P<month>[0-9]{2}|\b[0-9])[-/.月]?(?P<day>[0-9]{2}|\b[0-9])日?"

_BASIC_ISO = "%Y%m%dT%H%M%S"
_NUMERIC = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d")
_FORMATS = (
    *(format.replace("-", mark) for format in _NUMERIC for mark in "-/."),
    *(f"%d{mark}%b{mark}{year}" for mark in (" ", "-", "/", "") for year in ("%Y", "%y")),
    *("%b %d, %Y", "%b %d %Y", "%b-%d-%Y", "%Y-%b-%d", "%a, %d %b %Y", "%a, %b %d, %Y", "%d. %m. %Y", "%Y年%m月%d日"),
    *("%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m%d%H%M%S", _BASIC_ISO, "%Y%m%d %H%M%S"),
)


def formats_by_column(options: FileOptions, columns: Sequence[Column]) -> dict[str, str]:
    given = options.date_format or {}
    if isinstance(given, str):
        return {column.name: given for column in columns}
    return {find_column(name, columns, name.at).name: format for name, format in given.items()}


def refuse_unused_formats(options: FileOptions, relation: Relation, file: str) -> None:
    """Refuse a `date_format` whose columns have values, if none matches it and none is an ISO or typed date."""
    given, engine = options.date_format or {}, relation.engine
    assert isinstance(engine, LocalEngine)
    uses = [(file, given, relation.columns)] if isinstance(given, str) else []
    for name, format in given.items() if isinstance(given, dict) else ():
        column = find_column(name, relation.columns, name.at)
        uses.append((f"`{column.name}` of {file}", format, (column,)))
    for where, format, columns in uses:
        if any(column.type.kind in MOMENTS for column in columns):
            continue
        values = [relation.to_text(column.name) for column in columns]
        pattern = f"{_SERIAL if format == SERIAL else _unnamed(_pattern(format))}|{PLAIN}"
        fits = " OR ".join(DUCKDB.matches(value, pattern) for value in values)
        if engine.execute(f"SELECT 1 FROM {relation.sql} WHERE {fits} LIMIT 1"):
            continue
        counts = ", ".join(f"count({value})" for value in values)
        if all(engine.execute(f"SELECT {counts} FROM {relation.sql}")[0]):  # an empty column may be meant
            raise DataError(f"no value in {where} is like its `date_format`, {format}", options.place("date_format"))


def are_plain(value: str) -> str:
    """An aggregate that is true if most values are ISO dates, so that no other format can outvote them."""
    return f"2 * count(CASE WHEN {DUCKDB.matches(value, PLAIN)} THEN 1 END) > count({value})"


def stated(format: str, note: str = "") -> ValueFormat:
    return ValueFormat(_from_serial if format == SERIAL else partial(_rewritten, format), {"date_format": format}, note)


def detect(engine: LocalEngine, values: str) -> ValueFormat:
    """The format that most of `values`, a relation with the text column `v`, are in."""
    iso = DUCKDB.matches("v", PLAIN)
    datelike = DUCKDB.matches("v", " *(?:[A-Za-z.,]+[ -]){0,2}[0-9].{4,60}")
    serial = DUCKDB.matches("v", r"[2-6][0-9]{4}(?:\.[0-9]+)?")
    tallies = (f"count(CASE WHEN {condition} THEN 1 END)" for condition in (iso, datelike, serial))
    [(filled, plain, others, serials)] = engine.execute(f"SELECT count(v), {', '.join(tallies)} FROM {values}")
    if serials == filled > 0:
        return ValueFormat(note=f"may hold a spreadsheet's day numbers; `date_format: {SERIAL}` reads them as dates")
    if others < 2 * plain or not others:
        return ValueFormat()
    # Vote on distinct days, which are few. The time of day is written alike in every format.
    day = "regexp_replace(v, '[T: ][0-9]{1,2}:[0-9]{2}.*', ' 0:00')"
    day = rf"regexp_replace({day}, '([0-9])[- ][0-9]{{1,2}}\.[0-9]{{2}}\.[0-9]{{2}}\b.*', '\1 0:00')"
    day = rf"regexp_replace({day}, '([0-9]{{8}}[T ]?)[0-9]{{6}}(?:[.,][0-9]+)?', '\1000000')"
    shapes = "|".join(f"(?:{_unnamed(_pattern(format))})" for format in _FORMATS)
    rows = f"FROM {values} WHERE {DUCKDB.matches('v', shapes)} AND NOT {iso}"
    days = engine.store(f"SELECT {day} AS v, count(*) AS n {rows} GROUP BY 1")
    return _vote(engine, days, plain)


def _vote(engine: LocalEngine, days: str, plain: int) -> ValueFormat:
    shaped = ", ".join(f"bool_or({DUCKDB.matches('v', _unnamed(_pattern(format)))})" for format in _FORMATS)
    [found] = engine.execute(f"SELECT {shaped} FROM {days}")
    formats = [format for format, occurs in zip(_FORMATS, found, strict=True) if occurs]
    if not formats:
        return ValueFormat()
    # Without separators, nearly any number would be a day of some century.
    read = (f"nullif(regexp_extract({_rewritten(f, 'v')}, '^([129]...-[0-9]+-[0-9]+)( .*)?$', 1), '')" for f in formats)
    columns = ", ".join(f"try_cast({sql} AS DATE) AS d{index}" for index, sql in enumerate(read))
    readings = f"(SELECT n, {columns} FROM {days})"

    def tally(conditions: list[str]) -> Sequence[int]:
        sums = ", ".join(f"sum(CASE WHEN {condition} THEN n ELSE 0 END)" for condition in conditions)
        return engine.execute(f"SELECT {sums} FROM {readings}")[0]

    fitting = tally([f"d{index} IS NOT NULL" for index in range(len(formats))])
    best = fitting.index(max(fitting))
    if not fitting[best] or fitting[best] < plain:
        return ValueFormat()
    for other in (index for index, count in enumerate(fitting) if count and index != best):
        a, b = f"d{best}", f"d{other}"
        disputed, pro, con = tally([f"{a} <> {b}", *(f"{x} IS NOT NULL AND {y} IS NULL" for x, y in ((a, b), (b, a)))])
        if disputed and pro <= 2 * con:
            choices = f'`date_format: "{formats[best]}"` or `"{formats[other]}"`'
            return ValueFormat(ambiguity=f"has dates that read two ways; set {choices}")
    return stated(formats[best], f"has dates like {formats[best]}")


def detect_clock(engine: LocalEngine, values: str) -> ValueFormat:
    pattern = f" *{_CLOCK.format(mark=':', gap=_GAP, **_GROUPS)} *"
    twelve_hours = DUCKDB.matches("v", r" *[0-9:.]+" + _GAP + "?" + _PARTS["%p"][1] + " *")
    if not engine.execute(f"SELECT 1 FROM {values} WHERE {twelve_hours} LIMIT 1"):
        return ValueFormat()
    return ValueFormat(lambda value: _assembled(value, pattern, value))


def _pattern(format: str) -> str:
    if format == ROC:
        return f" *{_ROC_DAY}{_ANY_CLOCK} *"
    if format == _BASIC_ISO:
        return f"{_pattern('%Y%m%d').removesuffix(f'{_ANY_CLOCK} *')}T{_BASIC_CLOCK} *"
    pieces = DIRECTIVE.split(format)
    pattern = ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            pattern += f"{_GAP}+".join(map(re.escape, piece.split(" ")))
            continue
        name, digits = _PARTS[piece]
        neighbours = [pieces[index + 2 * step] for step in (-1, 1) if _touches(pieces, index, step)]
        if any(neighbour not in ("%b", "%B", "%p", "%z") for neighbour in neighbours):
            digits = digits.replace("{1,2}", "{2}").replace("{1,3}", "{3}")
        pattern += f"(?P<{name}>{digits})"
    return f" *{pattern}{'' if re.search('%[HIMSfpz]', format) else _ANY_CLOCK} *"


def _touches(pieces: list[str], index: int, step: int) -> bool:
    return 0 < index + 2 * step < len(pieces) and not pieces[index + step]


def _unnamed(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def _rewritten(format: str, value: str) -> str:
    # An ISO date among others can mean only one day, unless the format gives its parts another order.
    reorders_iso = format.startswith("%Y-%d")
    return _assembled(value, _pattern(format), f"{value} || '?'" if reorders_iso else value)


def _assembled(value: str, pattern: str, otherwise: str) -> str:
    """SQL that rewrites a matching value as ISO 8601. 30 February stays as it is, so the cast still refuses it."""
    names = re.findall(r"\(\?P<(\w+)>", pattern)
    part = {name: f"p['{name}']" for name in names}
    text = " || ".join([*_day(part), *_clock(part)])
    parts = f"regexp_extract({value}, {DUCKDB.text(f'^{pattern}$')}, {names})"
    fits = DUCKDB.matches(value, _unnamed(pattern))
    return f"CASE WHEN {fits} THEN list_transform([{parts}], lambda p: {text})[1] ELSE {otherwise} END"


def _day(part: dict[str, str]) -> list[str]:
    if short := part.get("short_year"):
        part["year"] = f"CASE WHEN {short} < '69' THEN '20' ELSE '19' END || {short}"
    if roc := part.get("roc_year"):
        part["year"] = f"CASE WHEN {roc}::INTEGER > 0 THEN ({roc}::INTEGER + 1911)::VARCHAR ELSE '?' END"
    if number := part.get("day_of_year"):
        day = f"try_cast({part['year']} || '-01-01' AS DATE) + ({number}::INTEGER - 1)"
        return [f"CASE WHEN year({day}) = {part['year']}::INTEGER THEN ({day})::VARCHAR ELSE '?' END"]
    if name := part.get("month_name"):
        part["month"] = f"list_position({[month[:3] for month in _MONTHS.split()]}, lower({name}[:3]))"
    return [part["year"], "'-'", part["month"], "'-'", part.get("day", "'1'")] if "year" in part else []


def _clock(part: dict[str, str]) -> list[str]:
    if "hour" not in part:
        return []
    hour, minute, second, fraction, half, zone = (
        part.get(name, "''") for name in ("hour", "minute", "second", "fraction", "half", "zone")
    )
    number = f"try_cast({hour} AS INTEGER)"
    of_24 = f"{number} % 12 + CASE WHEN {half} ILIKE 'p%' THEN 12 ELSE 0 END"
    pieces = [
        "' '",
        f"CASE WHEN {half} = '' THEN {hour} WHEN {number} <= 12 THEN ({of_24})::VARCHAR ELSE '?' END",
        f"':' || lpad({minute}, 2, '0') || ':' || lpad({second}, 2, '0')",
        f"CASE WHEN {fraction} = '' THEN '' ELSE '.' || {fraction} END",
        f"CASE WHEN {zone} IN ('UTC', 'GMT') THEN 'Z' ELSE {zone} END",
    ]
    if hyphen := part.get("hyphen"):  # in 2026-01-31-05:00 it starts an offset
        pieces.append(f"CASE WHEN {hyphen} <> '' AND {second} = '' THEN '?' ELSE '' END")
    return [f"CASE WHEN {hour} = '' THEN '' ELSE {' || '.join(pieces)} END"]


def _from_serial(value: str) -> str:
    # Days before March 1900 are left out: spreadsheets count a 29 February in that year.
    days = f"try_cast({value} AS DOUBLE)"
    moment = f"TIMESTAMP '1899-12-30' + to_milliseconds(round({days} * 86400000)::BIGINT)"
    fits = DUCKDB.matches(value, _SERIAL)
    return f"CASE WHEN {fits} AND {days} >= 61 THEN ({moment})::VARCHAR ELSE {value} END"
