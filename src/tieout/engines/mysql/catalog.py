"""What MySQL's catalog says of the tables that some SQL names."""

import re
from collections.abc import Callable
from typing import Any

from tieout.engines.mysql.dialect import MYSQL

Execute = Callable[[str], list[tuple[Any, ...]]]

# The upper bits of UUID_SHORT() are the server's id and the second in which it started.
IDENTITY = (
    "SELECT @@hostname, @@port, @@datadir, UUID_SHORT() >> 24, IF(@@lower_case_table_names, LOWER({name}), {name})"
)
_NO_SNAPSHOT = "'MyISAM', 'MRG_MyISAM', 'Aria', 'MEMORY', 'CSV', 'ARCHIVE'"  # storage engines


def is_generated_key(column: str, key: str, extra: str) -> bool:
    """The key that MySQL adds to a table that has none. It numbers the rows as they came, so it is no data."""
    return (column, key) == ("my_row_id", "PRI") and "INVISIBLE" in extra and "auto_increment" in extra


def columns_named_in(execute: Execute, sql: str) -> list[tuple[str, str, bool]]:
    """The columns of those tables: the table, the name, and whether it is a TIMESTAMP."""
    found = execute(f"SELECT table_name, column_name, data_type FROM information_schema.columns WHERE {_named(sql)}")
    return [(table, name, type in ("timestamp", b"timestamp")) for table, name, type in found]


def tables_without_snapshot(execute: Execute, sql: str) -> set[tuple[str, str]]:
    """The schema and name of each, also behind a view whose definition this login may see."""
    found: set[tuple[str, str]] = set()
    seen, texts = {sql}, [sql] if sql else []
    while texts:
        named = _named(texts.pop())
        tables = execute(
            f"SELECT table_schema, table_name, engine IN ({_NO_SNAPSHOT}), table_type = 'VIEW'"
            f" FROM information_schema.tables WHERE {named}"
        )
        found |= {(schema, table) for schema, table, lacks_snapshot, _ in tables if lacks_snapshot}
        if any(is_view for *_, is_view in tables):
            views = {text for (text,) in execute(f"SELECT view_definition FROM information_schema.views WHERE {named}")}
            texts += filter(None, views - seen)
            seen |= views
    return found


def _named(sql: str) -> str:
    """A condition on the catalog, for every table whose name is a word of `sql`."""
    names = {quoted.replace("``", "`") or bare for quoted, bare in re.findall(r"`((?:[^`]|``)+)`|([\w$]+)", sql)}
    # The catalog is in utf8mb3, and refuses to compare with other characters.
    words = ", ".join(sorted(MYSQL.text(name) for name in names if not name.isdigit() and max(name) <= "\uffff"))
    return f"table_name IN ({words}) AND (table_schema = DATABASE() OR table_schema IN ({words}))"
