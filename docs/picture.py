"""Makes report.png, the README's picture: four views of the report that `tieout demo` writes."""

import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

PICTURE = Path(__file__).with_name("report.png")
WIDTH, GAP = 1000, 12
UPPER, LOWER = 930, 860  # the heights of the two rows
SHEET = f"display:flex;flex-wrap:wrap;gap:{GAP}px;margin:{GAP}px;background:#d5d9e2"
VIEWS = {"#top": UPPER, ".check:has(.ledger)": UPPER, ".check:has(.timeline)": LOWER, ".check:has(.columns)": LOWER}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


def view(page: Page, selector: str, height: int) -> str:
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.locator(selector).first.evaluate("part => part.scrollIntoView()")
    return f'<img width="{WIDTH}" src="data:image/png;base64,{b64encode(page.screenshot()).decode()}">'


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("needs chromium on PATH: apt-get install chromium fonts-inter")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run([Path(sys.executable).with_name("tieout"), "demo", "demo"], cwd=folder, check=True)
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        report = browser.new_page()
        report.goto((Path(folder) / "demo" / "report.html").as_uri())
        views = "".join(view(report, selector, height) for selector, height in VIEWS.items())
        sheet = browser.new_page(viewport={"width": 2 * WIDTH + 3 * GAP, "height": UPPER + LOWER + 3 * GAP})
        sheet.set_content(f'<body style="{SHEET}">{views}')
        sheet.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
