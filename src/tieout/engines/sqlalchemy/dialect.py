"""How names and text are written in a database that only SQLAlchemy and sqlglot know."""

from sqlalchemy import Dialect
from sqlglot import exp
from sqlglot.dialects import Dialects

from tieout.core.types import Type
from tieout.sql.basic_dialect import BasicDialect

_TOKENIZERS = {"mssql": "tsql", "postgresql": "postgres", "cockroachdb": "postgres", "awsathena": "athena"}


class AlchemyDialect(BasicDialect):
    # A sequence moves even in a transaction that is read-only or rolled back.
    writers = frozenset({"nextval", "setval", "gen_id"})

    def __init__(self, dialect: Dialect) -> None:
        name = _TOKENIZERS.get(dialect.name, dialect.name)
        self.tokenizer = name if name in {known.value for known in Dialects} else ""
        self._open, self._close = dialect.identifier_preparer.initial_quote, dialect.identifier_preparer.final_quote

    def quote(self, name: str) -> str:
        return self._open + name.replace(self._close, self._close * 2) + self._close

    def text(self, value: str) -> str:
        return exp.Literal.string(value).sql(self.tokenizer)

    def normal(self, value: str, type: Type) -> str:
        return f"TRIM(TRAILING ' ' FROM {value})" if type.native in ("char", "nchar") else value
