import pytest
from rig import serving
from scope_rig import microscope_station


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def station(tmp_path, settings):
    with microscope_station(tmp_path / "station", **settings) as running:
        yield running


@pytest.fixture
def bench(station):
    return station.devices.simulator


@pytest.fixture
def client(station):
    with serving(station) as connected:
        yield connected
