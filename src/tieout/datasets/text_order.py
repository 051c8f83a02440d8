"""A delimited file's columns are text in users' SQL, where '9' > '10'. A comparison that would go wrong is refused."""

import re
from collections.abc import Iterator

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from tieout.core.errors import Place, QueryError, SuiteError
from tieout.core.types import TEXT, Kind
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.loaded import LoadedTable
from tieout.local.engine import LocalEngine
from tieout.sql.casts import safe_cast

_ORDERING = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Min, exp.Max, exp.Least, exp.Greatest)
_EQUALITY = (exp.EQ, exp.NEQ, exp.In)
_ISO_DAY = r"\d{4}-\d\d-\d\d.*"


def refuse_text_order(sql: str, at: Place | None, loaded: LoadedTable, engine: LocalEngine) -> None:
    relation = loaded.relation
    texts = {column.name.casefold(): column.name for column in relation.columns if column.type.kind is Kind.TEXT}
    for operands, kinds in _comparisons(sql):
        if not _are_text([operand.sql("duckdb") for operand in operands], loaded, engine):
            continue
        for operand in operands:
            column = operand.find(exp.Column)
            name = column and texts.get(column.name.casefold())
            value = relation.ref(name) if name and operand is column else operand.sql("duckdb")
            if name and (typed := _typed(value, name, kinds, loaded, engine)):
                raise SuiteError(f"in SQL `{name}` is text, and would be compared letter by letter; write {typed}", at)


def _comparisons(sql: str) -> Iterator[tuple[list[exp.Expr], list[Kind]]]:
    """The operands of each comparison, and the kinds of value that would compare wrongly as text."""
    try:
        tree = parse_one(sql, read="duckdb")
    except (SqlglotError, RecursionError):  # whether it is sound is for DuckDB to say
        return
    for column in tree.find_all(exp.Column):
        column.set("table", None)
    for node in tree.find_all(*_ORDERING, *_EQUALITY):
        operands: list[exp.Expr] = list(node.iter_expressions())
        if isinstance(node, _ORDERING):
            yield operands, [Kind.TIMESTAMP, Kind.DECIMAL]
        elif day := next((one for one in operands[:2] if one.is_string and re.match(_ISO_DAY, one.name)), None):
            yield [day, operands[operands[0] is day]], [Kind.TIMESTAMP]


def _are_text(operands: list[str], loaded: LoadedTable, engine: LocalEngine) -> bool:
    try:
        columns = engine.describe(f"SELECT {', '.join(operands)} FROM {loaded.relation.sql} t")
    except QueryError:
        return False
    return all(column.type.kind is Kind.TEXT for column in columns)


def _typed(value: str, name: str, kinds: list[Kind], loaded: LoadedTable, engine: LocalEngine) -> str | None:
    """The SQL to write in place of `value`, which comes from the column `name`, if most values need it."""
    column = loaded.relation.ref(name)
    values = f"SELECT {value} AS v FROM {loaded.relation.sql} t WHERE {column} IS NOT NULL"
    for kind in kinds:
        value_format = loaded.value_format(engine, name, kind)
        fits = f"coalesce({safe_cast(DUCKDB, value_format.rewrite('v'), TEXT, kind).fits}, false)"
        in_order = f"bool_and({DUCKDB.matches('v', _ISO_DAY)} OR NOT {fits})"
        try:
            ((share, as_text),) = engine.execute(f"SELECT coalesce(avg({fits}::INT), 0), {in_order} FROM ({values})")
        except QueryError:  # it may be sound only where the rule's `where` holds
            return None
        if kind is Kind.DECIMAL and share > 0.5:
            return f"CAST({value} AS DECIMAL(18, 4))"
        is_ambiguous = value_format.ambiguity and value == column
        if kind is Kind.TIMESTAMP and (is_ambiguous or (share > 0.5 and not as_text)):
            return f"strptime({value}, '{value_format.keys.get('date_format', '%d/%m/%Y')}')"
    return None
