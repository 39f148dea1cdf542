import pytest
from lab import lab_of
from rig import sim_station

from ramanlive.station.store.upkeep.verify import verify


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Whatever a module's tests do to the record, it is whole afterwards."""
    with sim_station(folder := tmp_path_factory.mktemp("lab")) as station, lab_of(station) as running:
        yield running
    assert not verify(folder).problems
