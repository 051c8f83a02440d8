"""All that a profile finds out about one column."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from tieout.checks.profile.content import Content, Doubt, content_of
from tieout.checks.profile.counting import store_counts
from tieout.checks.profile.ranges import Range, moment_range, number_range
from tieout.checks.profile.spread import Spread
from tieout.checks.profile.tally import Tally, shown, tally_of
from tieout.checks.profile.text import Text, describe_text
from tieout.core.results.profile import ALL_VALUES, ColumnProfile, ValueCount
from tieout.core.types import MOMENTS, NUMBERS, Column, Kind
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.sql.casts import safe_cast
from tieout.sql.expressions import FALSE, all_of, negated

_ORDERED_AS_PRINTED = (Kind.BOOLEAN, Kind.UUID, Kind.TIME)


@dataclass
class Study:
    column: Column
    profile: ColumnProfile
    text: Text | None = None
    content: Content | None = None
    range: Range | None = None
    doubt: Doubt | None = None
    read_values: list[ValueCount] = field(default_factory=list)  # a short list of text, as the numbers or dates in it

    @property
    def rows(self) -> int:
        return self.profile.null + self.profile.empty + self.profile.filled

    @property
    def kind(self) -> Kind:
        """What its values are, whatever they are stored as."""
        return Kind(self.profile.reads_as or self.profile.type)

    @property
    def spread(self) -> Spread | None:
        return self.range.spread if self.range else None

    @property
    def lists_all(self) -> bool:
        return len(self.profile.values) == self.profile.distinct


def study_column(dataset: Dataset, source: Relation, column: Column, *, top: int, masked: bool, rows: int) -> Study:
    """`rows` is what `rows_to_plan_for` gave."""
    with ExitStack() as cleanup:
        tally = tally_of(source, column.name, cleanup)
        # A result shows just the grouping. What follows it is long, and some of it holds values as bounds.
        log = dataset.session.log
        log.append(tally.relation.sql[1:-1])
        cleanup.callback(log.__delitem__, slice(len(log), None))
        if isinstance(engine := source.engine, DuckDB):
            tally = tally.kept_in(engine, store_counts(engine, tally.relation, source, column.name, rows))
        elif not masked:
            tally = tally.fetched(dataset.session)
        empty = tally.dialect.is_empty("v") if source.types[column.name].is_text else FALSE
        is_filled = all_of("v IS NOT NULL", negated(empty))
        study = Study(column, _counts(tally, column, empty, is_filled, masked))
        if study.profile.filled and not masked:
            filled = tally.where(is_filled)
            _list_values(study, filled, source, top)
            _describe(study, filled, dataset, source)
        return study


def _counts(tally: Tally, column: Column, is_empty: str, is_filled: str, masked: bool) -> ColumnProfile:
    conditions = {"null": "v IS NULL", "empty": is_empty, "filled": is_filled}
    aggregates = {name: tally.rows_where(condition) for name, condition in conditions.items()}
    found = tally.figures({**aggregates, "distinct": tally.dialect.count_where(is_filled)})
    null, empty, filled, distinct = (int(found[name]) for name in ("null", "empty", "filled", "distinct"))
    return ColumnProfile(
        type=column.type.kind.value,
        masked=masked,
        null=null,
        empty=empty,
        filled=filled,
        distinct=distinct,
        unique=0 < distinct == filled,
    )


def _list_values(study: Study, tally: Tally, source: Relation, top: int) -> None:
    dialect, type = tally.dialect, source.types[study.column.name]
    by_size = []
    if type.as_text and type.kind in NUMBERS:  # so that 9 precedes 10, as it does on any other engine
        by_size = [dialect.cast(safe_cast(dialect, "v", type, Kind.DECIMAL).guarded, dialect.double_type)]
    study.profile.values = tally.commonest(
        ALL_VALUES if study.profile.distinct <= ALL_VALUES else top, *by_size, type=type
    )


def _describe(study: Study, tally: Tally, dataset: Dataset, source: Relation) -> None:
    profile, kind, stored = study.profile, study.column.type.kind, source.types[study.column.name]
    if kind is Kind.TEXT:
        study.text = describe_text(tally, profile.filled)
        profile.lengths, profile.shapes = study.text.lengths, study.text.shapes
    if stored.is_text and not dataset.database.syntax.is_bits(study.column.type):
        found = content_of(tally, profile, dataset, source, study.column.name)
        study.content, study.doubt = (None, found) if isinstance(found, Doubt) else (found, None)
    if study.content:
        study.range = _range(study.content.tally, study.content.kind, as_stored=False)
        study.range.min, study.range.max = study.content.exact_ends or (study.range.min, study.range.max)
        if kind is Kind.TEXT and not study.content.misfit_rows:
            profile.reads_as = study.content.kind.value
        if study.lists_all and not study.content.misfit_rows:
            study.read_values = study.content.tally.commonest(profile.distinct)
    elif kind in NUMBERS | MOMENTS and not stored.is_text:
        study.range = _range(tally, kind, as_stored=True)

    if study.range and study.kind is not Kind.TEXT:
        profile.min, profile.max, profile.avg = study.range.min, study.range.max, study.range.avg
    elif study.text:
        profile.min, profile.max = study.text.min, study.text.max
    elif kind in _ORDERED_AS_PRINTED:
        ends = tally.rows(f"{tally.extreme('MIN')}, {tally.extreme('MAX')}")[0]
        profile.min, profile.max = (shown(end, stored) for end in ends)


def _range(tally: Tally, kind: Kind, *, as_stored: bool) -> Range:
    return moment_range(tally, kind) if kind in MOMENTS else number_range(tally, as_stored=as_stored)
