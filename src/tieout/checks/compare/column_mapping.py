"""Pairs each source column with a target column, and gives each pair its settings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.core.errors import Place, SuiteError
from tieout.core.names import folded, pair_names
from tieout.core.privacy import private
from tieout.core.types import Kind, find_name
from tieout.core.units import Tolerance, format_count
from tieout.datasets.dataset import Dataset
from tieout.suite.compare import CompareSpec, PairSpec
from tieout.suite.document import Scalar
from tieout.suite.fields import UserSql

_BARE_NAME = re.compile(r"(?!(?i:null|true|false|current_date)$)[^\W\d]\w*")
_READ_AS = {"number": Kind.DECIMAL, "date": Kind.TIMESTAMP, None: None}


@dataclass(frozen=True)
class ColumnRef:
    """One side of a pair: a column, or users' SQL."""

    name: str  # in the relation that is selected
    names: frozenset[str]  # the columns that it names
    reads: frozenset[str]  # those, and the masked ones that it may read without naming them
    sql: UserSql | None = None

    def __str__(self) -> str:
        return str(self.sql or self.name)


@dataclass(frozen=True)
class ColumnPair:
    name: str
    source: ColumnRef
    target: ColumnRef
    is_key: bool = False
    masked: bool = False
    normalize: frozenset[str] = frozenset()
    own_normalize: Sequence[str] | None = None  # as its entry under `columns` has it
    codes: Mapping[Scalar | None, Scalar | None] | None = None
    tolerance: Tolerance | None = None
    read_as: Kind | None = None  # what its text is read as, by `as` or by a file's stated format
    is_padded: bool = False  # by `as: number`: 007 is 7, and no code
    uses_other_format: int | None = None  # the side whose text is read in the other side's format
    at: Place | None = None


@dataclass(frozen=True)
class ColumnMapping:
    pairs: list[ColumnPair]  # the key's columns come first
    source_only: list[str]
    target_only: list[str]
    key_from: str | None  # the table whose primary key was taken

    @property
    def key(self) -> list[str]:
        return [pair.name for pair in self.pairs if pair.is_key]


def map_columns(spec: CompareSpec, source: Dataset, target: Dataset) -> ColumnMapping:
    loose = spec.names == "loose"
    if loose:
        spec = _with_real_names(spec, source, target)
    stated = _stated(spec, source, target)
    ignored = _ignored(spec, source, target, stated)
    for pair, settings in zip(stated.values(), spec.columns.values(), strict=True):
        if pair.name in ignored and (settings.map or settings.tolerance or settings.normalize or settings.read_as):
            raise SuiteError(f"`{pair.name}` is ignored, so its entry under `columns` would have no effect", pair.at)
    pairs, source_only = {}, []
    source_names, target_names = _by_folded(source), _by_folded(target)
    read = {name for pair in stated.values() for name in pair.source.names}
    partners = _loose_partners(spec, source, target, stated, ignored) if loose else {}
    for name in (name for name in _names(source) if name not in ignored):
        if name in stated:
            pairs[name] = stated[name]
        elif (
            partner := partners.get(name)
            if loose
            else _same_name(name, source_names[name.casefold()], target_names[name.casefold()], spec.place())
        ) is not None:
            pairs[name] = ColumnPair(name, _column(name), _column(partner), normalize=frozenset(spec.normalize))
        elif name not in read:
            source_only.append(name)
    pairs |= {name: pair for name, pair in stated.items() if name not in ignored}
    taken = {name for pair in pairs.values() for name in pair.target.names}
    if not taken and not any(pair.target.sql for pair in pairs.values()):
        raise SuiteError(
            f"no column is left to compare: the source has {_listed(source)} and the target has {_listed(target)}"
        )
    unwanted = {folded(name, loose=loose) for name in ignored}
    target_only = [name for name in _names(target) if name not in taken and folded(name, loose=loose) not in unwanted]
    key, table = [_key_name(name, pairs, source_only, ignored) for name in spec.key], None
    if not key and spec.use_primary_key:
        key, table = _primary_key(source, target, pairs)
        # `tieout diff` sets it by default, and then it has no place in a suite.
        if not key and not spec.is_for_many and (at := spec.place("use_primary_key")):
            raise SuiteError("neither side has a primary key among the compared columns; give a `key`", at)
    ordered = [replace(pairs[name], is_key=True) for name in dict.fromkeys(key)]
    ordered += [pair for name, pair in pairs.items() if name not in key]
    _check_tolerances(spec, ordered)
    if source.blank_is_null or target.blank_is_null:
        ordered = [replace(pair, normalize=pair.normalize | {"empty_is_null"}) for pair in ordered]
    ordered = [replace(pair, name=_display_name(pair, spec, source_names[pair.name.casefold()])) for pair in ordered]
    return ColumnMapping(_with_masks(ordered, source, target), source_only, target_only, table)


def _with_real_names(spec: CompareSpec, source: Dataset, target: Dataset) -> CompareSpec:
    """Under `names: loose`: the settings with each column spelt as its table spells it."""

    def real(typed: Scalar, dataset: Dataset) -> Scalar:
        alike = [name for name in _names(dataset) if folded(name, loose=True) == folded(typed, loose=True)]
        return Scalar.of(alike[0], at=typed.at) if len(alike) == 1 else typed

    columns = {}
    for typed, settings in spec.columns.items():
        name = typed if settings.source else real(typed, source)
        if name in columns:
            raise SuiteError(f"`columns` names `{name}` twice", typed.at)
        partner = settings.target or real(typed, target)
        columns[name] = settings if partner == name else settings.model_copy(update={"target": partner})
    key, ignore = ([real(typed, source) for typed in names] for names in (spec.key, spec.ignore))
    return spec.model_copy(update={"columns": columns, "key": key, "ignore": ignore})


def _loose_partners(
    spec: CompareSpec, source: Dataset, target: Dataset, stated: Mapping[str, ColumnPair], ignored: set[str]
) -> dict[str, str]:
    ours = [name for name in _names(source) if name not in stated and name not in ignored]
    taken = {pair.target.name for pair in stated.values()} - {*ours}
    pairing = pair_names(ours, [name for name in _names(target) if name not in taken | ignored], loose=True)
    if why := next(iter(pairing.ambiguous.values()), None):
        raise SuiteError(f"column {why}; name the partner under `columns`", spec.place())
    return pairing.partners


def _display_name(pair: ColumnPair, spec: CompareSpec, alike: Sequence[str]) -> str:
    """A pair's name in results: the source's, but in lower case if the target or the suite has it so."""
    lower = pair.name.lower()
    is_known = lower == pair.target.name or lower in spec.columns
    return lower if is_known and len(alike) == 1 else pair.name


def _names(dataset: Dataset) -> list[str]:
    return [column.name for column in dataset.columns]


def _listed(dataset: Dataset) -> str:
    names = ", ".join(f"`{name}`" for name in _names(dataset)[:4]) + (", ..." if len(dataset.columns) > 4 else "")
    return private(names, format_count(len(dataset.columns), "column"))


def _column(name: str) -> ColumnRef:
    return ColumnRef(name, frozenset({name}), frozenset({name}))


def _same_but_for_case(name: str, dataset: Dataset) -> list[str]:
    return [other for other in _names(dataset) if other.casefold() == name.casefold()]


def _by_folded(dataset: Dataset) -> defaultdict[str, list[str]]:
    names = defaultdict(list)
    for name in _names(dataset):
        names[name.casefold()].append(name)
    return names


def _same_name(name: str, own: Sequence[str], alike: Sequence[str], at: Place | None) -> str | None:
    """The target's column for a source column. `own` and `alike` are each side's columns of this name, in any case."""
    if name in alike:
        return name
    # Of `id` and `ID` in the source, only the one in the same letter case is the partner of `id`.
    free = [other for other in alike if other not in own]
    return find_name(name, free, "column", at) if free else None


def _stated(spec: CompareSpec, source: Dataset, target: Dataset) -> dict[str, ColumnPair]:
    pairs: dict[str, ColumnPair] = {}
    for number, (typed, settings) in enumerate(spec.columns.items()):
        name = source.column(typed).name if _same_but_for_case(typed, source) or not settings.source else str(typed)
        if name in pairs:
            raise SuiteError(f"`columns` names `{name}` twice", typed.at)
        pairs[name] = ColumnPair(
            name,
            _column_ref(settings.source, typed, source, number),
            _column_ref(settings.target, typed, target, number),
            normalize=_normalize(spec, settings),
            own_normalize=settings.normalize,
            codes=settings.map,
            tolerance=settings.tolerance,
            read_as=_READ_AS[settings.read_as],
            is_padded=settings.read_as == "number",
            at=typed.at,
        )
    return pairs


def _normalize(spec: CompareSpec, settings: PairSpec) -> frozenset[str]:
    return frozenset(spec.normalize if settings.normalize is None else settings.normalize)


def _column_ref(typed: Scalar | None, default: Scalar, dataset: Dataset, number: int) -> ColumnRef:
    if typed is None or _same_but_for_case(typed, dataset) or _BARE_NAME.fullmatch(typed):
        try:
            return _column(dataset.column(default if typed is None else typed).name)
        except SuiteError as error:
            raise SuiteError(f"`{dataset.name}`: {error.message}", error.at) from None
    sql = UserSql(typed.parts, typed.at)
    return ColumnRef(f"tieout_{number}", frozenset(dataset.named(sql)), frozenset(dataset.mentioned(sql)), sql)


def _ignored(spec: CompareSpec, source: Dataset, target: Dataset, stated: Mapping[str, ColumnPair]) -> set[str]:
    """The ignored columns' source names. A renamed column may be given by either of its names."""
    own = list(dict.fromkeys([*_names(source), *stated]))
    ignored = set()
    for typed in spec.ignore:
        is_own = any(name.casefold() == typed.casefold() for name in own)
        name = find_name(typed, own if is_own else list(dict.fromkeys([*own, *_names(target)])), "column", typed.at)
        ignored |= {name, *(pair.name for pair in stated.values() if not is_own and pair.target.name == name)}
    return ignored


def _key_name(typed: Scalar, pairs: Mapping[str, ColumnPair], source_only: Sequence[str], ignored: set[str]) -> str:
    renamed = {p.target.name: p.name for p in pairs.values() if not p.target.sql}
    own = [*pairs, *source_only, *ignored]
    is_own = any(name.casefold() == typed.casefold() for name in own)
    name = find_name(typed, own if is_own else list(dict.fromkeys([*renamed, *own])), "column", typed.at)
    if name in source_only:
        raise SuiteError(f"the target has no column `{name}` for the key; name its partner under `columns`", typed.at)
    if name in ignored:
        raise SuiteError(f"`{name}` is part of the key, so it cannot be ignored", typed.at)
    return name if is_own else renamed[name]


def _primary_key(source: Dataset, target: Dataset, pairs: Mapping[str, ColumnPair]) -> tuple[list[str], str | None]:
    by_source = {pair.source.name: pair.name for pair in pairs.values()}
    by_target = {pair.target.name: pair.name for pair in pairs.values()}
    for dataset, paired in ((source, by_source), (target, by_target)):
        columns = dataset.primary_key()
        if columns and all(name in paired for name in columns):
            return [paired[name] for name in columns], dataset.spec.table
    return [], None


def _check_tolerances(spec: CompareSpec, pairs: Sequence[ColumnPair]) -> None:
    tolerant = [pair for pair in pairs if pair.tolerance]
    if (tolerant or (spec.tolerance and not spec.is_for_many)) and not pairs[0].is_key:
        at = tolerant[0].at if tolerant else spec.place("tolerance")
        raise SuiteError("a `tolerance` needs a `key`, to tell which rows to compare", at)
    for pair in tolerant:
        if pair.is_key:
            raise SuiteError(f"`{pair.name}` is part of the key, so it cannot have a `tolerance`", pair.at)


def _with_masks(pairs: list[ColumnPair], source: Dataset, target: Dataset) -> list[ColumnPair]:
    """Also mask each masked column's partner, any column of the same name, and whatever reads one of them."""
    hidden = {name.casefold() for name in source.masked | target.masked}
    reads = [{name.casefold() for name in pair.source.reads | pair.target.reads} for pair in pairs]
    while spread := {name for names in reads if names & hidden for name in names} - hidden:
        hidden |= spread
    return [replace(pair, masked=bool(names & hidden)) for pair, names in zip(pairs, reads, strict=True)]
