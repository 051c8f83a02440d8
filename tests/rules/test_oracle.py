from functools import partial

import pytest
from rules_trials import metrics_agree, row_rules_agree


@pytest.mark.parametrize("seed", range(3))
def test_row_rules_agree_with_plain_python(checks, load, engine, seed):
    row_rules_agree(checks, partial(load, engine), seed)


@pytest.mark.parametrize("seed", range(2))
def test_metrics_agree_with_plain_python(checks, load, engine, seed):
    metrics_agree(checks, partial(load, engine), seed)
