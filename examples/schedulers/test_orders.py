"""`pytest test_orders.py` runs each check of the suite as a test."""

from pathlib import Path

from tieout.integrations.pytest import each_check

test_orders = each_check(Path(__file__).with_name("tieout.yml"), vars={"day": "2026-03-09"})
