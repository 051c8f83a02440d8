import runpy
import shutil
from pathlib import Path

import tieout

EXAMPLE = Path(__file__).parents[2] / "examples/flights"


def test_the_example_gives_the_counts_that_were_made_apart_from_tieout(tmp_path):
    runpy.run_path(EXAMPLE / "run.py")["unpack"](tmp_path / "data")
    checks = tieout.run(shutil.copy(EXAMPLE / "tieout.yml", tmp_path)).checks
    count, departed, delay, destination = checks["flights"].rules
    hours, wind = checks["weather"].rules
    assert count.value == "336776"
    assert departed.null == 8255
    assert (delay.match, delay.null) == (299557, 9430)
    assert destination.match == 329174
    assert hours.not_match == 6
    assert (wind.not_match, wind.null) == (1, 4)
    assert checks["weather_profile"].columns["wind_speed"].max.startswith("1048.36")
