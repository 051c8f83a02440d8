"""Files in object storage, copied to the run's private folder through Arrow's file systems."""

import fnmatch
import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from pyarrow import fs

from tieout.core.errors import DataError
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.files.source import CHUNK, Source, scratch
from tieout.suite.files import Storage
from tieout.suite.sources import DatasetSpec

_AT_ONCE = 8
_WILDCARD = re.compile(r"[*?\[]")


def fetch(spec: DatasetSpec, engine: DuckDB, notes: list[str]) -> list[Source]:
    """A copy is one version of the object, however many queries read it."""
    scheme, _, location = str(spec.file).partition("://")
    host, slash, key = location.partition("/")
    bucket, _, account = host.partition("@")
    if ":" in host or (account and not scheme.lower().startswith("abfs")):
        raise DataError("a file's URL takes no login or port; give them in `storage`")
    try:
        system = _file_system(scheme.lower(), account, spec.storage or Storage())
        paths = _matches(system, bucket + slash + key)
        if not paths:
            raise DataError(f"{'no file matches' if _WILDCARD.search(key) else 'there is no file'} {spec.file}")
        sources = [
            Source(f"{scheme}://{host}{p.removeprefix(bucket)}", scratch(engine), spec, engine, notes) for p in paths
        ]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(lambda path, source: _download(system, path, source), paths, sources))
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot read {spec.file}: {_reason(error)}") from None
    return sources


def _file_system(scheme: str, account: str, storage: Storage) -> fs.FileSystem:
    transport, _, endpoint = (storage.endpoint or "").rstrip("/").rpartition("://")
    transport = transport or "https"
    if scheme in ("s3", "s3a"):
        if bool(storage.access_key) != bool(storage.secret_key) or (storage.anonymous and storage.access_key):
            raise DataError("`storage` takes both `access_key` and `secret_key`, or `anonymous`, or neither")
        return fs.S3FileSystem(
            access_key=storage.access_key,
            secret_key=storage.secret_key,
            session_token=storage.token,
            anonymous=storage.anonymous,
            region=storage.region,
            endpoint_override=endpoint or None,
            scheme=transport,
            connect_timeout=10,
            request_timeout=60,
        )
    if scheme in ("gs", "gcs"):
        _only(storage, scheme, "endpoint", "anonymous")
        return fs.GcsFileSystem(anonymous=storage.anonymous, endpoint_override=endpoint or None, scheme=transport)
    if scheme in ("abfs", "abfss") and account:
        _only(storage, scheme, "secret_key", "token")
        return fs.AzureFileSystem(account.partition(".")[0], account_key=storage.secret_key, sas_token=storage.token)
    raise DataError(
        "a file's URL is s3://bucket/key, gs://bucket/key or abfs://container@account.dfs.core.windows.net/key"
    )


def _only(storage: Storage, scheme: str, *keys: str) -> None:
    if extra := sorted(storage.model_fields_set - set(keys)):
        raise DataError(f"`{extra[0]}` does not apply to {scheme}://", storage.place(extra[0]))


def _matches(system: fs.FileSystem, pattern: str) -> list[str]:
    steps = pattern.split("/")
    fixed = next((index for index, step in enumerate(steps) if _WILDCARD.search(step)), None)
    if fixed == 0:
        raise DataError("a bucket's name takes no wildcard")
    if fixed is None or not re.search(r"[*?]", pattern):
        kind = system.get_file_info(pattern.rstrip("/")).type
        if kind == fs.FileType.Directory:
            raise DataError(f"{pattern} is a folder; name its files with a glob, such as {pattern.rstrip('/')}/*.csv")
        if kind == fs.FileType.File or fixed is None:
            return [pattern] if kind == fs.FileType.File else []
    deep = fixed < len(steps) - 1 or steps[-1] == "**"
    listed = system.get_file_info(fs.FileSelector("/".join(steps[:fixed]), allow_not_found=True, recursive=deep))
    return sorted(info.path for info in listed if info.is_file and _fits(info.path.split("/"), steps))


def _fits(names: list[str], steps: list[str]) -> bool:
    """As on disk: `*` stays within one name and passes over hidden ones, and `**` spans folders."""
    if not names or not steps:
        return names == steps or steps == ["**"]
    visible = not names[0].startswith(".") or steps[0].startswith(".")
    if steps[0] == "**":
        return _fits(names, steps[1:]) or (visible and _fits(names[1:], steps))
    return visible and fnmatch.fnmatchcase(names[0], steps[0]) and _fits(names[1:], steps[1:])


def _download(system: fs.FileSystem, path: str, source: Source) -> None:
    with system.open_input_stream(path, compression=None) as remote, source.writing(source.path) as out:
        while True:
            source.engine.stop_if_cancelled()
            try:
                chunk = remote.read(16 * CHUNK)  # each is a request
            except OSError as error:
                raise DataError(f"cannot read {source.name}: {_reason(error)}") from None
            if not chunk:
                return
            out.write(chunk)


def _reason(error: Exception) -> str:
    said = re.sub(r"^When .*?': | \(Request ID.*", "", str(error).partition("\n")[0])[:300]
    return (
        f"{said}; check `storage` and its `region`"
        if re.search("ACCESS_DENIED|SIGNATURE|ACCESS_KEY|30[17]", said)
        else said
    )
