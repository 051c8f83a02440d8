"""Describes where a check's data is. Each kind of check builds its scope from this, in a `scope` module of its own."""

from contextlib import suppress

from tieout.core.errors import TieoutError
from tieout.core.privacy import without_login
from tieout.core.results.scope import DataScope
from tieout.datasets.session import Session
from tieout.engines.address import address_of
from tieout.suite.files import FileOptions


def dataset_scope(role: str, name: str, session: Session) -> DataScope:
    suite, spec = session.suite, session.suite.datasets[name]
    scope = DataScope(role=role, name=str(name), engine="dataframe", masked=list(map(str, spec.mask)))
    scope.where = str(spec.where) if spec.where else None
    if name in suite.frames:
        return scope
    scope.query = str(spec.query) if spec.query else None
    if spec.file:
        scope.engine, scope.path = "file", without_login(spec.file)
        keys = [key for key in FileOptions.model_fields if key in spec.model_fields_set - {"storage", "layout"}]
        scope.read_with = {key: _as_text(getattr(spec, key)) for key in keys}
        if (opened := session.datasets.get(name)) and opened.loaded:
            scope.files_left_out = list(opened.loaded.left_out)
    elif spec.connection:
        connection = suite.connections[spec.connection]
        scope.engine = connection.scheme.partition("+")[0]
        scope.table = spec.table and str(spec.table)
        with suppress(TieoutError):  # the check has reported what is wrong with the URL
            address = address_of(connection)
            scope.host = address.server or address.options.get("host") or address.options.get("unix_socket")
            scope.database = address.database or address.options.get("dbname")
    return scope


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
