"""The twenty rules that every contender checks, in one neutral form."""

STATUSES = ["new", "paid", "packed", "sent", "returned"]
COUNTRIES = ["NL", "TW", "CN", "US", "DE", "BR"]

# column, test, argument
PASSING = [
    ("id", "not_null", True),
    ("id", "gte", 0),
    ("customer_id", "not_null", True),
    ("customer_id", "between", [1, 900_000]),
    ("amount", "not_null", True),
    ("amount", "gte", 1),
    ("amount", "lte", 1000),
    ("discount", "between", [0, 0.3]),
    ("status", "in", STATUSES),
    ("status", "not_in", ["lost", "void"]),
    ("status", "length", [3, 8]),
    ("country", "in", COUNTRIES),
    ("country", "length", [2, 2]),
    ("email", "contains", "@"),
    ("email", "length", [10, 60]),
    ("email", "matches", r"[a-z0-9]+@[a-z]+\.com"),
    ("order_day", "gte", "2025-01-01"),
    ("order_day", "lte", "2026-12-31"),
    ("created_at", "not_null", True),
    ("created_at", "gte", "2025-01-01 00:00:00"),
]

# Five of them tightened: two fail often, and three in a few rows of a million.
_TIGHTER = {3: [2, 900_000], 5: 1.01, 8: STATUSES[:-1], 14: [19, 60], 17: "2026-06-30"}
FAILING = [(column, test, _TIGHTER.get(number, argument)) for number, (column, test, argument) in enumerate(PASSING)]


def condition(column: str, test: str, argument, engine: str) -> str:
    """SQL that is true for a row that matches."""
    if test in ("in", "not_in"):
        return f"{column} {test.replace('_', ' ')} {tuple(argument)}"
    if test in ("between", "length"):
        return f"{column if test == 'between' else f'length({column})'} between {argument[0]} and {argument[1]}"
    if test == "matches":
        return f"regexp_full_match({column}, '{argument}')" if engine == "duckdb" else f"{column} ~ '^{argument}$'"
    if test == "contains":
        return f"contains({column}, '{argument}')" if engine == "duckdb" else f"{column} like '%{argument}%'"
    return f"{column} is not null" if test == "not_null" else f"{column} {'>=' if test == 'gte' else '<='} {argument!r}"
