import shutil

import pytest
from browsing import CHROMIUM_OPTIONS, Keyboard, visiting
from playwright.sync_api import sync_playwright
from rig import serving, sim_station


# Playwright keeps an event loop running in this thread, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_OPTIONS)


@pytest.fixture
def station(tmp_path):
    with sim_station(tmp_path / "station") as running:
        yield running


@pytest.fixture
def client(station):
    with serving(station) as connected:
        yield connected


@pytest.fixture
def page(request, browser, client):
    """See `failing` for a test that makes requests fail."""
    with visiting(browser, client.link, expected=getattr(request, "param", "").split()) as opened:
        yield opened


@pytest.fixture
def no_plots(tmp_path, monkeypatch):
    """Loading plotly is most of what a page costs, and the page works without it."""
    (script := tmp_path / "package_data" / "plotly.min.js").parent.mkdir()
    script.touch()
    monkeypatch.setattr("ramanlive.api.page.files", lambda package: tmp_path)


@pytest.fixture
def keys(page):
    return Keyboard(page)
