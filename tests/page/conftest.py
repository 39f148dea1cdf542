import pytest
from browsing import Keyboard, visiting
from rig import serving, sim_station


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
