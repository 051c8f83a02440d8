"""dbt Core, by the run_results.json that each invocation leaves. A job is one model, or else the whole project."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta

from tieout.core.errors import DataError, did_you_mean
from tieout.services.dbt_files import Invocation, Node, project_models, read_invocations
from tieout.services.runs import SUBSET, ListedRun, Pages, normalize_status, status_map
from tieout.suite.freshness import Outcome
from tieout.suite.services import DbtSpec

STATUSES = status_map(success="success pass warn noop reused", failed="error fail runtimeerror partialsuccess skipped")

_BY_WEIGHT = ("skipped", "success", "running", "failed", None)  # an invocation takes the last of these that a node has
_WIND_DOWN = timedelta(seconds=30)  # dbt ends sooner than this after its last node, unless it was waiting for another


def runs(spec: DbtSpec, job: str | None, known: Mapping[str, Outcome]) -> Pages:
    invocations = read_invocations(spec)
    builds = _for_target(spec, [found for found in invocations if found.tables])
    if listed := [*(_of_model(builds, job, known) if job else _of_project(builds, known))]:
        yield listed
        return
    wrote = ", ".join(sorted({f"`dbt {found.command}`" for found in builds or invocations}))
    if not builds:
        raise DataError(
            f"{spec.path} is from {wrote}, which built no table in full; keep a copy of it after each build"
        )
    if job:
        tables = {node.name for found in builds for node in found.tables}
        raise DataError(f"no run in {spec.path} built `{job}`{did_you_mean(job, tables)}")
    if all(found.is_retry for found in builds):
        raise DataError(f"{spec.path} has a `dbt retry` but not the run that it resumed; keep a copy of each")
    raise DataError(
        f"{spec.path} is from {wrote}, which was partial or interrupted; "
        "name a model in `job`, or keep a copy of the file after each build"
    )


def _for_target(spec: DbtSpec, builds: list[Invocation]) -> list[Invocation]:
    """The builds for `target`. One with no recorded target used the default, which counts if no build names it."""
    targets = {found.target for found in builds}
    names = ", ".join(sorted(f"`{target}`" if target else "the profile's default" for target in targets))
    if spec.target is None:
        if len(targets) > 1:
            raise DataError(f"{spec.path} has builds for several targets ({names}); set `target`", spec.place())
        return builds
    wanted = spec.target if spec.target in targets else None
    if builds and not wanted:
        hint = did_you_mean(spec.target, filter(None, targets))
        if hint or None not in targets:
            message = f"{spec.path} has no build for the target `{spec.target}`, only for {names}{hint}"
            raise DataError(message, spec.place("target"))
    return [found for found in builds if found.target == wanted]


def _of_model(builds: list[Invocation], job: str, known: Mapping[str, Outcome]) -> Iterator[ListedRun]:
    began = None
    for found in builds:
        if not (nodes := [node for node in found.tables if job in (node.id, node.name)]):  # one for each version
            continue
        status = _status(nodes, known)
        # A model that was skipped has no times, and must not seem to have run beside its parents.
        untimed = found.start if known.get(normalize_status(status)) == "success" else found.end
        start, end = min(node.start or untimed for node in nodes), max(node.end or found.end for node in nodes)
        began = began if found.is_retry else None
        yield ListedRun(status, start, end, first_start=began)
        if normalize_status(status) == "partialsuccess":  # a retry runs only the batches that failed
            began = began or start


def _of_project(builds: list[Invocation], known: Mapping[str, Outcome]) -> Iterator[ListedRun]:
    whole = [found for found in builds if not found.selects and not found.is_retry]
    interrupted = {id(found) for found in _interrupted(whole)}
    began = None
    for found in builds:
        status = _status((node for node in found.nodes if node.kind != "exposure"), known)
        if found.is_retry:  # it completes the failed build before it, and builds on what that one read
            if began:
                yield ListedRun(status, found.start, found.end, first_start=began)
            continue
        counts = id(found) not in interrupted and (not found.selects or known[SUBSET] == "success")
        failed = any(STATUSES.get(normalize_status(node.status)) == "failed" for node in found.nodes)
        began = found.start if counts and failed else None
        if counts:
            yield ListedRun(status, found.start, found.end)


def _interrupted(builds: list[Invocation]) -> Iterator[Invocation]:
    """The builds that were interrupted. dbt does not mark them: it writes only the nodes that had ended.

    The manifest tells which are missing. Without it, the last complete build does, and a model that is missing from
    two builds in a row is taken to have left the project.
    """
    complete: set[str] = set()
    before = None
    for found in builds:
        models = found.models
        missing = complete - models
        # A manifest is large, so it is read only where it may matter.
        if (missing or not complete or found is builds[-1]) and (project := project_models(found)) is not None:
            is_cut = bool(project - models)
        else:
            waited = found.end - max((node.end for node in found.nodes if node.end), default=found.end) > _WIND_DOWN
            is_cut = bool(missing) and (waited or (models < complete and models != before))
        before = models
        if is_cut:
            yield found
        else:
            complete = models


def _status(nodes: Iterable[Node], known: Mapping[str, Outcome]) -> str:
    return max((node.status for node in nodes), key=lambda word: _BY_WEIGHT.index(known.get(normalize_status(word))))
