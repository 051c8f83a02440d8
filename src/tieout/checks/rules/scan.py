"""Aggregates that share a relation share its scan. Answers come back by their SQL, not by position."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tieout.engines.base import Relation

_LONGEST_SHOWN = 5000


class Scan:
    def __init__(self) -> None:
        self._asked: defaultdict[Relation, dict[str, None]] = defaultdict(dict)
        self._answers: defaultdict[Relation, dict[str, Any]] = defaultdict(lambda: {"0": 0})

    def ask(self, relation: Relation, aggregates: Iterable[str]) -> None:
        self._asked[relation] |= dict.fromkeys(aggregates)

    def answer(self, relation: Relation, aggregate: str) -> Any:
        """The first answer that is wanted fetches all that has been asked of its relation."""
        answers = self._answers[relation]
        if aggregate not in answers:
            waiting = [sql for sql in {**self._asked[relation], aggregate: None} if sql not in answers]
            size = relation.dialect.capabilities.max_columns
            for batch in (waiting[start : start + size] for start in range(0, len(waiting), size)):
                answers |= zip(batch, relation.engine.rows(statement(relation, batch))[0], strict=True)
        return answers[aggregate]


def statement(relation: Relation, aggregates: Iterable[str]) -> str:
    return f"SELECT {', '.join(sql for sql in aggregates if sql != '0')} FROM {relation.sql} t"


def abridged(sql: str, relation: Relation) -> str:
    """For a rule's result. The check's own SQL has a wide table's columns once; a thousand rules need not repeat it."""
    return sql.replace(relation.sql, "(...)") if len(relation.sql) > _LONGEST_SHOWN else sql
