"""DuckDB macros that turn text into the canonical text of its value, or NULL if they cannot read it."""

from weakref import WeakSet

from tieout.core.types import TEXT, Kind
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.casts import safe_cast


def let(name: str, value: str, body: str) -> str:
    """Bind `name` to `value` in `body`. A macro would compute its argument anew wherever it is used."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"


_WRITTEN_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"  # to the very ends of a double
_PARTS = r"regexp_extract(v, '^ *([+-]?)([0-9]*)\.?([0-9]*)[eE]?([+-]?[0-9]*)', ['sign', 'whole', 'part', 'power'])"
_DIGITS = """{
    'sign': replace(p.sign, '+', ''),
    'digits': trim(p.whole || p.part, '0'),
    'point': length(ltrim(p.whole || p.part, '0')) - length(p.part) + coalesce(nullif(p.power, '')::INTEGER, 0)}"""
_PLAIN = """CASE WHEN n.digits = '' THEN '0'
    WHEN n.point <= 0 THEN n.sign || '0.' || repeat('0', -n.point) || n.digits
    WHEN n.point >= length(n.digits) THEN n.sign || n.digits || repeat('0', n.point - length(n.digits))
    ELSE n.sign || left(n.digits, n.point) || '.' || substring(n.digits, n.point + 1) END"""
# No exponent and no needless zero, however many digits there are.
_NUMBER = rf"""CASE WHEN regexp_full_match(v, '-?[1-9][0-9]*(?:\.[0-9]*[1-9])?|-?0\.[0-9]*[1-9]|0') THEN v
    WHEN regexp_full_match(v, '-?[1-9][0-9]*\.[0-9]*') THEN rtrim(rtrim(v, '0'), '.')
    WHEN regexp_full_match(v, ' *{_WRITTEN_NUMBER} *') THEN {let("n", let("p", _PARTS, _DIGITS), _PLAIN)}
    WHEN regexp_full_match(v, '(?i) *[+-]?nan *') THEN 'NaN'
    WHEN regexp_full_match(v, '(?i) *[+-]?inf(?:inity)? *') THEN if(contains(v, '-'), '-Infinity', 'Infinity') END"""

_SIGNIFICANT = "length(trim(replace(replace(v, '-', ''), '.', ''), '0'))"


def _float(type: str, sure_digits: int) -> str:
    """Reads text as the float that prints as it at some length: 0.10000000000000001 is the double 0.1."""
    held = f"TRY_CAST(v AS {type})"
    printed = f"tieout_number(printf('%.' || ({_SIGNIFICANT} - 1) || 'e', {held}::DOUBLE))"
    longer = f"CASE WHEN {printed} = v THEN tieout_number({held}::VARCHAR) ELSE v END"
    return let("v", "tieout_number(x)", f"CASE WHEN {_SIGNIFICANT} > {sure_digits} THEN {longer} ELSE v END")


def _utc(wall: str) -> str:
    return DUCKDB.utc(f"timezone(zone, {wall})")


# In the repeated hour DuckDB takes the later instant. The offset of the day before gives the earlier one.
_AS_YESTERDAY = f"{_utc('wall - INTERVAL 1 DAY')} + INTERVAL 1 DAY"
_TO_UTC = f"""CASE WHEN zone = 'UTC' THEN wall WHEN {_AS_YESTERDAY} >= {_utc("wall")} THEN {_utc("wall")}
    WHEN tieout_wall({_AS_YESTERDAY}, zone) = wall THEN {_AS_YESTERDAY} ELSE {_utc("wall")} END"""

_READ = safe_cast(DUCKDB, "v", TEXT, Kind.TIMESTAMP)
_NANOS = r"rtrim(regexp_extract(v, '\.[0-9]{6}([0-9]+)', 1), '0')"
# In UTC, the first and the last day of the calendar may fall outside it. This is how PostgreSQL prints those.
_FAR = r"""CASE WHEN regexp_full_match(v, '1[0-9]{4}-[0-9: .-]+(?:[+]00:00)?|[0-9][0-9: .-]+ BC') THEN
    TRY_CAST(regexp_replace(replace(v, '+00:00', ''), '^([0-9-]+)(.*) BC', '\1 (BC)\2') AS TIMESTAMP)::VARCHAR END"""


def _moment(zoned: str, zoneless: str, mark: str = "''") -> str:
    chosen = (
        f"CASE WHEN {_READ.has_offset} THEN {let('u', _READ.utc, zoned)} ELSE {let('w', _READ.value, zoneless)} END"
    )
    text = f"CASE WHEN {_NANOS} = '' THEN m::VARCHAR ELSE strftime(m, '%Y-%m-%d %H:%M:%S.%f') || {_NANOS} END"
    return let("v", "x", f"CASE WHEN {_READ.fits} THEN {let('m', chosen, text)} || {mark} ELSE {_FAR} END")


# No zoneless time stands for the second pass through the repeated hour.
_SECOND_PASS = let("u", _READ.utc, "if(tieout_utc(tieout_wall(u, clock), clock) = u, '', ' again')")

_INTERVAL = "to_months(12 * year(x) + month(x)) + to_microseconds(epoch_us(x - to_months(12 * year(x) + month(x))))"
# Only fractions that are whole microseconds: DuckDB would round the others, and guess at 1.5 months.
_AMOUNT = r"[+-]?[0-9]+(?: [a-z]|\.[0-9]{1,6} (?:hour|min|sec))[a-z]*,? *"
_SPAN = rf"(?i) *(?:@ )?(?:{_AMOUNT})*(?:[+-]?[0-9]+:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{{1,9}})?)?)?(?:ago)? *"
_WITH_NANOS = f"if({_NANOS} = '', d, regexp_replace(d, '[.].*', '') || regexp_extract(v, '[.][0-9]*[1-9]'))"
_CANONICAL_SPAN = let("d", "tieout_interval(TRY_CAST(translate(v, '+,', '') AS INTERVAL))", _WITH_NANOS)
_ISO_DAYS = "".join(f"(?:(-?[0-9]+){unit})?" for unit in "YMWD")
_ISO_SPAN = rf" *(-?)P{_ISO_DAYS}(?:T(?:(-?[0-9]+)H)?(?:(-?[0-9]+)M)?(?:(-?[0-9]+(?:\.[0-9]{{1,6}})?)0*S)?)? *"
_UNITS = ["years", "months", "weeks", "days", "hours", "minutes", "seconds"]
_IN_WORDS = ", ".join(f"nullif(i.{unit}, '') || ' {unit}'" for unit in _UNITS)
_FROM_ISO = let(
    "i",
    f"regexp_extract(v, '^{_ISO_SPAN}$', {['sign', *_UNITS]})",
    f"TRY_CAST(nullif(concat_ws(' ', {_IN_WORDS}), '') || if(i.sign = '-', ' ago', '') AS INTERVAL)",
)
_DURATION = f"""CASE WHEN regexp_full_match(v, '{_SPAN}') THEN {_CANONICAL_SPAN}
    WHEN regexp_full_match(v, '{_ISO_SPAN}') THEN {let("d", _FROM_ISO, "tieout_interval(d)")} END"""

# IPv6 gets all of its eight groups, with no leading zeros. A mask that covers the whole address is left out.
_OCTETS = ", ".join(f"TRY_CAST(q[{n}] AS UTINYINT)" for n in range(2, 6))
_DOTTED = r"regexp_extract_all(a, '^.*:|[0-9]+')"
_IN_HEX = f"""CASE WHEN regexp_full_match(a, '.*:[0-9]+(?:[.][0-9]+){{3}}')
    THEN {let("q", _DOTTED, f"q[1] || printf('%02x%02x:%02x%02x', {_OCTETS})")} ELSE a END"""
_GROUPS = "len(regexp_extract_all(h, '[0-9a-f]+'))"
_FILLED = f"trim(replace(h, '::', ':' || repeat('0:', greatest(8 - ({_GROUPS}), 0))), ':')"
_HOST = let("a", "lower(split_part(v, '/', 1))", _IN_HEX)
_IPV6 = let("h", _HOST, rf"regexp_replace({_FILLED}, '(^|:)0+([0-9a-f])', '\1\2', 'g')")
_ADDRESS = f"""CASE WHEN regexp_full_match(v, '[0-9.]+/32') THEN split_part(v, '/', 1)
    WHEN regexp_full_match(v, '(?i)(?:[0-9a-f]+|:)(?::[0-9a-f]*)*:(?:[0-9a-f.]+|:)?(?:/[0-9]+)?')
    THEN {_IPV6} || replace(regexp_extract(v, '/.*'), '/128', '') END"""

# DuckDB would read JSON's numbers as doubles, so each becomes a string first. A letter keeps them from real strings.
JSON_TOKENS = r"""regexp_extract_all(v, '"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*|[^"0-9-]+|-')"""
_TAGGED = """CASE WHEN regexp_matches(k, '^-?[0-9]') THEN '"n' || coalesce(tieout_number(k), k) || '"'
    WHEN starts_with(k, '"') THEN '"s' || substring(k, 2) ELSE k END"""
_JSON = f"""CASE WHEN json_valid(v)
    THEN json_normalize(array_to_string(list_transform({JSON_TOKENS}, lambda k: {_TAGGED}), ''))::VARCHAR END"""


_MACROS = {
    "tieout_number(x)": let("v", "x", _NUMBER),
    "tieout_double(x)": _float("DOUBLE", 15),
    "tieout_single(x)": _float("FLOAT", 6),
    "tieout_wall(instant, zone)": "if(zone = 'UTC', instant, timezone(zone, timezone('UTC', instant)))",
    "tieout_utc(wall, zone)": _TO_UTC,
    "tieout_instant(x, clock)": _moment("u", "tieout_utc(w, clock)"),
    "tieout_zoneless(x, clock)": _moment(
        "tieout_wall(u, clock)", "w", f"CASE WHEN {_READ.has_offset} THEN {_SECOND_PASS} ELSE '' END"
    ),
    # A day is 24 hours, but a month is no number of days.
    "tieout_interval(x)": f"CAST({_INTERVAL} AS VARCHAR)",
    "tieout_duration(x)": let("v", "x", _DURATION),
    "tieout_uuid(x)": """CASE WHEN regexp_full_match(x, '(?i) *[{]?[0-9a-f]{8}(?:-?[0-9a-f]{4}){4}[0-9a-f]{8}[}]? *')
        THEN lower(regexp_replace(x, '[ {}-]', '', 'g')) END""",
    "tieout_bytes(x)": r"""CASE WHEN regexp_full_match(x, '[0\\]x(?:[0-9a-fA-F]{2})*') THEN lower(substring(x, 3))
        ELSE lower(hex(x)) END""",
    "tieout_json(x)": let("v", "x", _JSON),
    "tieout_address(x)": let("v", "x", _ADDRESS),
    "tieout_mac(x)": r"""CASE WHEN regexp_full_match(x, '(?i)[0-9a-f]{2}(?:[:.-]?[0-9a-f]{2}){5,7}')
        THEN rtrim(regexp_replace(lower(translate(x, ':.-', '')), '(..)', '\1:', 'g'), ':') END""",
    # Of what `tieout_instant`, `tieout_zoneless` or `tieout_duration` gave.
    "tieout_nanoseconds(x)": r"""1000::HUGEINT * CASE
        WHEN regexp_full_match(x, '[0-9]{4,}-[0-9]{2}-[0-9]{2}(?: (?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9.]+)?')
            THEN epoch_us(TRY_CAST(x AS TIMESTAMP))
        WHEN regexp_full_match(x, '(?:-?[0-9]+ days? ?)?(?:-?[0-9]+:[0-9:.]+)?')
            THEN epoch_us(TRY_CAST(x AS INTERVAL)) END
        + if(starts_with(x, '-'), -1, 1) * rpad(regexp_extract(x, '\.[0-9]{6}([0-9]+)', 1), 3, '0')::INTEGER""",
    # Of what `tieout_number` gave: its decimal places, and its digits with the point moved right.
    "tieout_places(x)": "length(split_part(x, '.', 2))",
    "tieout_shifted(x, places)": "replace(x, '.', '') || repeat('0', places - tieout_places(x))",
}
_installed: WeakSet[DuckDB] = WeakSet()


def install_macros(engine: DuckDB) -> None:
    """Define the macros on this connection, unless it has them already."""
    if engine not in _installed:
        engine.execute("; ".join(f"CREATE TEMP MACRO {name} AS {body}" for name, body in _MACROS.items()))
        _installed.add(engine)
