"""Random tables and rules, and what plain Python makes of them. It shares no code with tieout."""

import re
import statistics
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa

WORDS = [
    "paid",
    "PAID",
    "paid ",
    " paid",
    "páid",
    "PÁID",
    "a%",
    "a_b",
    "a\\b",
    "it's",
    "臺北",
    "😀",
    "x\n",
    "Z",
    "12",
    "",
]
NUMBER_TEXT = ["12", "12.0", "012", " 12 ", "+12", "12.5", "-7", ".5", "5.", "1e3", "1200e-2", "1e-3", "0", "-0.0", ""]
NUMBER_TEXT += [
    "9007199254740993",
    "9007199254740992",
    "0.1",
    "0.10000000000000000001",
    "0x1F",
    "1_0",
    "1,5",
    "NaN",
    "e",
]
TIME_TEXT = [
    "2024-02-29",
    "2023-02-29",
    "2024-3-1",
    "2024-03-01 00:00",
    "2024-03-01T10:30:00",
    "1900-02-29",
    "epoch",
    "",
]
TIME_TEXT += ["2024-03-01 10:30:00.5", "2024-03-01T12:30:00+02:00", "2024-03-01 05:00-0530", "2024-03-01T10:30:00Z"]
TIME_TEXT += ["2024-03-01 24:00:00", "0000-00-00", " 2000-02-29 ", "9999-12-31 23:59:59"]
TRUTHS = {"y": True, "yes": True, "true": True, "1": True, "n": False, "no": False, "f": False, "0": False}

# name: Arrow type, values
COLUMNS = {
    "word": (pa.string(), WORDS),
    "number_text": (pa.string(), NUMBER_TEXT),
    "time_text": (pa.string(), TIME_TEXT),
    "flag_text": (pa.string(), ["Y", "no", " TRUE ", "f", "1", "0", "2", "maybe", ""]),
    "whole": (pa.int64(), [-7, 0, 1, 12, 1000, 9007199254740993, 9007199254740992]),
    "amount": (pa.decimal128(12, 2), [Decimal(text) for text in ("-7.00", "0.00", "0.10", "12.00", "12.50", "999.99")]),
    "ratio": (pa.float64(), [-7.0, 0.0, 0.1, 0.5, 12.0, 12.5, 1e-3, 1e21]),
    "born": (pa.date32(), [date(2024, 2, 29), date(2024, 3, 1), date(1600, 1, 1), date(9999, 12, 31)]),
    "seen": (
        pa.timestamp("us"),
        [datetime(2024, 3, 1), datetime(2024, 3, 1, 10, 30), datetime(2024, 3, 1, 10, 30, 0, 1)],
    ),
}
NUMBERS = ["-7", "0", "0.1", "0.105", "0.5", "12", "12.5", "1e3", "9007199254740992", "1e30", "0.10000000000000000001"]
TIMES = ["2024-02-29", "2024-03-01", "2024-03-01 10:30:00", "2024-03-01T11:30:00+01:00", "9999-12-31"]
PATTERNS = [r"pa.d", r"\w+", r"\d+|paid\s?", r"[^a-z]+", r"(?i)paid", r"^x$", r".", r"a[%_\\].?", r"\S{2}", r"\bpaid"]
ORDERS = {"gt": lambda a, b: a > b, "gte": lambda a, b: a >= b, "lt": lambda a, b: a < b, "lte": lambda a, b: a <= b}


def random_rows(random, count):
    def value(values):
        return None if random.random() < 0.12 else random.choice(values)

    return [{"id": n, **{name: value(values) for name, (_, values) in COLUMNS.items()}} for n in range(count)]


def table(rows, names):
    return pa.Table.from_pylist(rows, pa.schema({"id": pa.int32(), **{name: COLUMNS[name][0] for name in names}}))


def _comparison(random, values):
    key = random.choice([*ORDERS, "eq", "ne", "in", "not_in", "between"])
    return {key: random.sample(values, 2) if key in ("in", "not_in", "between") else random.choice(values)}


def random_row_rule(random):
    column = random.choice(list(COLUMNS))
    words = [word for word in WORDS if word]
    if random.random() < 0.2:
        rule = {random.choice(["not_null", "not_empty", "unused", "unique"]): True}
    elif column == "word":
        rule = random.choice(
            [
                {"type": "text", **_comparison(random, words)},
                {random.choice(["contains", "not_contains"]): random.choice(["%", "_", "\\", "ai", "Á", "北", " "])},
                {"matches": random.choice(PATTERNS)},
                {"length": sorted(random.sample(range(6), 2))},
                {"references": {"dataset": "parent", "column": "word"}},
            ]
        )
        rule["ignore_case"] = random.random() < 0.3 and "length" not in rule
    elif column == "flag_text":
        rule = {"type": "boolean", **random.choice([{}, {"eq": "yes"}, {"ne": "true"}])}
    elif column in ("time_text", "born", "seen"):
        rule = {"type": random.choice(["date", "timestamp"]), **_comparison(random, TIMES)}
    else:
        parent = {"dataset": "parent", "column": random.choice(["number_text", "whole", "amount", "ratio"])}
        test = random.choice([{}, {"unique": True}, {"references": parent}, *[_comparison(random, NUMBERS)] * 4])
        rule = {"type": random.choice(["integer", "decimal", "float"]), **test}
    if random.random() < 0.25:
        rule["where"] = "id < 25 or id > 50"
    return {"column": column, **rule}


def read(value, type):
    """The value as that type, or None if it does not fit."""
    if type in (None, "text"):
        return value if type is None or isinstance(value, str) else None
    if type == "boolean":
        return TRUTHS.get(value.strip().lower())
    if type in ("date", "timestamp"):
        return _moment(value, type)
    if isinstance(value, str) and not re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *", value):
        return None
    number = Fraction(Decimal(str(value).strip()))
    return number if type != "integer" or number.denominator == 1 else None


def _moment(value, type):
    if not isinstance(value, str):
        fits = isinstance(value, datetime) == (type == "timestamp")
        return datetime.fromisoformat(value.isoformat()) if fits else None
    text = re.sub(r"-(\d)\b", r"-0\1", value.strip())
    try:
        moment = datetime.fromisoformat(text.replace(" 24:", " 25:"))
    except ValueError:
        return None
    if type == "date" and (moment.tzinfo or moment.hour or moment.minute):
        return None
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())


def _holds(rule, value, others, parents):
    type, fold = rule.get("type"), (lambda v: v.lower() if rule.get("ignore_case") and isinstance(v, str) else v)
    wide = {"integer": "decimal", "date": "timestamp"}.get(type, type)
    raw, value = value, fold(value)

    def operand(text):
        return fold(read(text, wide))

    tests = {key: lambda limit, key=key: ORDERS[key](value, operand(limit)) for key in ORDERS}
    tests |= {
        "eq": lambda text: value == operand(text),
        "ne": lambda text: value != operand(text),
        "in": lambda texts: value in map(operand, texts),
        "not_in": lambda texts: value not in map(operand, texts),
        "between": lambda ends: operand(ends[0]) <= value <= operand(ends[1]),
        "contains": lambda part: fold(part) in value,
        "not_contains": lambda part: fold(part) not in value,
        "length": lambda ends: ends[0] <= len(raw) <= ends[1],
        "matches": lambda pattern: re.fullmatch(pattern, raw, re.A | (re.I if rule.get("ignore_case") else 0)),
        "unused": lambda _: False,
        "unique": lambda _: others.count(value) == 1,
        "references": lambda to: (
            value in (fold(read(p[to["column"]], type)) for p in parents if p[to["column"]] is not None)
        ),
    }
    return all(test(rule[key]) for key, test in tests.items() if key in rule)


def seen(rule, rows):
    return [row for row in rows if "where" not in rule or row["id"] < 25 or row["id"] > 50]


def buckets(rule, rows, parents):
    """Each seen row's bucket, by id."""
    values = {row["id"]: row[rule["column"]] for row in seen(rule, rows)}
    typed = {id: read(value, rule.get("type")) for id, value in values.items() if value not in (None, "")}

    def bucket(id):
        if values[id] is None:
            return "match" if "unused" in rule else "null"
        if values[id] == "":
            return "match" if "unused" in rule or "not_null" in rule else "empty"
        if typed[id] is None:
            return "type_mismatch"
        return "match" if _holds(rule, typed[id], list(typed.values()), parents) else "not_match"

    return {id: bucket(id) for id in values}


def counts(by_id):
    tally = Counter(by_id.values())
    return {name: tally[name] for name in ("match", "not_match", "type_mismatch", "null", "empty")}


def metric(name, values):
    filled = [value for value in values if value not in (None, "")]
    if name == "distinct":
        return len(set(filled))
    if not filled:
        return None
    if name in ("min", "max"):
        return {"min": min, "max": max}[name](filled)
    numbers = [Fraction(Decimal(str(value))) for value in filled]
    return {"sum": sum, "avg": statistics.mean, "median": statistics.median}[name](numbers)
