"""What a tally of text looks like: lengths, shapes, and signs of rough handling."""

from dataclasses import dataclass

from tieout.checks.profile.tally import Tally, shown
from tieout.core.results.profile import Lengths, ValueCount
from tieout.core.types import TEXT

SHAPES = 5
LONGEST_SHAPE = 32  # longer text is prose, whose shape says nothing

_WIDE_SPACES = "\t\u00a0\u3000"  # which pad a value as a space does

# UTF-8 that was read as Windows-1252 or Latin-1, the mark of a failed decoding, and stray control characters.
_SECOND_BYTE = "[\u0080-¿€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_GARBLED = (
    f"[ÂÃÐÑ]{_SECOND_BYTE}|[ÄÅ][\u0080-¿‚„™›]|[â-ïð]{_SECOND_BYTE}{{2}}|[\ufffd\u0001-\u0008\u000e-\u001a\u0080-\u009f]"
)


@dataclass(frozen=True)
class Found:
    """Some rows of a column, and a value or two of them."""

    rows: int
    examples: list[str]


@dataclass(frozen=True)
class Text:
    min: str
    max: str
    lengths: Lengths
    shapes: list[ValueCount]
    padded: Found | None
    garbled: Found | None
    variants: Found | None  # rows that differ only by case or padding from a spelling that is at least as common
    has_leading_zeros: bool


def describe_text(tally: Tally, filled: int) -> Text:
    dialect, key = tally.dialect, tally.key
    # A bare TRIM takes other spaces too in some engines, and not in others.
    spaced = dialect.from_binary_collate(key)
    for space in _WIDE_SPACES:
        spaced = f"REPLACE({spaced}, {dialect.text(space)}, ' ')"
    trimmed = f"TRIM(BOTH ' ' FROM {spaced})"
    length, plain = dialect.length("v"), dialect.binary_collate(dialect.casefold(trimmed))
    padded = f"{length} <> {dialect.length(trimmed)}"
    garbled = f"{dialect.length(dialect.extract('v', _GARBLED))} > 0"
    found = tally.figures(
        {
            "min": tally.extreme("MIN"),
            "max": tally.extreme("MAX"),
            "shortest": f"MIN({length})",
            "longest": f"MAX({length})",
            "characters": f"SUM({length} * n)",
            "padded": tally.rows_where(padded),
            "garbled": tally.rows_where(garbled),
            "not_plain": dialect.count_where(f"{key} <> {plain}"),
            "leading_zeros": dialect.count_where(f"{key} >= '00' AND {key} < '0:'"),
        }
    )
    return Text(
        min=shown(found["min"], TEXT),
        max=shown(found["max"], TEXT),
        lengths=Lengths(min=found["shortest"], max=found["longest"], avg=round(int(found["characters"]) / filled, 2)),
        shapes=_shapes(tally),
        padded=_example(tally.where(padded), int(found["padded"])),
        garbled=_example(tally.where(garbled), int(found["garbled"])),
        variants=_variants(tally, plain) if found["not_plain"] else None,
        has_leading_zeros=bool(found["leading_zeros"]),
    )


def _shapes(tally: Tally) -> list[ValueCount]:
    dialect = tally.dialect
    short = tally.where(f"{dialect.length('v')} <= {LONGEST_SHAPE}")
    # Most codes differ in their digits alone, so few are left for the other replacements.
    digits = dialect.from_binary_collate(tally.key)
    for digit in range(9):  # quicker than one pattern
        digits = f"REPLACE({digits}, '{digit}', '9')"
    lettered, shape = short.regrouped(digits), "v"
    for characters, symbol in (("[b-z]", "a"), ("[B-Z]", "A"), ("[^ -~]", "x")):
        shape = dialect.replace_all(shape, characters, symbol)
    return lettered.regrouped(shape).commonest(SHAPES)


def _example(tally: Tally, rows: int) -> Found | None:
    return Found(rows, [tally.commonest(1)[0].value]) if rows else None


def _variants(tally: Tally, plain: str) -> Found | None:
    ends = f"{tally.extreme('MIN')} AS one, {tally.extreme('MAX')} AS other"
    groups = (
        f"SELECT {ends}, SUM(n) - MAX(n) AS odd, MIN({tally.key}) AS tie FROM {tally.relation.sql} t"
        f" GROUP BY {plain} HAVING COUNT(*) > 1"
    )
    select = f"SELECT one, other, SUM(odd) OVER () FROM ({groups}) g ORDER BY odd DESC, tie LIMIT 1"
    for *examples, rows in tally.relation.engine.rows(select):
        return Found(int(rows), [shown(example, TEXT) for example in examples])
    return None
