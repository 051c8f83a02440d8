"""Follows docs/how-to/verify-a-migration.md, with a real pgloader between real servers."""

import json
import shutil
from contextlib import closing
from decimal import Decimal

import pytest
from servers import PASSWORD
from test_docs import FENCE, ROOT, run_console


@pytest.fixture
def shop(mariadb, postgresql, tmp_path, monkeypatch):
    if not shutil.which("pgloader"):
        pytest.skip("needs pgloader: apt-get install pgloader")
    shutil.copytree(ROOT / "examples" / "migration", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".my.cnf").write_text(
        f"[client]\nhost=127.0.0.1\nport={mariadb.port}\nuser=tester\npassword={PASSWORD}\n"
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OLD_URL", mariadb.url("shop"))
    monkeypatch.setenv("NEW_URL", postgresql.load("select 1"))
    with closing(mariadb.admin()) as connection:
        connection.query("create database shop")
        yield tmp_path
        connection.query("drop database shop")


def test_the_guide_leads_from_the_first_run_to_a_signature(shop):
    for _, title, block in FENCE.findall((ROOT / "docs/how-to/verify-a-migration.md").read_text(encoding="utf-8")):
        if title:
            (shop / title).write_text(block, encoding="utf-8")
        elif block.startswith("$ "):
            run_console(block, shop)
    result = json.loads((shop / "signoff.json").read_text(encoding="utf-8"))
    checks = {check["table"]: check for check in result["checks"]}
    assert {name: (check["matched"], check["accepted"], check["structure"]) for name, check in checks.items()} == {
        "Customers": (200, 0, []),
        "Orders": (1000, 0, []),
        "Products": (2, 1, []),
        "Refunds": (3, 0, []),
    }
    (total,) = checks["Refunds"]["totals"].values()
    assert Decimal(total["source"]) == Decimal(total["target"]) == Decimal("50.75")
    assert result["scope"]["tables_left_out"] == ["OpenOrders", "tmp_import"]
    page = (shop / "signoff.html").read_text(encoding="utf-8")
    assert PASSWORD not in page
    assert "@example.com" not in page
