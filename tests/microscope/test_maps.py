"""Adaptive maps, and regions that are labelled for training."""

import numpy as np
import pytest
from rig import Gate, cohort, eventually, rest_scan

from ramanlive.models import TrainSettings, train
from ramanlive.simulators import CLASSES

GRID = {"x_um": -490, "y_um": -490, "step_um": 20, "columns": 50, "rows": 50}


@pytest.fixture
def settings():
    return {"aligned": False}


def map_of(client, scan):
    return client.get(f"/v1/scans/{scan['id']}/map").json()


def test_inferred_points_fill_the_map_and_never_count_as_measurements(client, bench):
    bench.place("tissue section", 0)
    scan = rest_scan(client, sample="T1", grid=GRID | {"adaptive": True})
    whole = map_of(client, scan)
    measured = [each for each in whole["items"] if each["measured"]]
    assert len({(each["x_um"], each["y_um"]) for each in whole["items"]}) == len(whole["items"]) == 2500
    assert len(measured) == scan["done"] == scan["total"] == 300
    assert all((each["id"] is None) != each["measured"] for each in whole["items"])
    assert client.get("/v1/specimens", params={"sample": "T1"}).json()["spectra"] == 300
    right = [each["label"] == bench.truth.class_at(each["x_um"], each["y_um"]) for each in whole["items"]]
    assert np.mean(right) > 0.93
    assert 100 < whole["smallest_lesion_um"] < 200
    again = rest_scan(client, f"/v1/scans/{scan['id']}/reprocess")
    assert [each["label"] for each in map_of(client, again)["items"]] == [
        each["label"] for each in whole["items"]
    ]


def test_the_smallest_lesion_can_be_chosen(client):
    grid = GRID | {"columns": 20, "rows": 20, "adaptive": True, "lesion_um": 90}
    assert map_of(client, rest_scan(client, sample="T1", grid=grid))["smallest_lesion_um"] <= 90
    reply = client.post("/v1/scans", json={"sample": "T1", "grid": grid | {"max_points": 20}})
    assert (reply.status_code, "needs 64 points" in reply.json()["message"]) == (422, True)


@pytest.mark.parametrize("adaptive", [True, False])
def test_a_map_that_was_cut_short_guesses_nothing(station, client, adaptive):
    Gate(station, 1)
    scan = client.post(
        "/v1/scans", json={"sample": "T1", "grid": GRID | {"adaptive": adaptive}, "exposure_s": 0.5}
    ).json()
    eventually(lambda: client.get(f"/v1/scans/{scan['id']}").json()["done"])
    client.post(f"/v1/scans/{scan['id']}/abort")
    scan = client.get(f"/v1/scans/{scan['id']}?wait=30").json()
    whole = map_of(client, scan)
    assert [each["label"] for each in whole["items"] if not each["measured"]] == [None] * (
        2500 - scan["done"]
    )
    assert whole["smallest_lesion_um"] > 500


@pytest.mark.parametrize("settings", [{}])
def test_a_map_keeps_pictures_that_cover_it(client):
    scan = rest_scan(client, sample="T1", grid={"step_um": 300, "columns": 2, "rows": 1})
    pictures = client.get(f"/v1/scans/{scan['id']}/pictures").json()["items"]
    assert [each["position_um"] for each in pictures] == [[75, 0], [225, 0]]


def box(x_um, y_um, reach_um):
    return [[x_um + dx * reach_um, y_um + dy * reach_um] for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def test_regions_give_their_spectra_a_class_for_training(client, bench):
    bench.place("mixed slide")
    grid = {"x_um": -80, "y_um": -80, "step_um": 20, "columns": 9, "rows": 9}
    path = f"/v1/scans/{rest_scan(client, sample='T1', patient='P1', grid=grid)['id']}/regions"
    for label, reach_um in (("healthy", 90), (None, 70), ("high grade", 30)):
        regions = client.post(path, json={"label": label, "corners_um": box(0, 0, reach_um)}).json()
    assert regions["spectra"] == {"healthy": 32, "high grade": 9}
    assert client.post(path, json={"label": "healthy", "corners_um": box(400, 0, 5)}).status_code == 422
    classes = client.get("/v1/training/data").json()["items"]
    assert {each["label"]: (each["spectra"], each["groups"]) for each in classes} == {
        "healthy": (32, 1),
        "high grade": (9, 1),
    }


def test_a_quantity_is_mapped_too(client, station, bench):
    grades = [float(CLASSES.index(label)) for label in cohort().columns["label"]]
    spectra = cohort().replace(columns={"grade": grades, "group": cohort().columns["group"]})
    model = train(spectra, TrainSettings(kind="plsr", target="grade", components=5, range=(450, 1800)))
    station.models.activate(station.models.add(model.to_bytes(), "grades", "tester"), "tester")
    bench.place("tissue section", 0)
    grid = GRID | {"step_um": 50, "columns": 20, "rows": 20, "adaptive": True}
    items = map_of(client, rest_scan(client, sample="T1", grid=grid))["items"]
    pairs = [
        (each["value"], CLASSES.index(bench.truth.class_at(each["x_um"], each["y_um"])))
        for each in items
        if "value" in each and not each["measured"]
    ]
    assert len(pairs) > 200
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.8
