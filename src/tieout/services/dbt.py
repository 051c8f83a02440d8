"""dbt Core, by the run_results.json that each invocation leaves. A job is one model, or else the whole invocation."""

import glob
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from tieout.core.errors import DataError, did_you_mean
from tieout.services.runs import Listed, Pages, meanings, moment, spelling
from tieout.suite.freshness import Outcome
from tieout.suite.services import DbtSpec

MAX_FILES = 2000
MAX_BYTES = 256 * 2**20

STATUSES = meanings(success="success pass warn noop reused", failed="error fail runtimeerror partialsuccess skipped")

_LOADS = ("run", "build", "seed", "snapshot", "retry")
_TABLES = ("model.", "seed.", "snapshot.")
_BY_WEIGHT = ("skipped", "success", "running", "failed", None)  # the heaviest of its nodes' is an invocation's


@dataclass(frozen=True)
class _Invocation:
    command: str
    is_retry: bool
    failed: bool  # by dbt's own lights, so that a retry may follow
    tables: set[str]  # that it built, or tried to
    status: str | None  # None if it is no run of the job
    start: datetime
    end: datetime


def runs(spec: DbtSpec, job: str | None, known: Mapping[str, Outcome]) -> Pages:
    invocations = sorted((_read(path, job, known) for path in _files(spec)), key=lambda found: found.end)
    listed, began = [], None
    for found in invocations:
        if found.tables and not found.is_retry:
            began = found.start if found.failed else None
        if not found.status:
            continue
        if began or not found.is_retry:  # a retry builds on what was read before it
            listed.append(Listed(found.status, found.start, found.end, first_start=began))
        elif found is invocations[-1]:
            raise DataError(f"{spec.path} has a `dbt retry` but not the run that it resumed; keep a copy of each")
    if listed:
        yield listed
    elif job and (tables := {table for found in invocations for table in found.tables}):
        raise DataError(f"no run in {spec.path} built `{job}`{did_you_mean(job, tables)}")
    else:
        wrote = ", ".join(sorted({f"`dbt {found.command}`" for found in invocations}))
        raise DataError(f"{spec.path} is from {wrote}, which built no table; keep a copy of it after each build")


def _files(spec: DbtSpec) -> list[Path]:
    path = Path(spec.path)
    folder = next(filter(Path.is_dir, path.parents), Path())  # meant as it is, even with brackets in its name
    pattern = glob.escape(path.name) if path.is_file() else str(path.relative_to(folder))
    files = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
    if not files:
        raise DataError(f"there is no file {spec.path}", spec.place("path"))
    if len(files) > MAX_FILES:
        raise DataError(f"{spec.path} matches more than {MAX_FILES:,} files", spec.place("path"))
    return files


def _read(path: Path, job: str | None, known: Mapping[str, Outcome]) -> _Invocation:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than {MAX_BYTES // 2**20} MB")
        return _invocation(json.loads(path.read_bytes()), job, known)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise DataError(f"{path} is not a whole run_results.json of dbt") from None


def _invocation(document: dict[str, Any], job: str | None, known: Mapping[str, Outcome]) -> _Invocation:
    metadata, arguments, nodes = document["metadata"], document["args"], document["results"]
    if (end := moment(metadata["generated_at"])) is None:
        raise ValueError
    start = moment(metadata.get("invocation_started_at")) or end - timedelta(seconds=document["elapsed_time"])
    command = str(arguments["which"]).replace("generate", "docs generate") + " --empty" * bool(arguments.get("empty"))
    # A retry goes by the name of the command that it resumes.
    typed = arguments.get("invocation_command", "").split()
    is_retry = command == "retry" or ("retry" in typed and command not in typed)
    failed = any(STATUSES.get(spelling(node["status"])) == "failed" for node in nodes)
    # Other commands write the same file with the same good statuses, and load nothing.
    built = [node for node in nodes if command in _LOADS and node["unique_id"].startswith(_TABLES)]
    if job or not built:
        nodes = [node for node in built if job in (node["unique_id"], _name(node))]
    statuses = [node["status"] for node in nodes if not node["unique_id"].startswith("exposure.")]
    status = max(statuses, key=lambda word: _BY_WEIGHT.index(known.get(spelling(word))), default=None)
    return _Invocation(command, is_retry, failed, {*map(_name, built)}, status, start, end)


def _name(node: dict[str, Any]) -> str:
    return str(node["unique_id"].split(".")[2])
