"""A row's fingerprint as one text, which two engines each work out for their own side.

Where the two texts are identical, `equality` calls the rows equal. A value that is in doubt prints as its side's mark,
so its row never cancels out, and DuckDB judges it. Nothing is rounded to make two engines agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.fingerprint import ServerValue, fingerprint, is_read_back, normalized_text
from tieout.checks.compare.sides import Side
from tieout.checks.compare.utc_offsets import to_utc
from tieout.core.types import MOMENTS, NUMBERS, Kind, Type
from tieout.equality.canonical import in_utc
from tieout.equality.operand import Operand
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE, all_of, any_of, flag, only_if

_DOUBLE, _TIMESTAMP = Type(Kind.FLOAT, "", 64), Type(Kind.TIMESTAMP, scale=6)
# Every engine prints a float of so few digits with these same digits: 6 if it has 4 bytes, and 15 if it has 8.
_SHORT_SINGLE = r"-?(?:0|0\.0*[0-9]{1,6}|[1-9][0-9.]{0,6})"
_SHORT_DOUBLE = r"-?(?:0|0\.0*[0-9]{1,15}|[1-9][0-9.]{0,14})"
_ZERO_DATES = "('0000-00-00', '0000-00-00 00:00:00')"
_MOST_ARGUMENTS = 50  # of one CONCAT


def row_text(pairs: Sequence[ColumnPair], own: Side, other: Side) -> str:
    dialect = own.whole.dialect
    cells = (_Cell(pair, index, own, other) for index, pair in enumerate(pairs))
    parts = [part for cell in cells for part in (cell.token() or cell.unless_null("NULL"), "'|'")]
    while len(parts) > 1:
        parts = [dialect.concat(*parts[at : at + _MOST_ARGUMENTS]) for at in range(0, len(parts), _MOST_ARGUMENTS)]
    return parts[0]


def without_fingerprint(pairs: Sequence[ColumnPair], sides: Sequence[Side]) -> list[int]:
    """The pairs of columns in which every value but NULL is in doubt."""
    return [index for index, pair in enumerate(pairs) if _Cell(pair, index, sides[0], sides[1]).token() is None]


def is_shifted(index: int, own: Side, other: Side) -> bool:
    """Whether this side's zoneless times are moved to UTC to be compared."""
    first, second = (Operand("", side.type(index), str(side.dataset.zone)) for side in (own, other))
    return first.type.kind is not Kind.INSTANT and first.zone != "UTC" and in_utc(first, second)


@dataclass(frozen=True)
class _Cell:
    """One side of a pair. Its token is `N` for NULL, and either holds no `|` or starts with its length."""

    pair: ColumnPair
    index: int
    own: Side
    other: Side

    @property
    def dialect(self) -> Dialect:
        return self.own.whole.dialect

    @property
    def value(self) -> str:
        return self.own.value(self.index)

    @property
    def types(self) -> tuple[Type, Type]:
        return self.own.type(self.index), self.other.type(self.index)

    @property
    def mark(self) -> str:
        return ("'<'", "'>'")[self.own.number]

    @property
    def is_one_zone(self) -> bool:
        return str(self.own.dataset.zone) == str(self.other.dataset.zone)

    def token(self) -> str | None:
        """None if the pair has no fingerprint, which the other side then finds too."""
        own, other = self.types
        kinds = {own.kind, other.kind}
        if any(type.as_text and type.kind is not Kind.JSON for type in self.types):
            return None
        if self.pair.codes:
            return self._mapped()
        if kinds <= {*NUMBERS, Kind.BOOLEAN} or kinds == {Kind.FLOAT, Kind.TEXT}:
            return self._written() if own.kind is Kind.TEXT else self._number()
        if kinds <= MOMENTS:
            return self._moment()
        if kinds == {Kind.TIME}:
            return self.unless_null(self.dialect.shortest_text(self.value, own))
        if kinds <= {Kind.BINARY, Kind.UUID}:
            return self.unless_null(f"LOWER(REPLACE({self.dialect.to_text(self.value, own)}, '-', ''))")
        if is_read_back(own, other):
            is_timed = Kind.TIMESTAMP in (*kinds, self.pair.read_as)
            is_nested = any(type.kind is Kind.JSON and type.native not in ("json", "jsonb") for type in self.types)
            return None if is_nested or (is_timed and not self.is_one_zone) else self._written()
        is_alike = own == other and type(self.dialect) is type(self.other.whole.dialect) and self.is_one_zone
        return self._with_length(self.dialect.to_text(self.value, own)) if is_alike else None

    def unless_null(self, text: str) -> str:
        """The token of a value whose `text` holds no `|`, and is NULL where it is in doubt."""
        return f"CASE WHEN {self.value} IS NULL THEN 'N' ELSE COALESCE({text}, {self.mark}) END"

    def _with_length(self, text: str, is_certain: str = TRUE) -> str:
        dialect = self.dialect
        if Kind.FLOAT not in (type.kind for type in self.types):
            prefixed = dialect.concat(dialect.length(text), "':'", text)
        else:  # a float's own token has no length, so the text must be a number
            prefixed = f"CASE WHEN {dialect.matches(text, _SHORT_DOUBLE)} THEN {text} ELSE {self.mark} END"
        token = f"CASE WHEN {text} IS NULL THEN 'N' ELSE {prefixed} END"
        return token if is_certain == TRUE else f"CASE WHEN {is_certain} THEN {token} ELSE {self.mark} END"

    def _written(self) -> str:
        """Text opposite text, or opposite a value that is read back from the text that it prints as."""
        dialect, (own, other) = self.dialect, self.types
        wanted = self.pair.read_as if other.kind is Kind.TEXT else other.kind
        certain = []
        if own.kind is not Kind.TEXT:
            is_moment = own.kind in MOMENTS
            text = (
                dialect.shortest_text(self.value, own)
                if is_moment
                else normalized_text(dialect, ServerValue(self.value, own), set())
            )
            certain += [dialect.valid_moment(self.value, own)] * is_moment
        else:
            # When text is read as another type, letter case may count: in JSON it does.
            steps = self.pair.normalize - ({"case"} if wanted else set())
            text = normalized_text(dialect, ServerValue(self.value, own), steps)
            if wanted and (converted := self.own.portable(self.index, wanted, self.value)) != self.value:
                # In a file whose format is 1.000,5 the text 1.000 is not what a decimal 1.000 prints as.
                certain.append(" = ".join(map(dialect.binary_collate, (f"({converted})", self.value))))
        return self._with_length(text, any_of(f"{self.value} IS NULL", all_of(*certain)))

    def _mapped(self) -> str | None:
        values = [ServerValue(self.value, type) for type in self.types[:: -1 if self.own.number else 1]]
        found = None if self.pair.read_as else fingerprint(self.dialect, self.pair, *values, is_utc=False)
        if not found:
            return None
        result, is_listed = found.parts
        if self.own.number:
            return self._with_length(result.target)
        return self._with_length(result.source, f"{is_listed.source} = 1")

    def _number(self) -> str:
        dialect, value, (own, other) = self.dialect, self.value, self.types
        if own.kind is Kind.BOOLEAN:
            return self.unless_null(dialect.cast(flag(dialect.as_condition(value)), dialect.text_type))
        if own.kind is not Kind.FLOAT:
            text = (
                dialect.to_text(value, own) if own.scale else normalized_text(dialect, ServerValue(value, own), set())
            )
            is_one_scale = own.kind is other.kind and own.scale is not None and own.scale == other.scale
            is_whole = own.kind is Kind.INTEGER
            return self.unless_null(text if is_one_scale or is_whole else dialect.without_trailing_zeros(text, own))
        if other.kind is Kind.FLOAT and own.single == other.single:
            return self.unless_null(dialect.shortest_text(dialect.cast(value, dialect.double_type), _DOUBLE))
        text = dialect.shortest_text(dialect.as_double(value, own), _DOUBLE)
        return self.unless_null(only_if(dialect.matches(text, _SHORT_SINGLE if own.single else _SHORT_DOUBLE), text))

    def _moment(self) -> str | None:
        dialect, value, (own, other) = self.dialect, self.value, self.types
        is_any_shifted = is_shifted(self.index, self.own, self.other) or is_shifted(self.index, self.other, self.own)
        if is_any_shifted and any(type.native.endswith("ns") for type in self.types):
            return None
        if is_shifted(self.index, self.own, self.other):
            wall = dialect.cast(value, dialect.timestamp_type) if own.kind is Kind.DATE else value
            moved = to_utc(dialect, wall, str(self.own.dataset.zone), self.own.dataset.local)
            text = dialect.shortest_text(moved, _TIMESTAMP)
        else:
            text = dialect.shortest_text(value, own)
            if own.kind is Kind.DATE and other.kind is not Kind.DATE:
                text = dialect.concat(text, "' 00:00:00'")
        is_alike = own.kind is other.kind and not is_any_shifted
        token = self.unless_null(text if is_alike else only_if(dialect.valid_moment(value, own), text))
        if "zero_date_is_null" in self.pair.normalize and dialect.valid_moment(value, own) != TRUE:
            return f"CASE WHEN {dialect.shortest_text(value, own)} IN {_ZERO_DATES} THEN 'N' ELSE {token} END"
        return token
