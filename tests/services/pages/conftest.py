from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.services.pages.browsing import SCREENS, launch

# Other tests keep the machine busy.
expect.set_options(timeout=30_000)


# Playwright runs an event loop while it is open, which would trouble the tests of other modules.
@pytest.fixture(scope="module")
def windows():
    """One window for each screen, since opening one takes longer than most tests do."""
    faults = []

    @cache
    def window(screen):
        page = browser.new_page(**SCREENS[screen])
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda it: it.is_navigation_request() or faults.append(it.url))
        return page

    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield window, faults


@pytest.fixture
def visit(windows):
    """Opens a file afresh. The test fails if the page has an error, or loads anything."""
    window, faults = windows
    faults.clear()

    def visit(file, fragment="", screen="desktop"):
        page = window(screen)
        page.goto("about:blank")
        page.set_viewport_size(SCREENS[screen]["viewport"])
        page.goto(file.as_uri() + fragment)
        return page

    yield visit
    assert not faults
