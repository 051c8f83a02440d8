"""Makes report.png, the README's picture, from the report that `tieout demo` writes. Needs chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).with_name("report.png")
WIDTH = 1104
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("needs chromium on PATH: apt-get install chromium fonts-inter")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run([Path(sys.executable).with_name("tieout"), "demo", "demo"], cwd=folder, check=True)
        [report] = Path(folder).glob("demo/*.html")
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        height = page.evaluate("document.querySelector('.check').getBoundingClientRect().bottom + 20")
        page.screenshot(path=PICTURE, full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


if __name__ == "__main__":
    main()
