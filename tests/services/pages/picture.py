"""Takes the manual's picture of the fleet report: `python -m tests.services.pages.picture`."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.manual.references import ROOT
from tests.services.pages.browsing import launch
from tests.services.pages.examples import make_fleet

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "report.html")
    make_fleet(Path(folder), 8)("report", "--output", report)
    page = launch(playwright).new_page(viewport={"width": 1280, "height": 800})
    page.goto(report.as_uri())
    # The picture ends in the gap above the lineage.
    page.set_viewport_size(
        {"width": 1280, "height": int(page.locator("#lineage").bounding_box()["y"])}
    )
    page.screenshot(path=ROOT / "docs/images/fleet-report.png")
