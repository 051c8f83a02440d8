"""Users' SQL, passed through untouched but for its variables, and unable to leave its parentheses."""

import re
from collections.abc import Callable
from datetime import tzinfo
from itertools import count, pairwise
from typing import TYPE_CHECKING

from tieout.core.errors import SuiteError
from tieout.core.privacy import Secrets
from tieout.sql.basic_dialect import BasicDialect
from tieout.suite.document import Filled
from tieout.suite.fields import UserSql

if TYPE_CHECKING:
    from sqlglot import Token

_MARKER = re.compile(r"tieout_variable_(\d+)_")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_WRITING = {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "ALTER", "TRUNCATE", "COPY", "CALL"}
_QUERIES = {"FROM", "TABLE", "WITH", "PIVOT", "UNPIVOT", "SUMMARIZE"}


def embed(
    sql: UserSql,
    dialect: BasicDialect,
    zone: tzinfo,
    secrets: Secrets,
    *,
    query: bool = False,
    adapt: Callable[[str], str] = str,
) -> str:
    """`sql` in parentheses, with each variable as a literal. `zone` is that of the database's zoneless times.

    `adapt` gets the SQL with its literals in place, and returns what is sent.
    """
    variables = [part for part in sql.parts if isinstance(part, Filled)]
    marked = _marked(sql)
    tokens = _tokens(marked, dialect, sql)
    while tokens and tokens[-1].token_type.name == "SEMICOLON":
        marked = marked[: tokens.pop().start]
    _check(tokens, marked, dialect, sql, query=query)

    def spliced(*, shown: bool) -> str:
        texts = [v.typed if shown and v.from_environment else _text(v, zone, dialect) for v in variables]
        pieces, position = [], 0
        for token in tokens:
            source = marked[token.start : token.end + 1]
            if _MARKER.search(source):
                pieces += [marked[position : token.start], _literal(token, source, texts, dialect, sql)]
                position = token.end + 1
        whole = "".join(pieces) + marked[position:]
        return whole.strip()

    # A marker that is left stands in a comment, where no value is needed.
    real = adapt(spliced(shown=False))
    if any(variable.from_environment for variable in variables):
        secrets.add(real, spliced(shown=True))
    # The line break ends a trailing comment.
    return f"({real}\n)" if re.search(r"--|#|//", real) else f"({real})"


def words_of(sql: UserSql, dialect: BasicDialect) -> list[str]:
    """The tokens of `sql` but for its strings, in order and without letter case."""
    return [token.text.casefold() for token in tokens_of(sql, dialect) if token.token_type.name != "STRING"]


def tokens_of(sql: UserSql, dialect: BasicDialect) -> "list[Token]":
    return _tokens(_marked(sql), dialect, sql)


def _marked(sql: UserSql) -> str:
    numbers = count()
    return "".join(part if isinstance(part, str) else f"tieout_variable_{next(numbers)}_" for part in sql.parts)


def _tokens(text: str, dialect: BasicDialect, sql: UserSql) -> "list[Token]":
    from sqlglot import TokenError, tokenize

    try:
        # At the start of a statement, a word such as REPLACE would take all the rest for one string.
        tokens = tokenize(f"({text}", read=dialect.tokenizer or None)[1:]
    except TokenError:
        raise SuiteError("this SQL has a quote or a comment that is not closed", sql.at) from None
    for token in tokens:
        token.start, token.end = token.start - 1, token.end - 1
    return tokens


def holds_subquery(sql: UserSql, dialect: BasicDialect) -> bool:
    kinds = [token.token_type.name for token in tokens_of(sql, dialect)]
    # DuckDB's queries may also start with FROM, PIVOT and the like.
    return "SELECT" in kinds or any(before == "L_PAREN" and kind in _QUERIES for before, kind in pairwise(kinds))


def _check(tokens: "list[Token]", text: str, dialect: BasicDialect, sql: UserSql, *, query: bool) -> None:
    if not tokens:
        raise SuiteError("this SQL is empty", sql.at)
    if query and tokens[0].text.upper() in _WRITING:
        raise SuiteError(f"tieout only reads, so a query cannot be {tokens[0].text.upper()}", sql.at)
    depth = position = 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        kind = token.token_type.name
        depth += (kind == "L_PAREN") - (kind == "R_PAREN")
        if depth < 0:
            break
        if kind == "SEMICOLON":
            raise SuiteError("tieout only reads, and runs one statement: this SQL holds a `;`", sql.at)
        if token.text.lower() in dialect.writers and following and following.text == "(":
            raise SuiteError(f"tieout only reads, and `{token.text}` writes", sql.at)
        if re.search(r"/\*M?!", text[position : token.start]):
            break
        position = token.end + 1
    # MySQL runs what such a comment holds, out of the tokenizer's sight.
    if depth >= 0 and re.search(r"/\*M?!", text[position:]):
        raise SuiteError("a /*! comment is not allowed: write its SQL out", sql.at)
    if depth:
        raise SuiteError("the parentheses in this SQL do not pair up", sql.at)


def _text(variable: Filled, zone: tzinfo, dialect: BasicDialect) -> str:
    return dialect.clock_text(variable.moment.astimezone(zone)) if variable.moment else variable.text


def _literal(token: "Token", source: str, texts: list[str], dialect: BasicDialect, sql: UserSql) -> str:
    if bare := _MARKER.fullmatch(source):
        text = texts[int(bare[1])]
        if not _PLAIN_NUMBER.fullmatch(text):
            return dialect.text(text)
        return f"({text})" if text.startswith("-") else text  # or `1-${n}` would start a comment
    if token.token_type.name == "STRING" and source[0] in "'\"":
        # Only the values are escaped: the rest of the string stays as typed.
        if source[0] == '"' or re.search(r"(?<!\\)(?:\\\\)*\\" + _MARKER.pattern, source):
            return dialect.text(_MARKER.sub(lambda found: texts[int(found[1])], token.text))
        return _MARKER.sub(lambda found: _inside_quotes(texts[int(found[1])], dialect, sql), source)
    raise SuiteError("in SQL a variable is a value: it stands alone or inside '...', not in a name", sql.at)


def _inside_quotes(text: str, dialect: BasicDialect, sql: UserSql) -> str:
    if "\0" in text:
        raise SuiteError("a variable in SQL cannot hold a NUL character", sql.at)
    literal = dialect.text(text)
    return literal[literal.index("'") + 1 : -1]
