"""Saves a screenshot of the first comparison's grids in a report page, for the README.

nimsweep run && nimsweep report data/split-survey-2000
python scripts/readme_figure.py data/split-survey-2000/report.html docs/split-survey.png
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright


def find_chromium() -> str | None:
    names = ["chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Launches the Chromium executable on PATH in headless mode."""
    path = find_chromium()
    if path is None:
        raise SystemExit("Chromium not found on PATH; install it or add it to PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("figure", type=Path)
    args = parser.parse_args()
    with launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1000, "height": 900}, device_scale_factor=1.5)
        page.goto(args.page.resolve().as_uri())
        page.add_style_tag(content=".export-buttons { display: none; }")
        grids = page.locator(".comparison-grids").first
        grids.evaluate("grids => grids.style.padding = '8px 16px'")
        screenshot = Image.open(BytesIO(grids.screenshot()))
    screenshot.convert("RGB").quantize(64).save(args.figure, optimize=True)


if __name__ == "__main__":
    main()
