"""Twenty rules and a compare on Delta and Iceberg tables, beside the same rows in plain Parquet.

Each table is written by its own library, with that library's default settings.
"""

import argparse
import json
import subprocess
from pathlib import Path

from compare import PLANTED
from measure import ROOT, Contender, environment, machine, print_table, race
from orders import orders
from rule_set import PASSING

PLACES = {"Parquet": "{}.parquet", "Delta": "lakes/delta/{}", "Iceberg": "lakes/iceberg/{}"}


def write_tables() -> None:
    import pyarrow as pa
    from deltalake import write_deltalake
    from pyarrow.parquet import ParquetFile
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=Path("lakes").absolute().as_uri())
    catalog.create_namespace("iceberg")
    for name in ("source", "target"):
        file = ParquetFile(f"{name}.parquet")
        iceberg = catalog.create_table(f"iceberg.{name}", file.schema_arrow)
        for batch in file.iter_batches(2_000_000):
            iceberg.append(pa.Table.from_batches([batch]))
            write_deltalake(PLACES["Delta"].format(name), batch, mode="append")


def rules(tieout: Path, name: str, rows: int) -> Contender:
    def is_right(printed: str) -> bool:
        found = json.loads(printed)["checks"][0]["rules"]
        return [(rule["total"], rule["match"]) for rule in found] == [(rows, rows)] * len(PASSING)

    check = {"kind": "rules", "dataset": "orders", "rules": [{"column": c, test: value} for c, test, value in PASSING]}
    suite = orders(rows) / f"lakes-{name}.yml"
    suite.write_text(
        json.dumps({"datasets": {"orders": {"file": PLACES[name].format("source")}}, "checks": {"c": check}})
    )
    return Contender(name, [tieout, "run", suite, "--json", "-"], is_right)


def compare(tieout: Path, name: str) -> Contender:
    def is_right(printed: str) -> bool:
        (check,) = json.loads(printed)["checks"]
        return (check["changed"], check["missing"], check["extra"]) == PLANTED

    sides = map(PLACES[name].format, ("source", "target"))
    return Contender(name, [tieout, "diff", *sides, "--key", "id", "--json", "-"], is_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bin", type=Path, help="the bin folder of an environment to use, in place of a new one")
    parser.add_argument("--no-peers", action="store_true", help="this benchmark has none")
    options = parser.parse_args()
    programs = options.bin or environment("lakes", "--editable", f"{ROOT}[delta,iceberg,sqlalchemy]")
    programs, folder = programs.absolute(), orders(options.rows)
    if not (folder / "lakes/complete").exists():  # a child writes them, as its memory would count in later peaks
        script = f"import sys; sys.path.insert(0, {str(ROOT / 'benchmarks')!r}); import lakes; lakes.write_tables()"
        subprocess.run([programs / "python", "-c", script], cwd=folder, check=True)
        (folder / "lakes/complete").touch()
    print(machine())
    for title, contenders in (
        ("20 rules", [rules(programs / "tieout", name, options.rows) for name in PLACES]),
        ("A compare", [compare(programs / "tieout", name) for name in PLACES]),
    ):
        print_table(f"{title} on {options.rows:,} rows", race(contenders, folder, options.runs))


if __name__ == "__main__":
    main()
