import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "schedulers"


@pytest.fixture
def example(tmp_path):
    """A copy of examples/schedulers."""
    return Path(shutil.copytree(EXAMPLES, tmp_path / "example", ignore=shutil.ignore_patterns(".*", "__pycache__")))
