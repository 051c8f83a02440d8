"""A table's structure, from MySQL's catalog."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tieout.core.types import Kind, Type
from tieout.engines import structure
from tieout.engines.base import Query
from tieout.engines.mysql.dialect import MYSQL
from tieout.engines.structure import (
    UNLIMITED,
    Constraints,
    Counter,
    DeclaredColumn,
    DeclaredType,
    ForeignKey,
    TableStructure,
)

_LENGTHS = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": UNLIMITED}  # of TEXT and BLOB
_CHARSETS = {
    **dict.fromkeys(("utf8mb4", "utf16", "utf16le", "utf32", "gb18030"), structure.UNICODE),
    **dict.fromkeys(("utf8", "utf8mb3", "ucs2"), structure.BASIC_PLANE),
    "ascii": structure.ASCII,
}
_NAME = r"`(?:[^`]|``)+`|[\w$]+"
_FOREIGN_KEY = re.compile(
    rf"^  CONSTRAINT (?:{_NAME}) FOREIGN KEY \(((?:(?:{_NAME}),? ?)+?)\) REFERENCES (?:(?:{_NAME})\.)?({_NAME}) (.*)",
    re.MULTILINE,
)


def read_structure(
    query: Query, table: Sequence[str], types: Mapping[str, Type], *, types_only: bool, mariadb: bool
) -> TableStructure:
    schema = MYSQL.text(table[0]) if len(table) > 1 else "DATABASE()"
    own = f"table_schema = {schema} AND table_name = {MYSQL.text(table[-1])}"
    listed = query(
        "SELECT column_name, column_type, character_set_name, is_nullable, column_default, extra"
        f" FROM information_schema.columns WHERE {own}"
    )
    name = ".".join(map(MYSQL.quote, table))
    # The catalog hides constraints from a login that may only read, and MySQL caches AUTO_INCREMENT there.
    is_table = not types_only and query(f"SELECT 1 FROM information_schema.tables WHERE {own} AND table_type <> 'VIEW'")
    definition = query(f"SHOW CREATE TABLE {name}")[0][1] if is_table else ""
    columns = {}
    for row in listed:
        column, written, charset, nullable, default, extra = (v.decode() if isinstance(v, bytes) else v for v in row)
        if column not in types:
            continue
        if default is not None and not mariadb and "DEFAULT_GENERATED" not in extra and not written.startswith("bit"):
            default = "'" + default.replace("'", "''") + "'"  # MySQL lists a value, and MariaDB its SQL
        elif default is not None:
            default = _unescaped(default)
        counter = _counter(query, definition, default, extra) if definition else None
        type = _type(written, types[column], _CHARSETS.get(charset, charset))
        columns[column] = DeclaredColumn(type, nullable == "YES", default, counter, " GENERATED" in extra)
    return TableStructure(columns, _constraints(query, name, definition, list(columns)) if definition else None)


def _unescaped(sql: str) -> str:
    return re.sub(r"\\([\\nr0'])", lambda m: {"n": "\n", "r": "\r", "0": "\0", "'": "''"}.get(m[1], m[1]), sql)


def _type(written: str, type: Type, charset: str | None) -> DeclaredType:
    word = re.split(r"[ (]", written)[0]
    if word in ("enum", "set"):
        members = structure.quoted_members(_unescaped(written))
        item = structure.enum(word, members)
        return item if word == "enum" else DeclaredType(word, Kind.TEXT, length=len(",".join(members)), item=item)
    if word == "year":
        return DeclaredType(word, Kind.INTEGER, range=(0, 2155), scale=0)
    if type.native == "geometry":
        return DeclaredType(written, Kind.OTHER)
    if type.kind is Kind.JSON:
        return DeclaredType("json", Kind.JSON)
    declared = structure.from_type(type, re.sub(r"(?<=int)\((?!1\))\d+\)| /\*.*", "", written))
    if word.endswith(("text", "blob")):
        declared = replace(declared, length=_LENGTHS[word[:-4]])
    if type.kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME):
        declared = replace(declared, scale=declared.scale or 0, years=(1970, 2038) if word == "timestamp" else None)
    return replace(declared, charset=charset)


def _counter(query: Query, definition: str, default: str | None, extra: str) -> Counter | None:
    if "auto_increment" in extra:
        stated = re.search(r"^\) ENGINE=\w+ AUTO_INCREMENT=(\d+)", definition, re.MULTILINE)
        return Counter(int(stated[1]) if stated else None)
    if sequence := re.fullmatch(rf"nextval\(((?:(?:{_NAME})\.)?(?:{_NAME}))\)", default or ""):
        ((upcoming, step),) = query(f"SELECT next_not_cached_value, increment FROM {sequence[1]}")
        return Counter(upcoming, step or 1)
    return None


def _bare(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def _constraints(query: Query, table: str, definition: str, names: Sequence[str]) -> Constraints:
    keys: defaultdict[str, list[str]] = defaultdict(list)
    for _, _, key, _, column, *rest in query(f"SHOW KEYS FROM {table} WHERE Non_unique = 0"):
        keys[key] += [column] if column else structure.columns_in(str(rest[-1]), names)
    primary_key = [column for column in keys.pop("PRIMARY", []) if column in names]
    foreign_keys = []
    for columns, parent, rest in _FOREIGN_KEY.findall(definition):
        action = re.search("ON DELETE (CASCADE|SET NULL)", rest)
        own = [_bare(name) for name in re.findall(_NAME, columns)]
        foreign_keys.append(ForeignKey(own, _bare(parent), action[1] if action else ""))
    unique = [structure.UniqueKey(columns) for columns in keys.values()]
    return Constraints(primary_key, unique, foreign_keys)
