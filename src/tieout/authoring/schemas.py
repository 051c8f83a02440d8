"""`tieout diff` on two schemas: a compare check for each pair of tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, cast

from tieout.authoring.arguments import SuiteBuilder, as_typed, is_database, split_table
from tieout.core.errors import SuiteError, TieoutError, did_you_mean, unknown
from tieout.core.results.base import CheckResult, RunResult, Status
from tieout.core.results.compare import CompareResult
from tieout.core.types import find_name
from tieout.datasets.session import Session
from tieout.runner.baselines import Baselines
from tieout.runner.checks import run_checks, run_result
from tieout.runner.options import Options
from tieout.runner.threads import Sessions, run_tasks
from tieout.suite.compare import CompareSpec


@dataclass
class _Schema:
    side: str
    name: list[str]  # empty for the connection's own
    columns: dict[str, set[str]]  # of each table, without letter case; only read if they are needed
    tables_left_out: list[str] = field(default_factory=list)  # by a pattern or by `exclude`
    schemas_left_out: list[str] = field(default_factory=list)  # that hold tables, when no schema was named

    def table(self, table: str) -> str:
        return ".".join('"' + part.replace('"', '""') + '"' for part in (*self.name, table))

    def having(self, table: str, columns: Sequence[str]) -> list[str]:
        return [column for column in columns if column.casefold() in self.columns[table]]


def is_schema(data: object) -> bool:
    """A connection with no table after it, or with a pattern such as `#sales.*`."""
    return isinstance(data, str) and is_database(data) and (not (table := split_table(data)[1]) or "*" in table)


def diff_schemas(
    builder: SuiteBuilder,
    data: Mapping[str, str],
    dataset_keys: Mapping[str, dict[str, Any]],
    check_keys: dict[str, Any],
    exclude: str | Sequence[str],
    options: Options,
) -> RunResult:
    """Compare each pair of tables. `data` and `dataset_keys` are by side."""
    started = datetime.now(UTC)
    if "columns" in check_keys:
        raise SuiteError("`columns` is for one table: name it, or write a suite")
    ignored = _listed(check_keys.get("ignore"))
    masked = [column for keys in dataset_keys.values() for column in _listed(keys.get("mask"))]
    source, target = _read_schemas(builder, data, _listed(exclude), with_columns=bool(ignored or masked))
    known = {column for schema in (source, target) for columns in schema.columns.values() for column in columns}
    for column in (*ignored, *masked):
        if column.casefold() not in known:
            raise unknown("table has the column", column, known)

    pairs = _pairs(list(source.columns), list(target.columns))
    for name, partner in pairs.items():
        for schema, table in ((source, name), (target, partner)):
            keys = {**dataset_keys[schema.side], "mask": schema.having(table, masked)}
            builder.table(f"{schema.side} {name}", schema.side, schema.table(table), keys)
        ignore = list({*source.having(name, ignored), *target.having(partner, ignored)})
        sides = {side: as_typed(f"{side} {name}") for side in data}
        builder.check(name, "compare", {**check_keys, **sides, "ignore": ignore, "allow_empty": True})
        builder.suite.checks[name] = cast(CompareSpec, builder.suite.checks[name]).for_many_tables()
    compared = [
        replace(check, source=check.name, target=pairs[check.name]) if isinstance(check, CompareResult) else check
        for check in run_checks(builder.suite, list(pairs), options, Baselines())
    ]
    _drop_unused_settings(compared)
    all_empty = all(isinstance(c, CompareResult) and not c.source_rows + c.target_rows for c in compared)
    if all_empty and not check_keys.get("allow_empty"):
        compared = [replace(check, status=Status.FAIL, message="every table is empty") for check in compared]
    checks = [*compared, *_unpaired(source, target, pairs), *_other_schemas(source, target)]
    run = run_result(builder.suite, checks, started)
    run.scope.tables_left_out = sorted({*source.tables_left_out, *target.tables_left_out})
    run.scope.schemas_left_out = sorted({*source.schemas_left_out, *target.schemas_left_out})
    return run


def _drop_unused_settings(checks: Sequence[CheckResult]) -> None:
    """Take out of each table's scope what did not suit it. A setting that suits no table is an error."""
    judged = [check for check in checks if isinstance(check, CompareResult)]
    for setting in judged[0].unused_settings if judged and len(judged) == len(checks) else []:
        if all(setting in check.unused_settings for check in judged):
            raise SuiteError(f"`{setting}` suits no column of any table")
    for check in judged:
        scope = check.scope
        scope.tolerances = [each for each in scope.tolerances if f"tolerance: {each}" not in check.unused_settings]
        scope.normalize = [] if "normalize" in check.unused_settings else scope.normalize


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def _read_schemas(
    builder: SuiteBuilder, data: Mapping[str, str], exclude: Sequence[str], *, with_columns: bool
) -> list[_Schema]:
    def read(side: str, sessions: Sessions) -> _Schema:
        with sessions.open(side) as session:
            try:
                return _read_schema(session, side, split_table(data[side])[1], exclude, with_columns)
            except TieoutError as error:
                raise TieoutError(builder.suite.secrets.scrub(f"the {side}: {error}")) from None

    for side, given in data.items():
        builder.connection(side, split_table(given)[0])
    schemas = run_tasks(builder.suite, {side: partial(read, side) for side in data}, 2, lambda _: None)
    if not schemas[0].columns:
        raise SuiteError("the source has no tables to compare; name a schema as in URL#sales.*")
    return schemas


def _read_schema(session: Session, side: str, pattern: str, exclude: Sequence[str], with_columns: bool) -> _Schema:
    database = session.connect(session.suite.connections[side])
    named, _, pattern = pattern.rpartition(".")
    schema = _Schema(side, [find_name(named, database.schemas(), "schema")] if named else [], {})
    for table in database.tables(*schema.name):
        folded = table.casefold()
        if fnmatchcase(folded, pattern.casefold() or "*") and not any(
            fnmatchcase(folded, x.casefold()) for x in exclude
        ):
            columns = database.table_columns([*schema.name, table]).known if with_columns else []
            schema.columns[table] = {column.name.casefold() for column in columns}
        else:
            schema.tables_left_out.append(table)
    schema.schemas_left_out = [] if named else database.other_schemas()
    return schema


def _pairs(sources: list[str], targets: list[str]) -> dict[str, str]:
    """Pair tables by name, ignoring letter case where that is unambiguous."""
    pairs = {name: name for name in set(sources) & set(targets)}
    alike: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((sources, targets)):
        for name in set(names) - pairs.keys():
            alike[name.casefold()][side].append(name)
    pairs |= {ours[0]: theirs[0] for ours, theirs in alike.values() if len(ours) == len(theirs) == 1}
    return dict(sorted(pairs.items()))


def _unpaired(source: _Schema, target: _Schema, pairs: Mapping[str, str]) -> list[CheckResult]:
    added = sorted(target.columns.keys() - pairs.values())
    lost = {
        table: did_you_mean(table, added).replace("did you mean", "is it")
        for table in source.columns
        if table not in pairs
    }
    return [
        *(
            CheckResult(name=name, kind="compare", status=Status.WARN, message="only the target has this table")
            for name in added
        ),
        *(
            CheckResult(name=name, kind="compare", status=Status.FAIL, message=f"the target lacks this table{hint}")
            for name, hint in lost.items()
        ),
    ]


def _other_schemas(*schemas: _Schema) -> list[CheckResult]:
    """A warning for each schema that holds tables and was left out only because none was named."""
    sides: defaultdict[str, list[str]] = defaultdict(list)
    for schema in schemas:
        for name in schema.schemas_left_out:
            sides[name].append(schema.side)
    advice = "holds tables and was not compared; name the schema that is meant, as in URL#{}.*"
    return [
        CheckResult(
            name=f"{name}.*",
            kind="compare",
            status=Status.WARN,
            message=f"this schema of the {' and the '.join(found)} {advice.format(name)}",
        )
        for name, found in sides.items()
    ]
