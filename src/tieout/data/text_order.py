"""A delimited file's columns are text in users' SQL, where '9' > '10'. A comparison that would go wrong is refused."""

import re
from collections.abc import Iterator

from tieout.core.errors import SuiteError
from tieout.core.types import Kind
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.loaded import Loaded
from tieout.sql.duckdb import DUCKDB
from tieout.sql.fragments import words_of
from tieout.sql.reading import read
from tieout.suite.fields import UserSql

_ORDERING = {"<", "<=", ">", ">=", "between"}
_EQUALITY = {"=", "==", "<>", "!=", "in"}
_SAMPLE_ROWS = 10_000


def refuse_text_order(sql: UserSql, loaded: Loaded, engine: DuckDB) -> None:
    relation = loaded.relation
    texts = {column.name.casefold(): column.name for column in relation.columns if column.type.kind is Kind.TEXT}
    for name, ordered in dict.fromkeys(_compared(words_of(sql, DUCKDB), texts)):
        value = relation.ref(name)
        sample = f"(SELECT {value} FROM {relation.sql} t WHERE {value} IS NOT NULL LIMIT {_SAMPLE_ROWS})"
        for kind in (Kind.TIMESTAMP, Kind.DECIMAL) if ordered else (Kind.TIMESTAMP,):
            spelling = loaded.spelling(engine, name, kind)
            fits = read(DUCKDB, spelling.rewrite(value), relation.types[name], kind).fits
            in_order = DUCKDB.matches(value, r"\d{4}-\d\d-\d\d.*")
            ((share, as_text),) = engine.execute(
                f"SELECT avg(coalesce({fits}, false)::INT), bool_and({in_order} OR NOT coalesce({fits}, false))"
                f" FROM {sample}"
            )
            if kind is Kind.TIMESTAMP and (spelling.doubt or ((share or 0) > 0.5 and not as_text)):
                typed = f"strptime({value}, '{spelling.keys.get('date_format', '%d/%m/%Y')}')"
            elif kind is Kind.DECIMAL and (share or 0) > 0.5:
                typed = f"CAST({value} AS DECIMAL(18, 4))"
            else:
                continue
            raise SuiteError(f"in SQL `{name}` is text, and would be compared letter by letter; write {typed}", sql.at)


def _compared(words: list[str], texts: dict[str, str]) -> Iterator[tuple[str, bool]]:
    """Each text column that is ordered against other text (True), or matched with a date (False)."""
    padded = ["", "", *(word for word in words if word != "not"), "", "", ""]
    for at, word in enumerate(padded):
        if word not in texts:
            continue
        before, after = padded[at - 1], padded[at + 1]
        if (padded[at - 2], before, after) in (("min", "(", ")"), ("max", "(", ")")):
            yield texts[word], True
        following = padded[at + 3 : at + 5] if padded[at + 2] == "(" else padded[at + 2 : at + 4]
        for sign, other, cast in ((after, following[0], following[-1]), (before, padded[at - 2], after)):
            if cast == "::" or not (other in texts or other.startswith("'")):
                continue
            if sign in _ORDERING:
                yield texts[word], True
            elif sign in _EQUALITY and re.match(r"'\d{4}-\d\d-\d\d", other):
                yield texts[word], False
