"""One request finds cells and gives a verdict."""

import io
import itertools
import math

import numpy as np
import pytest
from PIL import Image
from rig import cohort, rest_scan
from scope_rig import TRAVEL, log_exposures, microscope_station

from ramanlive.models import TrainSettings, train
from ramanlive.simulators import CLASSES
from ramanlive.station.store.upkeep.verify import verify


def places(client, scan):
    return [
        (each["x_um"], each["y_um"]) for each in client.get(f"/v1/scans/{scan['id']}/map").json()["items"]
    ]


def test_it_measures_single_cells_in_focus_each_once_even_on_a_second_press(client, bench):
    bench.place("scattered high grade", 1)
    hits = log_exposures(bench)
    scans = [rest_scan(client, sample="S1", cells={"count": 30, "centre_um": [0, 0]}) for _ in range(2)]
    assert [(each["state"], each["done"]) for each in scans] == [("completed", 30)] * 2
    lit = [hit for hit in hits if hit.lit]
    assert np.mean([hit.name == "high grade" for hit in lit]) >= 0.95
    assert max(abs(hit.defocus_um) for hit in lit) < 2
    visited = places(client, scans[0]) + places(client, scans[1])
    assert min(itertools.starmap(math.dist, itertools.combinations(visited, 2))) > 9
    assert client.get("/v1/specimens", params={"sample": "S1"}).json()["label"] == "high grade"
    assert not bench.truth.emitting


def test_it_stops_when_sure(client, bench):
    bench.place("scattered high grade", 1)
    scan = rest_scan(client, sample="S1", cells={"count": 50}, until_sure=True)
    assert (scan["settled"], scan["total"]) == (True, 50)
    assert scan["done"] <= 50 / 3


@pytest.mark.parametrize(("rarest_share", "done"), [(None, 20), (0.2, 14)])
def test_a_mild_verdict_ends_early_only_for_a_stated_share_of_worse_cells(
    client, bench, station, rarest_share, done
):
    model = train(cohort(), TrainSettings(components=12, range=(450, 1800), severity=CLASSES))
    station.models.activate(station.models.add(model.to_bytes(), "ordered", "tester"), "tester")
    bench.place("scattered healthy", 2)
    scan = rest_scan(client, sample="S1", cells={"count": 20, "rarest_share": rarest_share}, until_sure=True)
    assert scan["labels"] == {"healthy": done}


def test_pictures_are_kept_with_their_cells_until_the_patient_is_erased(client, bench, station):
    bench.place("scattered healthy", 2)
    scan = rest_scan(client, sample="S1", patient="P1", cells={"count": 4})
    [picture] = client.get(f"/v1/scans/{scan['id']}/pictures").json()["items"]
    png = client.get(f"/v1/pictures/{picture['id']}").content
    grey, alignment = np.array(Image.open(io.BytesIO(png))), picture["alignment"]
    for place in places(client, scan):
        offset_px = np.linalg.solve(alignment["um_per_px"], np.subtract(place, picture["position_um"]))
        column, row = np.rint(offset_px + alignment["spot_px"]).astype(int)
        assert grey[row, column] < 0.7 * np.median(grey)
    assert client.get(f"/v1/pictures/{picture['id']}?preview=true").headers["content-type"] == "image/jpeg"

    def is_on_disk():
        return any(
            png[1000:1040] in file.read_bytes()
            for file in station.settings.data_dir.glob("*.*")
            if file.is_file()
        )

    assert is_on_disk()
    assert verify(station.settings.data_dir).problems == []
    assert client.post("/v1/erasures", json={"patient": "P1", "reason": "consent"}).is_success
    assert client.get(f"/v1/pictures/{picture['id']}").status_code == 404
    assert not is_on_disk()
    assert verify(station.settings.data_dir).problems == []


def test_a_blank_slide_fails_with_the_cause_and_leaves_the_laser_armed(client, bench):
    bench.place("glass")
    z_um = bench.focus.z_um
    scan = rest_scan(client, sample="S1", cells={"width_um": 500})
    assert (scan["state"], scan["done"]) == ("failed", 0)
    assert "no cells" in scan["error"]
    assert bench.focus.z_um == z_um
    assert client.get("/v1/status").json()["laser"]["armed"]


def test_a_changed_objective_is_noticed_before_anything_is_measured(client, bench):
    bench.camera.pixel_um *= 1.25
    scan = rest_scan(client, sample="S1", cells={"count": 5})
    assert (scan["done"], "align the camera again" in scan["error"]) == (0, True)
    assert rest_scan(client, "/v1/microscope/alignment")["error"] is None
    assert rest_scan(client, sample="S1", cells={"count": 5})["done"] == 5


@pytest.mark.parametrize("settings", [{"travel": TRAVEL | {"x_um": (-150, 330), "y_um": (-150, 330)}}])
def test_the_search_ends_at_the_safe_travel(client, bench):
    scan = rest_scan(client, sample="S1", cells={"count": 500})
    assert (scan["state"], 5 < scan["done"] < 500) == ("completed", True)
    assert all(-150 <= along <= 330 for place in places(client, scan) for along in place)


def test_bleaching_lowers_the_background(client, bench):
    backgrounds = []
    for sample, options in (("S1", {}), ("S2", {"bleach_s": 4})):
        bench.place("scattered healthy", 3)
        scan = rest_scan(client, sample=sample, cells={"count": 1, "centre_um": [0, 0]}, **options)
        [point] = client.get(f"/v1/scans/{scan['id']}/map").json()["items"]
        backgrounds.append(np.median(client.get(f"/v1/diagnoses/{point['id']}/spectrum").json()["counts"]))
    assert backgrounds[1] < 0.8 * backgrounds[0]


@pytest.mark.parametrize(
    ("settings", "fields", "status", "cause"),
    [
        ({"aligned": False}, {}, 409, "align the camera"),
        ({"aligned": False, "camera": None}, {}, 409, "needs a camera"),
        ({"aligned": False, "travel": TRAVEL | {"z_um": None}}, {}, 409, "set z_um"),
        ({"aligned": False}, {"cells": {"centre_um": [5000, 0]}}, 422, "outside the stage's travel"),
        ({"aligned": False}, {"points": [[0, 0]]}, 422, "only one of"),
        ({}, {"cells": {"diameter_um": 0.5}}, 422, "can find nuclei from"),
    ],
)
def test_what_is_missing_is_named_at_once(client, fields, status, cause):
    reply = client.post("/v1/scans", json={"sample": "S1", "cells": {}} | fields)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True)


def test_the_alignment_outlives_a_restart_and_the_record_verifies(tmp_path):
    with microscope_station(tmp_path) as station:
        before = station.bench.view.alignment.describe()
    with microscope_station(tmp_path, aligned=False) as station:
        assert station.bench.view.alignment.describe() == before
    assert verify(tmp_path).problems == []
