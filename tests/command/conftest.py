import sys
from subprocess import CompletedProcess

import pytest

from tieout.cli import _dispatch


@pytest.fixture
def in_process(tmp_path, monkeypatch, capfd):
    """Like `cli`, but without the cost of a new process, for tests that are not about signals or streams."""

    def run(*arguments, env=None):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["tieout", *map(str, arguments)])
            for name, value in {"COLUMNS": "200", **(env or {})}.items():
                patch.setenv(name, value)
            capfd.readouterr()
            return CompletedProcess(arguments, _dispatch(), *capfd.readouterr())

    return run
