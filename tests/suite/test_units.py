from datetime import timedelta

import pytest

from tieout.core.privacy import Secrets, conceal, driver_message, private, reveal
from tieout.core.units import format_duration, format_percent, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("15 min", 900), ("2D", 172800), (".", None)]
)
def test_durations(text, seconds):
    if seconds is None:
        with pytest.raises(ValueError, match="not a duration"):
            parse_duration(text)
    else:
        assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("percent", "text"), [(80.0, "80%"), (66.669, "66.66%"), (99.99999, "99.99999%"), (0.00042, "0.0004%"), (0.0, "0%")]
)
def test_a_rate_never_looks_better_than_it_is(percent, text):
    assert format_percent(percent) == text


@pytest.mark.parametrize(("seconds", "text"), [(45, "45 s"), (-900, "-15 min"), (115200, "32 h"), (356400, "4 d 3 h")])
def test_durations_are_said_in_two_units(seconds, text):
    assert format_duration(seconds) == text


def test_private_parts_survive_joining():
    sentence = "first: cut" + private(" (a\ufdd2b)", "") + f" in {private('NL')}"
    assert (reveal(sentence), conceal(sentence)) == ("first: cut (ab) in NL", "first: cut in ***")


def test_a_drivers_error_may_quote_data():
    message = driver_message('invalid input syntax for type integer: "Kim"\nLINE 1: ...')
    assert conceal(message) == "invalid input syntax for type integer***"


def test_a_short_password_leaves_other_words_whole():
    secrets = Secrets()
    secrets.add("post")
    assert secrets.scrub("postgresql://u:post@h") == "postgresql://u:***@h"
