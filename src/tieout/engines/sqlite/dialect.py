"""How names and times are written in SQLite."""

from datetime import datetime

from tieout.engines.time_literals import clock_with_fold
from tieout.sql.basic_dialect import BasicDialect


class SQLiteDialect(BasicDialect):
    tokenizer = "sqlite"

    def quote(self, name: str) -> str:
        # A name in double quotes that matches no column would be taken for text.
        return "`" + name.replace("`", "``") + "`"

    def binary_collate(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def is_not_text(self, value: str) -> str:
        return f"typeof({value}) <> 'text'"

    def clock_text(self, moment: datetime) -> str:
        return clock_with_fold(moment)
