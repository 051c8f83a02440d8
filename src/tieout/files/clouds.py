"""Arrow's file system for each cloud, and its errors without their secrets."""

import re
from datetime import timedelta
from urllib.parse import unquote

from pyarrow import fs

from tieout.core.errors import DataError
from tieout.core.privacy import MASK, Secrets
from tieout.suite.files import Storage

# In these, an account has a `dfs` and a `blob` host. Arrow needs both, whichever one was typed.
_AZURE_HOSTS = re.compile(
    r"((?:\.[\w-]+)?)\.(?:dfs|blob)"
    r"(\.(?:core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|fabric\.microsoft\.com|storage\.azure\.net))"
)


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


def reason(error: Exception, storage: Storage) -> str:
    """The SDKs quote URLs whose parameters they have reordered and encoded anew, so whole queries are cut."""
    secrets = Secrets()
    signatures = re.findall(r"(?:^|[?&])sig=([^&\s]+)", storage.token or "")
    for secret in filter(None, [storage.access_key, storage.secret_key, storage.token, *signatures]):
        secrets.add(secret)
        secrets.add(unquote(secret))
    message = re.sub(r"\?[\w-]+=[^\s'\"]*", "", str(error).partition("\n")[0])
    message = re.sub(
        r"(?i)((?:\bsig|signature|credential|token)(?:=|%3D))[^\s&'\"]+", rf"\1{MASK}", secrets.scrub(message)
    )
    message = re.sub(r"^When .*?': | \(Request ID.*", "", message)[:300]
    if re.search("ACCESS_DENIED|SIGNATURE|ACCESS_KEY|30[17]", message):
        return f"{message}; check `storage` and its `region`"
    return message
