"""Works out the scope of a check and of a run, from the suite and from what was found while reading."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from tieout.core.errors import TieoutError
from tieout.core.privacy import MASK, without_login, without_passwords
from tieout.core.results.base import rewritten
from tieout.core.results.scope import ColumnScope, DataScope, RunScope, Scope
from tieout.datasets.session import Session
from tieout.engines.address import Address
from tieout.suite.fields import CheckSpec
from tieout.suite.files import FileOptions
from tieout.suite.model import Suite

if TYPE_CHECKING:
    from tieout.suite.compare import CompareSpec, PairSpec
    from tieout.suite.freshness import FreshnessSpec
    from tieout.suite.profile import ProfileSpec
    from tieout.suite.rules import RulesSpec

_SECRET_NAME = re.compile(r"(?i)pass(word|wd|phrase)|pwd|secret|token|credential|api_?key")


def check_scope(spec: CheckSpec, session: Session) -> Scope:
    scope = Scope()
    roles: list[str] = []  # of `spec.datasets()`, in order
    match spec.kind:
        case "compare":
            roles, scope = ["source", "target"], _compare_scope(cast("CompareSpec", spec), session.suite)
        case "rules":
            rules = cast("RulesSpec", spec).rules
            roles = ["data"]
            filters = [part.where for rule in rules for part in (rule, rule.same_as) if part and part.where]
            scope.rule_filters = list(dict.fromkeys(map(str, filters)))
        case "profile":
            roles, scope.only_columns = ["data", "against"], list(map(str, cast("ProfileSpec", spec).columns or []))
        case "freshness":
            scope.data = list(_freshness_data(cast("FreshnessSpec", spec), session))
    names = [] if scope.data else spec.datasets()
    others = dict.fromkeys(name for name in names[len(roles) :] if name not in names[: len(roles)])
    scope.data += [_dataset(role, name, session) for role, name in zip(roles, names, strict=False)]
    scope.data += [_dataset("other", name, session) for name in others]
    return rewritten(scope, session.suite.secrets.scrub)


def run_scope(suite: Suite, ran: Collection[str]) -> RunScope:
    variables = dict(suite.clock_variables)
    for name, value in suite.variables.items():
        shown = MASK if _SECRET_NAME.search(name) else without_passwords(suite.secrets.scrub(value.text))
        variables[name] = f"${{{name}}}" if value.from_environment else shown
    return RunScope(variables=variables, checks_left_out=[name for name in suite.checks if name not in ran])


def _compare_scope(spec: "CompareSpec", suite: Suite) -> Scope:
    masked = {column.casefold() for name in spec.datasets() for column in suite.datasets[name].mask}
    allowed = spec.max_differences
    return Scope(
        where=str(spec.where) if spec.where else None,
        ignored_columns=list(map(str, spec.ignore)),
        tolerances=list(map(str, spec.tolerance)),
        normalize=list(spec.normalize),
        columns={str(name): _column_scope(name, terms, masked) for name, terms in spec.columns.items()},
        max_differences=f"{allowed.amount:f}{'%' * allowed.is_share}" if allowed.amount else None,
    )


def _column_scope(name: str, terms: "PairSpec", masked: set[str]) -> ColumnScope:
    codes = {str("NULL" if code is None else code): result for code, result in (terms.map or {}).items()}
    is_masked = masked & {name.casefold(), *re.findall(r"\w+", f"{terms.source} {terms.target}".casefold())}
    return ColumnScope(
        source=terms.source and terms.source.typed,
        target=terms.target and terms.target.typed,
        map={MASK: MASK} if codes and is_masked else dict(codes),
        tolerance=str(terms.tolerance) if terms.tolerance else None,
        normalize=None if terms.normalize is None else list(terms.normalize),
        read_as=terms.read_as,
    )


def _freshness_data(spec: "FreshnessSpec", session: Session) -> Iterator[DataScope]:
    if (mark := spec.watermark) and mark.dataset:
        yield _dataset("watermark", mark.dataset, session)
    elif mark and mark.connection:
        yield _service("watermark", mark.connection, session.suite, database=mark.model, table=mark.table)
    for stage in spec.stages:
        if stage.runs:
            yield _dataset("stage", stage.runs, session)
        elif stage.connection:
            yield _service("stage", stage.connection, session.suite, job=stage.job)


def _service(role: str, name: str, suite: Suite, **names: str | None) -> DataScope:
    service = suite.services[name]
    scope = DataScope(role=role, name=str(name), engine=service.type, path=getattr(service, "path", None))
    scope.host = urlsplit(getattr(service, "url", "")).netloc or None
    scope.database, scope.table, scope.job = (names.get(key) for key in ("database", "table", "job"))
    return scope


def _dataset(role: str, name: str, session: Session) -> DataScope:
    suite, spec = session.suite, session.suite.datasets[name]
    scope = DataScope(role=role, name=str(name), engine="dataframe", masked=list(map(str, spec.mask)))
    scope.where = str(spec.where) if spec.where else None
    if name in suite.frames:
        return scope
    if spec.file:
        scope.engine, scope.path = "file", without_login(spec.file)
        keys = [key for key in FileOptions.model_fields if key in spec.model_fields_set - {"storage", "layout"}]
        scope.read_with = {key: _typed(getattr(spec, key)) for key in keys}
        if (opened := session.datasets.get(name)) and opened.loaded:
            scope.files_left_out = list(opened.loaded.left_out)
    elif spec.connection:
        connection = suite.connections[spec.connection]
        scope.engine = connection.scheme.partition("+")[0]
        scope.table, scope.query = spec.table and str(spec.table), str(spec.query) if spec.query else None
        with suppress(TieoutError):  # the check has said what is wrong with the URL
            address = Address.of(connection)
            scope.host = address.server or address.options.get("host") or address.options.get("unix_socket")
            scope.database = address.database or address.options.get("dbname")
    return scope


def _typed(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_typed(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
