"""The log of a Delta table, read by deltalake."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable

from tieout.core.errors import DataError
from tieout.files.clouds import Location
from tieout.files.snapshot import Commit, DataFile, Snapshot, StoredAs, TableLog
from tieout.suite.files import Storage
from tieout.suite.sources import DatasetSpec

# A feature that is not known may change what the files mean. A variant column is refused by its type.
_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck"}
_FEATURES |= {"typeWidening-preview", "variantType", "variantType-preview"}
# These may write files that are marked as changing the data, but bring no new rows.
_NO_LOADS = {"OPTIMIZE", "REORG", "DELETE", "RESTORE", "CONVERT", "COMPUTE STATS", "ROW TRACKING BACKFILL"}


class DeltaLog(TableLog):
    format = "Delta"

    def __init__(self, name: str, spec: DatasetSpec) -> None:
        super().__init__(name, spec)
        self._folder = Location.of(name, spec.storage)
        if unquote(self._folder.path) != self._folder.path:  # deltalake would decode it, and read another folder
            raise DataError(f"cannot read the Delta table {name}, because its path has a code such as %20; rename it")
        url, options = _address(self._folder, self.storage)
        with self.errors():
            self._table = DeltaTable(url, storage_options=options)
            if spec.version is not None:
                if spec.version > (latest := self._table.version()):
                    raise DataError(f"{name} has no version {spec.version}; its latest is {latest}")
                self._table = DeltaTable(url, version=spec.version, storage_options=options)
            protocol = self._table.protocol()
        if unknown := sorted(set(protocol.reader_features or ()) - _FEATURES):
            raise DataError(f"{name} uses the Delta feature `{unknown[0]}`, which tieout cannot read; use Spark")
        if protocol.min_reader_version > 3:
            raise DataError(f"{name} needs a Delta reader of version {protocol.min_reader_version}; use Spark")
        self.description = f"Delta table, read at version {self._table.version()}"

    def snapshot(self) -> Snapshot:
        table, metadata = self._table, self._table.metadata()
        if '"type":"variant"' in table.schema().to_json():
            raise DataError(f"{self.name} has a column of the type `variant`, which tieout cannot read; use Spark")
        schema = pa.schema(table.schema().to_arrow())
        mapping = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
        stored_as = [StoredAs() if f.name in metadata.partition_columns else _stored_as(f, mapping) for f in schema]
        added = pa.table(table.get_add_actions())
        if not added.num_rows:
            return Snapshot(schema, stored_as, [], {})
        constants = {
            name: pc.struct_field(added["partition"], [name]).combine_chunks().cast(schema.field(name).type)
            for name in metadata.partition_columns
        }
        for name, values in constants.items():
            # deltalake writes such bytes as escapes, and reads the escapes back as if they were the bytes.
            if "binary" in str(values.type) and pc.any(pc.starts_with(values.cast(pa.binary()), "\\u00")).as_py():
                raise DataError(f"{self.name} is partitioned by the binary column `{name}`, which tieout cannot read")
        is_renamed_within = mapping != "none" and any("struct<" in str(type) for type in schema.types)
        return Snapshot(schema, stored_as, None if is_renamed_within else self._files(added), constants)

    def _files(self, added: pa.Table) -> list[DataFile] | None:
        deleted = {}
        counts = [0] * added.num_rows
        if "deletion_vector" in added.column_names:
            counts = pc.struct_field(added["deletion_vector"], ["cardinality"]).fill_null(0).to_pylist()
        if any(counts):
            root = unquote(self._table.table_uri).rstrip("/") + "/"
            for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors()):
                for url, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                    deleted[unquote(url).removeprefix(root)] = pc.indices_nonzero(pc.invert(kept.values))
        files = []
        paths = map(unquote, added["path"].to_pylist())
        for path, size, count in zip(paths, added["size_bytes"].to_pylist(), counts, strict=True):
            if len(deleted.get(path, ())) != count:
                return None
            is_absolute = path.startswith(("/", "file:")) or "://" in path  # as in a shallow clone
            location = self._folder.beside(path) if is_absolute else self._folder.child(path)
            files.append(DataFile(location, size, deleted.get(path)))
        return files

    def batches(self) -> Iterator[pa.RecordBatch]:
        yield from pa.RecordBatchReader.from_stream(self._table.scan())

    def commits(self) -> Iterator[Commit]:
        """deltalake's own history does not say whether a commit added any data."""
        for version in range(self._table.version(), -1, -1):
            entry = self._folder.child(f"_delta_log/{version:020}.json")
            with self.errors():
                if not (info := entry.info()).is_file:  # it has expired
                    return
                actions = [json.loads(line) for line in entry.read().splitlines() if line.strip()]
                about = {key: value for action in actions for key, value in (action.get("commitInfo") or {}).items()}
                milliseconds = about.get("inCommitTimestamp") or about.get("timestamp") or info.mtime_ns // 10**6
                added = (action["add"] for action in actions if action.get("add"))
                has_rows = any(
                    add.get("dataChange") and json.loads(add.get("stats") or "{}").get("numRecords") != 0
                    for add in added
                )
                at = datetime.fromtimestamp(milliseconds / 1000, UTC)
            yield Commit(at, has_rows and about.get("operation") not in _NO_LOADS)


def _stored_as(field: pa.Field, mapping: str) -> StoredAs:
    if mapping == "id":
        return StoredAs(ids=(int(field.metadata[b"delta.columnMapping.id"]),))
    name = field.metadata[b"delta.columnMapping.physicalName"].decode() if mapping == "name" else field.name
    return StoredAs(names=(name,))


def _address(folder: Location, storage: Storage) -> tuple[str, dict[str, str]]:
    """The table's URL and the `storage` keys, as deltalake takes them."""
    if folder.is_local:
        return folder.path, {}
    endpoint = storage.endpoint and (storage.endpoint if "://" in storage.endpoint else f"https://{storage.endpoint}")
    endpoint = endpoint and endpoint.rstrip("/")
    options: dict[str, str | None] = {"allow_http": "true" if str(endpoint).lower().startswith("http:") else None}
    options |= {"max_retries": "3", "retry_timeout": "60s", "connect_timeout": "10s"}
    if folder.system.type_name == "s3":
        scheme = "s3"
        options |= {"aws_endpoint_url": endpoint, "aws_region": folder.system.region or "us-east-1"}
        options |= {"aws_access_key_id": storage.access_key, "aws_secret_access_key": storage.secret_key}
        options |= {"aws_session_token": storage.token, "aws_skip_signature": "true" if storage.anonymous else None}
    elif folder.system.type_name == "gcs":
        if endpoint:
            raise DataError("a Delta table on gs:// takes no `endpoint`", storage.place("endpoint"))
        scheme = "gs"
        options |= {"google_skip_signature": "true" if storage.anonymous else None}
    else:
        scheme, host = "az", folder.url.split("/")[2].partition("@")[2].lower()
        account = host.partition(".")[0]
        if endpoint and not endpoint.partition("://")[2].lower().startswith(f"{account}."):
            endpoint = f"{endpoint.removesuffix(f'/{account}')}/{account}"
        options |= {"azure_storage_endpoint": (endpoint or f"https://{host}").replace(".dfs.", ".blob.")}
        options |= {"azure_storage_account_name": account, "azure_storage_account_key": storage.secret_key}
        options |= {"azure_storage_sas_token": storage.token and storage.token.strip().rpartition("?")[2]}
    return f"{scheme}://{quote(folder.path, safe='/=')}", {key: value for key, value in options.items() if value}
