import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import diagnoses_of, scan, sim_station

from ramanlive.models import Model, TrainSettings, train
from ramanlive.simulators import CLASSES
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.requests import Grid, ScanRequest


@given(st.integers(1, 40), st.integers(1, 40))
def test_coarse_to_fine_visits_each_point_once(columns, rows):
    grid = Grid(step_um=1, columns=columns, rows=rows)
    assert sorted(grid.coarse_to_fine()) == sorted(grid.raster())


def test_the_first_points_of_a_grid_lie_all_over_it():
    request = ScanRequest(sample="S1", until_sure=True, grid=Grid(step_um=1, columns=9, rows=9))
    assert set(list(request.positions())[:9]) == {(x, y) for x in (0, 4, 8) for y in (0, 4, 8)}


@pytest.mark.parametrize(("fields", "total"), [({}, 30), ({"count": 12}, 12), ({"points": [(0, 0)] * 4}, 4)])
def test_the_most_that_is_measured(fields, total):
    assert ScanRequest(sample="S1", until_sure=True, **fields).total == total


def test_a_scan_ends_when_the_model_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "settled", lambda self, diagnoses, planned: len(diagnoses) == 7)
    with sim_station(tmp_path) as station:
        finished = scan(station, until_sure=True)
        assert (finished["state"], finished["done"], finished["settled"]) == ("completed", 7, True)
        assert len(diagnoses_of(station, finished)) == 7
        assert scan(station, sample="S2", count=9)["done"] == 9


def test_a_second_scan_goes_on_until_the_whole_specimen_is_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "settled", lambda self, diagnoses, planned: len(diagnoses) in (3, 4, 8))
    with sim_station(tmp_path) as station:
        scan(station, count=4)
        assert scan(station, until_sure=True)["done"] == 4


def test_with_a_severity_order_only_a_severe_verdict_ends_a_map_early(tmp_path):
    model = train(simulate_cohort(20, 8), TrainSettings(components=12, range=(450, 1800), severity=CLASSES))
    grid = {"step_um": 20, "columns": 6, "rows": 6}
    with sim_station(tmp_path) as station:
        station.models.activate(station.models.add(model.to_bytes(), "graded", "tester"), "tester")
        done = {}
        for label in (CLASSES[0], CLASSES[-1]):
            station.devices.simulator.place(label, 100)
            done[label] = scan(station, sample=label, until_sure=True, grid=grid)["done"]
    assert done["healthy"] == 36
    assert done["high grade"] <= 12
