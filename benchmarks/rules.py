"""Twenty row rules on Parquet and on PostgreSQL, and a five-row run, beside hand-written SQL and the peers."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from databases import postgresql
from measure import Contender, environment, machine, print_table, product, race
from orders import orders
from rule_set import FAILING, PASSING, condition

PEERS = {
    "Soda Core": ("soda", ["soda-duckdb", "soda-postgres"]),
    "Great Expectations": ("gx", ["great-expectations[postgresql]", "pyarrow"]),
    "pointblank": (
        "pointblank",
        ["pointblank", "importlib_resources", "polars", "ibis-framework[postgres]", "psycopg[binary]", "packaging"],
    ),
    "pandera": ("pandera", ["pandera[polars]"]),
}
NO_TELEMETRY = {"SODA_CORE_TELEMETRY_ENABLED": "false", "GX_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}


def floor_command(rules: list, data: str, *, statistics: bool = True) -> list:
    """One scan for the same counts: each rule's matches, and each column's NULLs and empty texts."""
    engine = "postgresql" if "://" in data else "duckdb"
    count = "count(*) filter (where {})" if engine == "postgresql" else "count(case when {} then 1 end)"
    counts = [f"count(*) - {count.format(condition(*rule, engine))}" for rule in rules]
    counts += [f"count({column})" for column in dict.fromkeys(rule[0] for rule in rules)]
    counts += [count.format(f"{column} = ''") for column in ("status", "country", "email")]
    module, table = ("psycopg", "source") if engine == "postgresql" else ("duckdb", repr(data))
    connect = f"import {module}; c = {module}.connect({data if engine == 'postgresql' else ''!r})"
    connect += f"; c.execute('set {'jit = off' if engine == 'postgresql' else 'enable_progress_bar = false'}')"
    connect += "" if statistics else "; c.execute('set disabled_optimizers = statistics_propagation')"
    select = f"select {', '.join(counts)} from {table}"
    return [product() / "python", "-c", f"{connect}; print(list(c.execute({select!r}).fetchone()[:{len(rules)}]))"]


def contenders(rules: list, data: str, folder: Path, *, peers: bool) -> list[Contender]:
    """The floor, tieout and the peers. Each must give the floor's count of failing rows for every rule."""
    floor = floor_command(rules, data)
    failures = json.loads(subprocess.run(floor, capture_output=True, check=True).stdout)
    origin = {"connection": "db", "table": "source"} if "://" in data else {"file": data}
    check = {"kind": "rules", "dataset": "orders", "rules": [{"column": c, test: value} for c, test, value in rules]}
    suite = {"connections": {"db": data} if "://" in data else {}, "datasets": {"orders": origin}}
    (folder / "tieout.yml").write_text(json.dumps({**suite, "checks": {"orders": check}}))
    (folder / "rules.json").write_text(json.dumps(rules))

    def tieout_is_right(printed: str) -> bool:
        return [rule["total"] - rule["match"] for rule in json.loads(printed)["checks"][0]["rules"]] == failures

    def is_right(printed: str) -> bool:
        return json.loads(printed.splitlines()[-1]) == failures

    run = [product() / "tieout", "run", "--json", "-"]
    found = [Contender("floor", floor, is_right), Contender("tieout", run, tieout_is_right)]
    if "://" not in data:  # the floor answers some rules from the file's statistics, which tieout does not trust
        found.append(Contender("floor, reading every value", floor_command(rules, data, statistics=False), is_right))
    if any(failures):
        found.append(Contender("tieout --no-samples", [*run, "--no-samples"], tieout_is_right))
    for name, (script, requirements) in PEERS.items() if peers else []:
        if not (script == "pandera" and "://" in data):  # it validates dataframes only
            command = [
                environment(f"rules-{script}", *requirements) / "python",
                Path(__file__).with_name("peers") / f"rules_{script}.py",
            ]
            found.append(Contender(name, [*command, data], is_right, NO_TELEMETRY))
    return found


def main(peers: bool) -> None:
    print(machine())
    parquet = str(orders(10_000_000) / "source.parquet")
    with tempfile.TemporaryDirectory() as name, postgresql(2_000_000, ["source"]) as url:
        folder = Path(name)
        for title, data in (("10 million Parquet rows", parquet), ("2 million PostgreSQL rows", url)):
            print_table(f"20 rules on {title}", race(contenders(PASSING, data, folder, peers=peers), folder, runs=3))
            print_table("The same, 5 of them failing", race(contenders(FAILING, data, folder, peers=False), folder))
        five = str(folder / "five.parquet")
        copy = f"import duckdb; duckdb.sql(\"copy (from '{parquet}' limit 5) to '{five}'\")"
        subprocess.run([product() / "python", "-c", copy], check=True)
        start = Contender(
            "floor", [product() / "python", "-c", "import duckdb; duckdb.sql('select 1')"], lambda _: True
        )
        others = [each for each in contenders(PASSING, five, folder, peers=peers) if not each.name.startswith("floor")]
        print_table("20 rules on 5 rows", race([start, *others], folder))


if __name__ == "__main__":
    main(peers="--no-peers" not in sys.argv)
