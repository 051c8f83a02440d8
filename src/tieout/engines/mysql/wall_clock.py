"""Users' SQL on a session at one fixed offset, made to see TIMESTAMPs as a server with zone tables would show them.

The SQL is parsed only to find the places. Each is then changed in the text, and the rest stays as typed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlglot import ParseError, Token, exp, parse_one, tokenize

from tieout.core.errors import QueryError
from tieout.engines.mysql.zones import Offsets
from tieout.suite.fields import UserSql

_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In)
_KEEP_THE_INSTANT = (exp.Paren, exp.Min, exp.Max, exp.Window, exp.Distinct)
_IGNORE_THE_ZONE = (exp.Alias, exp.Select, exp.Ordered, exp.Group, exp.Window, exp.Is, exp.Count)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?")


@dataclass(frozen=True)
class _Edit:
    start: int
    end: int
    change: Callable[[str], str]


def on_wall_clock(sql: str, columns: Iterable[tuple[str, str, bool]], offsets: Offsets, typed: UserSql) -> str:
    """`columns` are those that the SQL could mean, as table, name and whether it is a TIMESTAMP.

    The table of the dataset's own columns is "".
    """
    tokens = tokenize(f"({sql}", read="mysql")[1:]
    words = {token.text.casefold() for token in tokens}
    known = {(table.casefold(), name.casefold(), it) for table, name, it in columns if name.casefold() in words}
    instants = {name for _, name, is_instant in known if is_instant}
    edits = list(_unix_times(tokens, instants, offsets))
    clock = [part.moment.astimezone(offsets.zone) for part in typed.parts if not isinstance(part, str) and part.moment]
    if instants:
        try:
            edits += _Finder(sql, known, offsets).edits(clock)
        except _AmbiguousError as error:
            raise QueryError(
                f"the server lacks its time zone tables, and {error}, so times cannot be put in {offsets.zone};"
                " load the tables with mysql_tzinfo_to_sql, or set the connection's `timezone` to UTC",
                typed.at,
            ) from None
    return _applied(sql, 0, len(sql), sorted(edits, key=lambda edit: (edit.start, -edit.end)))


def _applied(sql: str, start: int, end: int, edits: list[_Edit]) -> str:
    """An edit may lie inside another, which comes before it in the list."""
    pieces = []
    for n, edit in enumerate(edits):
        if start <= edit.start and edit.end <= end:
            pieces += [sql[start : edit.start], edit.change(_applied(sql, edit.start, edit.end, edits[n + 1 :]))]
            start = edit.end
    return "".join(pieces) + sql[start:end]


def _unix_times(tokens: list[Token], instants: set[str], offsets: Offsets) -> Iterator[_Edit]:
    """The two functions that convert by the session's offset. The tokens' positions are one too high."""
    for n, token in enumerate(tokens):
        name = token.text.lower()
        if name in ("from_unixtime", "unix_timestamp") and (argument := _first_argument(tokens[n + 1 :])):
            span = argument[0].start - 1, argument[-1].end
            is_column = all(dot.text == "." for dot in argument[1::2]) and len(argument) % 2
            if name == "from_unixtime":
                yield _Edit(*span, lambda seconds: f"({seconds}) + {offsets.at_unix_time(seconds)}")
            elif not (is_column and argument[-1].text.casefold() in instants):
                yield _Edit(*span, lambda wall: f"TIMESTAMP({wall}) - INTERVAL {offsets.at_wall_time(wall)} SECOND")


def _first_argument(tokens: list[Token]) -> list[Token]:
    depth = 0
    for n, token in enumerate(tokens):
        kind = token.token_type.name
        depth += (kind == "L_PAREN") - (kind == "R_PAREN")
        if depth <= 0 or (depth, kind) == (1, "COMMA"):
            return tokens[1:n]
    return []


class _AmbiguousError(Exception):
    pass


class _Finder:
    def __init__(self, sql: str, known: set[tuple[str, str, bool]], offsets: Offsets) -> None:
        self._known, self._offsets = known, offsets
        self._instants = {name for _, name, is_instant in known if is_instant}
        try:
            self._tree = parse_one(f"({sql}\n)", read="mysql").this
        except ParseError:
            raise _AmbiguousError(f"tieout cannot follow what this SQL does with `{min(self._instants)}`") from None
        self._ctes = {cte.alias.casefold() for cte in self._tree.find_all(exp.CTE)}
        aliases = list(self._tree.find_all(exp.Alias, bfs=True))[::-1]  # the innermost first
        for alias in aliases * 2:
            if self._is_instant(alias.this):
                self._instants.add(alias.alias.casefold())
        self._renamed = [alias for alias in aliases if not self._is_instant(alias.this)]

    def edits(self, clock: list[datetime]) -> list[_Edit]:
        """`clock` holds the values of `${now}` and the like, which know their side of a repeated hour."""
        edits, settled = [], set()
        for comparison in self._tree.find_all(*_COMPARISONS):
            operands = list(comparison.iter_expressions())
            moments = {id(operand): self._moment(operand, clock) for operand in operands}
            instants = [operand for operand in operands if self._is_instant(operand)]
            # Opposite literals and other TIMESTAMPs the column stays bare, so that its index is used.
            if instants and len(instants) + sum(map(bool, moments.values())) == len(operands):
                settled |= set(map(id, instants))
                for operand in operands:
                    if edit := moments[id(operand)]:
                        self._refuse_ambiguous(next(instants[0].find_all(exp.Column)))
                        edits.append(edit)
        for column in self._tree.find_all(exp.Column):
            if self._is_instant(column) and self._needs_the_zone(column, settled):
                self._refuse_ambiguous(column)
                edits.append(_Edit(column.parts[0].meta["start"] - 1, column.this.meta["end"], self._in_zone))
        return edits

    def _is_instant(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
            return len(node.this.selects) == 1 and self._is_instant(node.this.selects[0].unalias())
        if isinstance(node, _KEEP_THE_INSTANT):
            return node.this is not None and self._is_instant(node.this)
        if not isinstance(node, exp.Column) or node.name.casefold() not in self._instants:
            return False
        return self._declared(node) != {False}

    def _declared(self, column: exp.Column) -> set[bool]:
        """Whether it is a TIMESTAMP, for each stored column that it could be. There are none behind a derived table."""

        def in_tables(tables: set[str]) -> set[bool]:
            return {it for table, name, it in self._known if table in tables and name == column.name.casefold()}

        select = column.parent_select
        while select:
            clauses = [clause for clause in select.iter_expressions() if isinstance(clause, exp.From | exp.Join)]
            sources = [c.this for c in clauses if column.table.casefold() in ("", c.this.alias_or_name.casefold())]
            tables = {source.name.casefold() for source in sources if isinstance(source, exp.Table)} - self._ctes - {""}
            if (found := in_tables(tables)) or len(tables) < len(sources):
                return found
            select = select.parent_select
        return in_tables({""})

    def _needs_the_zone(self, node: exp.Expr, settled: set[int]) -> bool:
        while id(node) not in settled and (parent := node.parent):
            if isinstance(parent, exp.Distinct) or self._is_instant(parent):
                node = parent
            elif isinstance(parent, exp.Alias | exp.Select) and (scalar := self._scalar_subquery(parent)):
                node = scalar
            else:
                is_unix_time = isinstance(parent, exp.Func) and parent.name.lower() == "unix_timestamp"
                is_bare = isinstance(node, exp.Column)
                return not (isinstance(parent, _IGNORE_THE_ZONE) or (is_unix_time and is_bare))
        return False

    def _scalar_subquery(self, inside: exp.Expr) -> exp.Expr | None:
        select = inside.parent if isinstance(inside, exp.Alias) else inside
        subquery = select.parent if select else None
        is_value = isinstance(subquery, exp.Subquery) and not isinstance(subquery.parent, exp.From | exp.Join)
        return subquery if is_value else None

    def _refuse_ambiguous(self, column: exp.Column) -> None:
        name, declared = column.name.casefold(), self._declared(column)
        is_stored = declared == {True}
        aliases = [alias for alias in self._renamed if alias.alias.casefold() == name]
        if is_stored:  # then only HAVING and ORDER BY could mean an alias
            sees_aliases = not column.table and column.find_ancestor(exp.Having, exp.Order)
            aliases = [alias for alias in aliases if sees_aliases and alias.parent_select is column.parent_select]
        if aliases or (not is_stored and any(other == name and not it for _, other, it in self._known)):
            raise _AmbiguousError(f"in this SQL `{column.name}` is the name of a TIMESTAMP and of something else")

    def _moment(self, node: exp.Expr, clock: list[datetime]) -> _Edit | None:
        """For a literal time: the edit that puts it on the session's clock."""
        if not (isinstance(node, exp.Literal) and _ISO.fullmatch(node.name) and "start" in node.meta):
            return None
        try:
            wall = datetime.fromisoformat(node.name)
            fold = max((moment.fold for moment in clock if moment.replace(tzinfo=None) == wall), default=0)
            shifted = self._offsets.in_session(wall.replace(fold=fold))
        except (ValueError, OverflowError):  # a zero date, or a marker at the end of the calendar
            wall = shifted = datetime.min
        return _Edit(
            node.meta["start"] - 1, node.meta["end"], lambda typed: typed if shifted == wall else f"'{shifted}'"
        )

    def _in_zone(self, column: str) -> str:
        difference = self._offsets.at_unix_time(f"UNIX_TIMESTAMP({column})")
        # Arithmetic makes NULL of a zero date.
        return f"COALESCE({column} + INTERVAL {difference} SECOND, CAST({column} AS DATETIME))"
