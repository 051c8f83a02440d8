"""Arrow's file system for each cloud, and its errors without their secrets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from tieout.core.errors import DataError
from tieout.core.privacy import MASK, Secrets
from tieout.suite.files import Storage

# In these, an account has a `dfs` and a `blob` host. Arrow needs both, whichever one was typed.
_AZURE_HOSTS = re.compile(
    r"((?:\.[\w-]+)?)\.(?:dfs|blob)"
    r"(\.(?:core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|fabric\.microsoft\.com|storage\.azure\.net))"
)


@dataclass(frozen=True)
class Location:
    """A file or folder, on disk or in object storage."""

    url: str  # what messages show
    system: fs.FileSystem
    path: str  # within `system`
    storage: Storage | None

    @classmethod
    def of(cls, url: str, storage: Storage | None) -> Self:
        if not re.match(r"\w\w+://", url):
            return cls(url.rstrip("/"), fs.LocalFileSystem(), Path(url).resolve().as_posix(), storage)
        scheme, account, path = _split(url)
        try:
            return cls(url.rstrip("/"), file_system(scheme, account, storage or Storage()), path.rstrip("/"), storage)
        except (OSError, pa.ArrowException) as error:
            raise DataError(f"cannot read {url}: {reason(error, storage or Storage())}") from None

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    @property
    def parent(self) -> Self:
        return replace(self, url=self.url.rpartition("/")[0] or ".", path=self.path.rpartition("/")[0])

    def child(self, name: str) -> Self:
        return replace(self, url=f"{self.url}/{name}", path=f"{self.path}/{name}")

    def beside(self, url: str) -> Self:
        """A place that a table's log names. The log cannot send the reader, or its login, to another service."""
        url = re.sub(r"^file:(//)?", "", url)
        if self.is_local and "://" not in url:
            return self.of(url, None)
        if not self.is_local and "://" in url:
            (scheme, account, path), (own_scheme, own_account, _) = _split(url), _split(self.url)
            if (scheme[0], account) == (own_scheme[0], own_account):  # s3 and s3a are one service
                return replace(self, url=url, path=path)
        raise DataError(f"{self.url} refers to {url}, which is in other storage")

    def info(self) -> fs.FileInfo:
        with self.errors():
            return self.system.get_file_info(self.path)

    def is_folder(self) -> bool:
        with suppress(DataError):  # a login may be allowed to read one object and nothing else
            return bool(self.info().type == fs.FileType.Directory)
        return False

    def names(self) -> list[str]:
        """The names in a folder; none if it cannot be listed."""
        with suppress(OSError):
            return [info.base_name for info in self.system.get_file_info(fs.FileSelector(self.path))]
        return []

    def open(self) -> pa.NativeFile:
        return self.system.open_input_file(self.path)

    def read(self) -> bytes:
        with self.errors(), self.open() as stream:
            return bytes(stream.read())

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise DataError(f"cannot read {self.url}: {reason(error, self.storage or Storage())}") from None


def _split(url: str) -> tuple[str, str, str]:
    """The scheme, Azure's account, and the path with its bucket."""
    scheme, _, location = url.partition("://")
    host, slash, key = location.partition("/")
    bucket, _, account = host.partition("@")
    return scheme.lower(), account, bucket + slash + key


def object_version(remote: pa.NativeFile) -> dict[str, bytes]:
    return {name: value for name, value in remote.metadata().items() if name.lower() in ("etag", "generation")}


def file_system(scheme: str, account: str, storage: Storage) -> fs.FileSystem:
    """`account` is the host after the @ of an abfs:// URL."""
    transport, _, endpoint = (storage.endpoint or "").rstrip("/").rpartition("://")
    transport = transport.lower() or "https"
    if transport not in ("http", "https") or re.search(r"[@?]|^\.", endpoint):
        raise DataError("`endpoint` is https://HOST or http://HOST:PORT, with no login", storage.place("endpoint"))
    for key in ("endpoint", "access_key", "secret_key", "token"):
        if getattr(storage, key) == "":  # or the cloud's own address, or this machine's login, would take its place
            raise DataError(f"`{key}` is empty", storage.place(key))
    if scheme in ("s3", "s3a"):
        if bool(storage.access_key) != bool(storage.secret_key) or (storage.anonymous and storage.access_key):
            raise DataError("`storage` takes both `access_key` and `secret_key`, or `anonymous`, or neither")
        if storage.token and not storage.access_key:
            raise DataError("`token` needs its `access_key` and `secret_key`", storage.place("token"))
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
        return fs.GcsFileSystem(
            anonymous=storage.anonymous,
            endpoint_override=endpoint or None,
            scheme=transport,
            retry_time_limit=timedelta(minutes=1),  # its own limit is a quarter of an hour
        )
    if scheme in ("abfs", "abfss") and account:
        _only(storage, scheme, "endpoint", "secret_key", "token")
        return _azure(account.lower(), transport, endpoint, storage)
    raise DataError(
        "a file's URL is s3://bucket/key, gs://bucket/key or abfs://container@account.dfs.core.windows.net/key"
    )


def _azure(host: str, transport: str, endpoint: str, storage: Storage) -> fs.FileSystem:
    """Arrow puts the account's name before an authority that starts with a dot, and after any other."""
    name = host.partition(".")[0]
    domain = host.removeprefix(name)
    if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*", host) or not (domain or endpoint):
        raise DataError("write the account's whole host, as in abfs://container@account.dfs.core.windows.net/key")
    if storage.secret_key and storage.token:
        raise DataError("`storage` takes the account's `secret_key` or a SAS `token`, not both")
    if endpoint.lower().startswith(f"{name}."):
        domain, endpoint = endpoint.lower().removeprefix(name), ""
    blob = dfs = endpoint.removesuffix(f"/{name}") or domain
    if known := _AZURE_HOSTS.fullmatch(blob):
        blob, dfs = (f"{known[1]}.{service}{known[2]}" for service in ("blob", "dfs"))
    return fs.AzureFileSystem(
        name,
        account_key=storage.secret_key,
        # Arrow appends the token to the URL as it is. Azure's portal shows it with or without its `?`.
        sas_token=storage.token and "?" + storage.token.strip().rpartition("?")[2],
        blob_storage_authority=blob,
        dfs_storage_authority=dfs,
        blob_storage_scheme=transport,
        dfs_storage_scheme=transport,
    )


def _only(storage: Storage, scheme: str, *keys: str) -> None:
    if extra := sorted(storage.model_fields_set - set(keys)):
        raise DataError(f"`{extra[0]}` does not apply to {scheme}://", storage.place(extra[0]))


def reason(error: BaseException, storage: Storage, lines: int = 1) -> str:
    """The SDKs quote URLs whose parameters they have reordered and encoded anew, so whole queries are cut."""
    secrets = Secrets()
    signatures = re.findall(r"(?:^|[?&])sig=([^&\s]+)", storage.token or "")
    for secret in filter(None, [storage.access_key, storage.secret_key, storage.token, *signatures]):
        secrets.add(secret)
        secrets.add(unquote(secret))
    # deltalake gives each cause a line of its own, behind a coloured arrow.
    said = re.sub(r"\x1b\[\d+m|↳", "", str(error)).split("\n")[:lines]
    message = re.sub(r"\?[\w-]+=[^\s'\"]*", "", ": ".join(filter(None, map(str.strip, said))))
    message = re.sub(
        r"(?i)((?:\bsig|signature|credential|token)(?:=|%3D))[^\s&'\"]+", rf"\1{MASK}", secrets.scrub(message)
    )
    message = re.sub(r"^When .*?': | \(Request ID.*", "", message)[:300]
    if re.search("ACCESS_DENIED|SIGNATURE|ACCESS_KEY|30[17]", message):
        return f"{message}; check `storage` and its `region`"
    return message
