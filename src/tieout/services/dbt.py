"""dbt Core, by the run_results.json that each invocation leaves. A job is one model, or else the whole invocation."""

import glob
import json
from datetime import timedelta
from pathlib import Path
from typing import Any

from tieout.core.errors import DataError, did_you_mean
from tieout.services.runs import Listed, Pages, meanings, moment, spelling
from tieout.suite.services import DbtSpec

MAX_FILES = 2000
MAX_BYTES = 256 * 2**20

STATUSES = meanings(success="success pass warn noop reused", failed="error fail runtimeerror partialsuccess skipped")

_LOADS = ("run", "build", "seed", "snapshot", "retry")
_TABLES = ("model.", "seed.", "snapshot.")


def runs(spec: DbtSpec, job: str | None) -> Pages:
    names = [spec.path] if Path(spec.path).is_file() else sorted(glob.glob(spec.path, recursive=True))  # noqa: PTH207
    if not names:
        raise DataError(f"there is no file {spec.path}", spec.place("path"))
    if len(names) > MAX_FILES:
        raise DataError(f"{spec.path} matches more than {MAX_FILES:,} files", spec.place("path"))
    listed, commands, tables = [], set(), set()
    for path in map(Path, names):
        try:
            if path.stat().st_size > MAX_BYTES:
                raise DataError(f"{path} is larger than {MAX_BYTES // 2**20} MB")
            document = json.loads(path.read_bytes())
            commands.add(_command(document))
            if built := _built(document):
                tables |= {node["unique_id"].split(".")[2] for node in built}
                if nodes := [node for node in built if _is(node, job)] if job else document["results"]:
                    listed.append(_listed(document, nodes))
        except OSError as error:
            raise DataError(f"cannot read {path}: {error.strerror}") from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise DataError(f"{path} is not a whole run_results.json of dbt") from None
    if job and tables and not listed:
        raise DataError(f"no run in {spec.path} built `{job}`{did_you_mean(job, tables)}")
    if not listed:
        wrote = ", ".join(f"`dbt {command}`" for command in sorted(commands))
        raise DataError(f"{spec.path} is from {wrote}, which built no table; keep a copy of it after each build")
    yield listed


def _command(document: dict[str, Any]) -> str:
    arguments = document["args"]
    command = str(arguments["which"]).replace("generate", "docs generate")
    return f"{command} --empty" if arguments.get("empty") else command


def _built(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Other commands write the same file with the same good statuses, and load nothing."""
    if _command(document) not in _LOADS:
        return []
    return [node for node in document["results"] if node["unique_id"].startswith(_TABLES)]


def _is(node: dict[str, Any], job: str) -> bool:
    return job in (node["unique_id"], node["unique_id"].split(".")[2])


def _listed(document: dict[str, Any], nodes: list[dict[str, Any]]) -> Listed:
    metadata = document["metadata"]
    end = moment(metadata["generated_at"])
    if end is None:
        raise ValueError
    start = moment(metadata.get("invocation_started_at")) or end - timedelta(seconds=document["elapsed_time"])
    statuses = (node["status"] for node in nodes if not node["unique_id"].startswith("exposure."))
    return Listed(next((word for word in statuses if STATUSES.get(spelling(word)) != "success"), "success"), start, end)
