"""The fixtures of the browser tests. Playwright is imported only once a test asks for it."""

import os
from pathlib import Path

import pytest


class NeedsTheSite(pytest.Module):
    def collect(self):
        pytest.skip("the browser tests need Chromium: run `make test-browser`")


def pytest_pycollect_makemodule(module_path, parent):
    """Skip a file of browser tests without importing it, unless there is a site to test."""
    if module_path.match("test_browser*.py") and not os.environ.get("ONELOOP_SITE"):
        return NeedsTheSite.from_parent(parent, path=module_path)
    return None


@pytest.fixture(scope="module")
def site():
    """The address of the built site, which ends in a sub-path."""
    from browser import serve

    folder = Path(os.environ["ONELOOP_SITE"])
    assert (folder / "index.html").exists(), f"There is no site in {folder}. Run `make site`."
    with serve(folder) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    from browser import chromium

    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, site):
    """Any console error or outside request fails the test."""
    from browser import NO_PAGES, SEARCH_INDEX, watch

    with browser.new_context(base_url=site, reduced_motion="reduce") as context:
        page = context.new_page()
        faults = watch(page, site)
        # Every page load would index the whole course.
        page.route(SEARCH_INDEX, lambda route: route.fulfill(json=NO_PAGES))
        yield page
    assert faults == []
