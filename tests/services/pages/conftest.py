from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.services.pages.browsing import SCREENS, launch

# Other tests keep the machine busy.
expect.set_options(timeout=30_000)


# Playwright runs an event loop while it is open, which would trouble the tests of other modules.
@pytest.fixture(scope="module")
def window():
    """Gives the browser's window for a screen."""
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield cache(lambda screen: browser.new_context(**SCREENS[screen]))


@pytest.fixture
def visit(window):
    """Opens a file. The test fails if the page has an error, or asks for anything but itself."""
    pages, faults = [], []

    def visit(file, fragment="", screen="desktop"):
        page, address = window(screen).new_page(), file.as_uri()
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda it: it.url.startswith(address) or faults.append(it.url))
        page.goto(address + fragment)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults
