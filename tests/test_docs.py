"""Runs the examples of each docs page, in order, in an empty folder. CONTRIBUTING.md says how they are marked."""

import os
import re
import runpy
import subprocess
import sys
from functools import cache
from pathlib import Path

import jsonschema
import pytest
import yaml

from tieout.suite.schema import suite_schema

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "COLUMNS": "120"}
    return subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def run_console(block, folder):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *expected = step.replace("\\\n", " ").splitlines()
        done = shell(["bash", "-c", command], folder)
        printed = "".join(done.stdout.split())
        assert "Traceback" not in printed
        assert expected or done.returncode in (0, 1), f"$ {command}\n{done.stdout}"
        for line in expected:
            pattern = ".*".join(re.escape("".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, printed), f"`{line}` is not in the output of $ {command}\n{done.stdout}"


@each_page
def test_examples_work(page, tmp_path):
    for language, title, block in FENCE.findall(page.read_text(encoding="utf-8")):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block, tmp_path)
        elif language == "python":
            done = shell([sys.executable, "-c", block], tmp_path)
            assert done.returncode == 0, done.stdout
        elif language == "yaml":
            # Editors read YAML 1.2, which has no dates.
            text = re.sub(r"(?<=[\s\[])(\d{4}-\d\d-\d\d)(?=[,\]}\n])", r'"\1"', block)
            jsonschema.validate(yaml.safe_load(text), suite_schema())
        else:
            assert language in ("sh", "text"), f"a `{language}` example is never run"


@each_page
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_generated_parts_match_the_code():
    outdated = runpy.run_path(str(ROOT / "docs" / "generate.py"))["outdated_pages"]()
    assert not list(outdated), "run `make docs`"


def test_every_page_is_linked_from_the_readme_or_an_index():
    indexes = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "docs" / "engines" / "README.md"]
    linked = {
        (index.parent / target).resolve()
        for index in indexes
        for target in re.findall(r"\]\(([^)#]+)", index.read_text(encoding="utf-8"))
    }
    assert {page.resolve() for page in PAGES[1:]} <= linked


@pytest.mark.parametrize(
    ("page", "recipe"),
    [
        ("run-in-airflow.md", "airflow/orders.py"),
        ("run-in-dolphinscheduler.md", "dolphinscheduler.sh"),
        ("run-in-ci.md", "github-actions.yml"),
        ("gate-a-pipeline.md", "crontab"),
    ],
)
def test_a_guide_shows_the_recipe_that_is_tested(page, recipe):
    blocks = [block for *_, block in FENCE.findall((ROOT / "docs" / "how-to" / page).read_text(encoding="utf-8"))]
    assert (ROOT / "examples" / "schedulers" / recipe).read_text(encoding="utf-8") in blocks


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "contributing" in str(page.relative_to(ROOT)).lower()],
    ids=lambda page: page.name,
)
def test_the_contributors_pages_name_real_files_and_code(page):
    source = ROOT / "src" / "tieout"
    words = {word for file in [*source.rglob("*.py"), *ROOT.glob("tests/conformance/*.py")] for word in _words(file)}
    for name in re.findall(r"`([\w/.]+)`", FENCE.sub("", page.read_text(encoding="utf-8"))):
        if "/" in name and "KIND" not in name:
            assert (source / name).exists() or (ROOT / name).exists(), name
        elif name.isidentifier() and page.name != "CONTRIBUTING.md":
            assert name in words, name


@cache
def _words(file):
    return set(re.findall(r"\w+", file.read_text(encoding="utf-8")))
