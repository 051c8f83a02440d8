"""A real browser, as fixtures. Import both into a conftest.py."""

import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


# Not for the whole session: Playwright's event loop would be in the way of other tests.
@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs chromium on PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(chromium, tmp_path):
    """`page(html, width=390)` opens a file. A console error, a request or sideways scrolling fails the test."""
    opened, faults, numbers = [], [], count()

    def page(html, width=1200, **options):
        path = tmp_path / f"page{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        tab = chromium.new_page(viewport={"width": width, "height": 800}, **options)
        opened.append(tab)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        tab.goto(path.as_uri())
        return tab

    yield page
    overflows = [tab.evaluate("document.documentElement.scrollWidth - innerWidth") for tab in opened]
    for tab in opened:
        tab.close()
    assert not faults
    assert all(overflow <= 0 for overflow in overflows), "the page scrolls sideways"
