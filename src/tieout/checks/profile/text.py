"""Statistics of text: lengths, shapes, padding, garbled characters and variants of one value."""

from dataclasses import dataclass

from tieout.checks.profile.frequencies import Frequencies, shown
from tieout.core.results.profile import Lengths, ValueCount
from tieout.core.types import TEXT
from tieout.sql.expressions import Select

SHAPES = 5
LONGEST_SHAPE = 32  # longer text is prose, whose shape says nothing

_WIDE_SPACES = "\t\u00a0\u3000"  # which pad a value as a space does

# UTF-8 that was read as Windows-1252 or Latin-1, the mark of a failed decoding, and stray control characters.
_SECOND_BYTE = "[\u0080-¿€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_GARBLED = (
    f"[ÂÃÐÑ]{_SECOND_BYTE}|[ÄÅ][\u0080-¿‚„™›]|[â-ïð]{_SECOND_BYTE}{{2}}|[\ufffd\u0001-\u0008\u000e-\u001a\u0080-\u009f]"
)


@dataclass(frozen=True)
class Examples:
    """Some rows of a column, and a value or two of them."""

    rows: int
    examples: list[str]


@dataclass(frozen=True)
class TextStats:
    min: str
    max: str
    lengths: Lengths
    shapes: list[ValueCount]
    padded: Examples | None
    garbled: Examples | None
    variants: Examples | None  # rows that differ only by case or padding from a value that is at least as common
    has_leading_zeros: bool


def text_stats(counts: Frequencies, filled: int) -> TextStats:
    dialect, key = counts.dialect, counts.key
    spaced = dialect.from_binary_collate(key)
    for space in _WIDE_SPACES:
        spaced = f"REPLACE({spaced}, {dialect.text(space)}, ' ')"
    trimmed = dialect.trim(spaced)
    length, plain = dialect.length("v"), dialect.binary_collate(dialect.casefold(trimmed))
    padded = f"{length} <> {dialect.length(trimmed)}"
    garbled = f"{dialect.length(dialect.extract('v', _GARBLED))} > 0"
    found = counts.figures(
        {
            "min": counts.extreme("MIN"),
            "max": counts.extreme("MAX"),
            "shortest": f"MIN({length})",
            "longest": f"MAX({length})",
            "characters": f"SUM({length} * n)",
            "padded": counts.rows_where(padded),
            "garbled": counts.rows_where(garbled),
            "not_plain": dialect.count_where(f"{key} <> {plain}"),
            "leading_zeros": dialect.count_where(f"{key} >= '00' AND {key} < '0:'"),
        }
    )
    return TextStats(
        min=shown(found["min"], TEXT),
        max=shown(found["max"], TEXT),
        lengths=Lengths(min=found["shortest"], max=found["longest"], avg=round(int(found["characters"]) / filled, 2)),
        shapes=_shapes(counts),
        padded=_example(counts.where(padded), int(found["padded"])),
        garbled=_example(counts.where(garbled), int(found["garbled"])),
        variants=_variants(counts, plain) if found["not_plain"] else None,
        has_leading_zeros=bool(found["leading_zeros"]),
    )


def _shapes(counts: Frequencies) -> list[ValueCount]:
    dialect = counts.dialect
    short = counts.where(f"{dialect.length('v')} <= {LONGEST_SHAPE}")
    # Most codes differ in their digits alone, so few are left for the other replacements.
    digits = dialect.from_binary_collate(dialect.binary_collate("t.v"))
    for digit in range(9):  # quicker than one pattern
        digits = f"REPLACE({digits}, '{digit}', '9')"
    lettered, shape = short.regrouped(digits), "t.v"
    for characters, symbol in (("[b-z]", "a"), ("[B-Z]", "A"), ("[^ -~]", "x")):
        shape = dialect.replace_all(shape, characters, symbol)
    return lettered.regrouped(shape).most_common(SHAPES)


def _example(counts: Frequencies, rows: int) -> Examples | None:
    return Examples(rows, [counts.most_common(1)[0].value]) if rows else None


def _variants(counts: Frequencies, plain: str) -> Examples | None:
    items = {"least_text": counts.extreme("MIN"), "greatest_text": counts.extreme("MAX")}
    items |= {"odd": "SUM(n) - MAX(n)", "tie": f"MIN({counts.key})"}
    groups = counts.subquery(Select(items, counts.source, group_by=[plain], having="COUNT(*) > 1"))
    outputs = ["least_text", "greatest_text", "SUM(odd) OVER ()"]
    for *examples, rows in counts.rows(Select(outputs, f"{groups} g", order_by=["odd DESC", "tie"], limit=1)):
        return Examples(int(rows), [shown(example, TEXT) for example in examples])
    return None
