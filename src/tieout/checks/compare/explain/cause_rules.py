"""How each cause shows in a changed cell, as SQL over these columns:

a, b   the source's and the target's value as text     x, y   the same as doubles
m, n   as numbers in their one spelling                p, q   as timestamps
"""

from collections.abc import Mapping
from dataclasses import dataclass

from tieout.checks.compare.columns import Form
from tieout.checks.compare.tolerance import number_text
from tieout.core.types import Kind
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import is_code
from tieout.equality.operand import Family
from tieout.sql.expressions import all_of, any_of

RATIO = "printf('%.9g', y / nullif(x, 0))"
SHIFT = "(epoch_us(q) - epoch_us(p))"
_RESPELT = "m = n OR p = q"
_NANOSECONDS = "[.][0-9]{6}0*[1-9]"
_UNITS = ("day", "hour", "minute", "second", "millisecond")


@dataclass(frozen=True)
class Symptom:
    cause: str
    condition: str
    particular: str = "''"  # text; the cells are counted for each value of it


@dataclass(frozen=True)
class Habits:
    """What many cells of a column have in common, though one of them alone would prove nothing."""

    ratio: str | None = None
    shift: int | None = None
    codes: Mapping[str, str] | None = None
    unit: str | None = None  # that times were cut to


def cell_columns(form: Form) -> dict[str, str]:
    """a to q, as far as this pair's values can be read so."""
    texts = [text_of(form, side) for side in (0, 1)]
    columns = dict(zip("ab", texts, strict=True))
    if form.family in (Family.NUMBER, Family.TEXT):
        columns |= {"m": number_text(form, 0), "n": number_text(form, 1)}
        columns |= {
            double: f"TRY_CAST({number if form.type == 'VARCHAR' else form.column(side)} AS DOUBLE)"
            for side, (double, number) in enumerate(zip("xy", "mn", strict=True))
        }
    if form.family in (Family.MOMENT, Family.TEXT, Family.DURATION):
        columns |= {"p": _timestamp(form, 0, "a"), "q": _timestamp(form, 1, "b")}
    return columns


def text_of(form: Form, side: int) -> str:
    if form.family is Family.NUMBER and form.type != "VARCHAR":
        return number_text(form, side)
    return DUCKDB.cast(form.column(side), "VARCHAR")


def _has_nanoseconds(form: Form) -> bool:
    return form.type == "VARCHAR" or form.type.endswith("NS")


def _timestamp(form: Form, side: int, text: str) -> str:
    if form.family is Family.DURATION:
        span = f"CASE WHEN NOT regexp_matches({text}, '[a-z]') THEN TRY_CAST({text} AS INTERVAL) END"
        return f"TIMESTAMP '2000-01-01' + {span}"
    if _has_nanoseconds(form):  # a cast would round them
        spelt = f"tieout_instant({text}, 'UTC')"
        return f"CASE WHEN regexp_matches({text}, '^[0-9]{{4}}-') THEN TRY_CAST({spelt} AS TIMESTAMP) END"
    column = form.column(side)
    timestamp = DUCKDB.utc(column) if "ZONE" in form.type else DUCKDB.cast(column, "TIMESTAMP")
    return f"CASE WHEN isfinite({column}) THEN {timestamp} END"


def certain(form: Form) -> list[Symptom]:
    """Those that leave no doubt, in the order in which they are tried."""
    found = [
        Symptom("null_vs_empty", "coalesce(a, '') = coalesce(b, '')", "if(a IS NULL, 'to_empty', 'to_null')"),
        Symptom("became_null", "b IS NULL"),
        Symptom("other", "a IS NULL", "'was_null'"),
    ]
    if form.pair.codes:
        return [*found, Symptom("code_mapping", "true", "if(starts_with(a, chr(1)), 'unlisted', 'not_as_listed')")]
    if form.family is Family.NUMBER and form.type == "VARCHAR":
        which = f"if({is_code('a')}, 'code_to_number', 'number_to_code')"
        return [*found, Symptom("leading_zeros", f"m = n AND ({is_code('a')} OR {is_code('b')})", which)]
    if form.family is not Family.TEXT:
        return found
    return [
        *found,
        Symptom("whitespace", f"{_solid('a')} = {_solid('b')}", _WHICH_SPACE),
        Symptom("case", f"{DUCKDB.casefold('a')} = {DUCKDB.casefold('b')}", _WHICH_CASE),
        Symptom("leading_zeros", f"{_unpadded('a')} = {_unpadded('b')}", "if(length(b) < length(a), 'lost', 'added')"),
        Symptom("encoding", _MISENCODED, _WHICH_ENCODING),
    ]


def rivals(form: Form, habits: Habits) -> list[Symptom]:
    """Those of which a cell may show several, such as 10.25 that became 10. The most specific come first."""
    if form.pair.codes:
        return []
    columns = cell_columns(form)
    found = _of_numbers(form, habits) if "x" in columns else []
    found += _of_times(form, habits) if "p" in columns else []
    if form.family in (Family.TEXT, Family.BYTES):
        length = "length(b)" if form.family is Family.TEXT else "(length(b) // 2)"
        cut = "b <> '' AND starts_with(a, b)"
        if form.family is Family.TEXT:  # 12.50 that became 12.5 has lost nothing
            cut += f" AND ({_RESPELT}) IS NOT TRUE"
        found.append(Symptom("text_truncated", cut, f"{length}::VARCHAR"))
    return found


def last_resort(form: Form, habits: Habits) -> list[Symptom]:
    found = []
    if habits.codes:
        sources, targets = (", ".join(map(DUCKDB.text, codes)) for codes in (habits.codes, habits.codes.values()))
        found.append(Symptom("code_mapping", f"b = [{targets}][list_position([{sources}], a)]", "'code ' || a"))
    if form.family is Family.TEXT:
        found.append(Symptom("other", _RESPELT, "'respelt'"))
    elif form.type == "VARCHAR" and form.family in (Family.NUMBER, Family.MOMENT):
        first, second = "mn" if form.family is Family.NUMBER else "pq"
        found.append(
            Symptom("other", f"{first} IS NULL OR {second} IS NULL", f"'unreadable {form.family.name.lower()}'")
        )
    return [*found, Symptom("other", "true")]


def _of_numbers(form: Form, habits: Habits) -> list[Symptom]:
    places = "tieout_places(n)"
    fewer = f"tieout_places(m) > {places}"
    # 1.096 cut to two places prints as 1.09, but 1.006 as 1.
    cut = "starts_with(m, if(contains(n, '.'), n, n || '.')) OR (n = '0' AND starts_with(m, '-0.'))"
    half = f"abs(x - y) <= 0.5::DOUBLE * pow(10, -{places}) + 1e-15::DOUBLE * abs(x)"
    # Long numbers that are one apart share a double too, but neither is that double.
    narrowed = "x = y AND n IN (tieout_number(y::VARCHAR), printf('%.0f', y))"
    narrowed += " OR TRY_CAST(x AS FLOAT) = TRY_CAST(y AS FLOAT)" if form.stored[1].single else ""
    power = "log10(CASE WHEN y / x > 0 THEN y / x END)"
    by_ten = f"abs({power} - round({power})) < 1e-13 AND round({power}) <> 0"
    usual = [f"{RATIO} = {DUCKDB.text(habits.ratio)}"] if habits.ratio else []
    return [
        Symptom("decimals_lost", f"abs(x - y) <= 1 AND {fewer} AND ({cut})", f"{places}::VARCHAR"),
        Symptom("rounded", f"abs(x - y) <= 1 AND {fewer} AND {half} OR m <> n AND ({narrowed})", f"{places}::VARCHAR"),
        Symptom("scaled", all_of("x <> 0 AND isfinite(x)", any_of(by_ten, "y = -x", *usual)), RATIO),
    ]


def cut_unit(usual: str | None = None) -> str:
    """The `usual` one comes first: of times that were cut to the second, one in 60 looks cut to the minute."""
    units = sorted(_UNITS, key=lambda unit: unit != usual)
    branches = " ".join(f"WHEN q = date_trunc('{unit}', p) THEN '{unit}'" for unit in units)
    return f"CASE {branches} WHEN q = p THEN 'microsecond' END"


def _of_times(form: Form, habits: Habits) -> list[Symptom]:
    cut_to = cut_unit(habits.unit)
    cut = any_of(
        *(f"q = date_trunc('{unit}', p)" for unit in _UNITS), "q = p" if form.family is not Family.TEXT else "FALSE"
    )
    if form.stored[1].kind is Kind.DATE:  # in UTC, another zone's midnight does not look like one
        cut, cut_to = "p > q AND p < q + INTERVAL 1 DAY" if form.stored[0].kind is Kind.INSTANT else cut, "'day'"
    nearest = (
        f"q = date_trunc('{unit}', p + INTERVAL {half} MICROSECOND)"
        for unit, half in (("millisecond", 500), ("second", 500_000))
    )
    swapped = (
        "day(q) = month(p) AND month(q) = day(p) AND day(p) <> month(p) AND year(p) = year(q) AND p::TIME = q::TIME"
    )
    # Zones lie whole quarters of an hour apart, and at most 26 hours.
    by_zone = f"{SHIFT} % {900 * 10**6} = 0 AND abs({SHIFT}) <= {26 * 3600 * 10**6} AND p <> q"
    usual = [f"{SHIFT} = {habits.shift}"] if habits.shift else []
    apart = "TRUE" if form.family is not Family.TEXT else "p <> q"
    if _has_nanoseconds(form):  # p and q end at the microsecond
        cut = f"({cut}) AND NOT regexp_matches(b, '{_NANOSECONDS}') AND (p <> q OR regexp_matches(a, '{_NANOSECONDS}'))"
    return [
        Symptom("day_month_swapped", swapped),
        Symptom("time_truncated", all_of(apart, f"({cut})"), cut_to),
        Symptom("rounded", all_of("p <> q", any_of(*nearest)), "'time'"),
        Symptom("time_shifted", any_of(by_zone, *usual), f"{SHIFT}::VARCHAR"),
    ]


_SPACE = r"[\s\p{Z}\x{0B}\x{85}\x{200B}\x{FEFF}]"


def _solid(text: str) -> str:
    return f"regexp_replace({text}, '{_SPACE}+', '', 'g')"


def _unpadded(text: str) -> str:
    return f"regexp_replace({text}, '^([+-]?)0+(.)', '\\1\\2')"


_WHICH_SPACE = """CASE WHEN starts_with(b, a) THEN 'added at the end' WHEN starts_with(a, b) THEN 'lost at the end'
    WHEN ends_with(b, a) THEN 'added at the start' WHEN ends_with(a, b) THEN 'lost at the start' ELSE 'changed' END"""
_WHICH_CASE = "CASE WHEN b = upper(a) THEN 'upper' WHEN b = lower(a) THEN 'lower' ELSE '' END"

_WIDE = r"[^\x00-\x7F]"
_LOST = r"[?\x{FFFD}]"
# What a one-byte Western code page makes of UTF-8's lead and trailing bytes.
_TRAILING = r"[\x{80}-\x{BF}€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_MOJIBAKE = rf"[\x{{C2}}-\x{{F4}}]{_TRAILING}"


def _skeleton(text: str) -> str:
    return rf"regexp_replace({text}, '(?:{_WIDE}|\?)+', '?', 'g')"


def _count(text: str, pattern: str) -> str:
    return f"len(regexp_extract_all({text}, '{pattern}'))"


def _garbled(good: str, bad: str) -> str:
    # Read a byte at a time, Big5 or Shift-JIS comes out as twice as many Western characters.
    western = rf"NOT regexp_matches({bad}, '[\x{{2200}}-\x{{10FFFF}}]')"
    doubled = f"length({bad}) = strlen({good}) - {_count(good, _WIDE)} AND {western}"
    marks = f"{_count(bad, _LOST)} > {_count(good, _LOST)} OR {_count(bad, _MOJIBAKE)} > {_count(good, _MOJIBAKE)}"
    alike = rf"{_skeleton(good)} = {_skeleton(bad)} AND ({marks}) OR regexp_matches({good}, '\p{{Han}}') AND {doubled}"
    return f"regexp_matches({good}, '{_WIDE}') AND regexp_matches({bad}, '{_WIDE}|[?]') AND ({alike})"


_MISENCODED = f"""(strlen(a) > length(a) OR strlen(b) > length(b)) AND (nfc_normalize(a) = nfc_normalize(b)
    OR strip_accents(a) = b OR {_garbled("a", "b")} OR {_garbled("b", "a")})"""
_WHICH_ENCODING = f"""CASE WHEN nfc_normalize(a) = nfc_normalize(b) THEN 'composed'
    WHEN strip_accents(a) = b THEN 'accents'
    WHEN {_count("b", _LOST)} > {_count("a", _LOST)} THEN 'replaced' ELSE 'misread' END"""
