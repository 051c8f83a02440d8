import json
import sqlite3
from contextlib import closing

import pytest

import tieout

COUNTED = """
    datasets: {orders: {file: orders.csv}}
    checks:
      volume: {kind: rules, dataset: orders, rules: [%s]}
"""


@pytest.fixture
def orders(tmp_path):
    """`orders(n)` writes orders.csv with n rows, or with these amounts."""

    def orders(amounts, folder=tmp_path):
        amounts = [5] * amounts if isinstance(amounts, int) else amounts
        (folder / "orders.csv").write_text("id,amount\n" + "".join(f"{i},{a}\n" for i, a in enumerate(amounts)))

    return orders


@pytest.fixture
def one_rule(suite):
    """`one_rule(rule, top)` is a suite with this rule on orders.csv, in a check named `volume`."""
    return lambda rule="{column: amount, gt: 0}", top="": suite(f"{COUNTED % rule}    {top}\n")


@pytest.fixture
def night(orders):
    """`night(path, rows, now)` runs the suite on that many rows, and returns its first rule's result."""

    def night(path, amounts, now, **options):
        orders(amounts, path.parent)
        result = tieout.run(path, now=now, **options)
        assert not result.run.errors
        return result.to_dict()["checks"][0]["rules"][0]

    return night


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path, load):
    """The place of a new store, once of each kind."""
    return str(tmp_path / "kept" / "history.db") if request.param == "sqlite" else load("postgresql", "select 1")


@pytest.fixture
def query(request):
    """`query(store, sql)` runs SQL in a store, without tieout."""

    def query(store, sql):
        if "://" in str(store):
            connection = request.getfixturevalue("postgresql").admin(store)
        else:
            connection = sqlite3.connect(store, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    return query


@pytest.fixture
def history(tmp_path):
    """`history(*flags)` is the JSON of `tieout history` for the test's suite."""
    from click.testing import CliRunner

    from tieout.cli.history import command

    def history(*flags, path=tmp_path / "tieout.yml"):
        done = CliRunner().invoke(command, [str(path), "--json", "-", *map(str, flags)], catch_exceptions=False)
        return json.loads(done.stdout)

    return history
