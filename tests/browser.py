"""Fixtures that open pages in real Chromium."""

import shutil
from urllib.parse import urlsplit

import pytest

LOCAL_HOSTS = {None, "127.0.0.1", "localhost"}


# Not for the whole session: Playwright holds this thread's event loop for as long as it runs.
@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error, a CSP breach or a call to another site."""
    faults = []

    def note_console(message):
        # A test may well ask for a page that is refused.
        if message.type == "error" and "responded with a status of 4" not in message.text:
            faults.append(message.text)

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(60_000)
        context.route(lambda url: urlsplit(url).hostname not in LOCAL_HOSTS, refuse)
        tab = context.new_page()
        tab.on("console", note_console)
        tab.on("pageerror", lambda error: faults.append(str(error)))
        yield tab
    assert faults == []


@pytest.fixture
def check_accessibility():
    """Call with a page: it must pass axe-core in both themes, and fit a phone's width."""
    from axe_playwright_python.sync_playwright import Axe

    def check(page):
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            findings = Axe().run(page, options={"resultTypes": ["violations"]})
            assert findings.violations_count == 0, findings.generate_report()
        desktop = page.viewport_size
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.set_viewport_size(desktop)

    return check
