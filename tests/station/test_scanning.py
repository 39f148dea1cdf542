import threading

import numpy as np
import pytest
from rig import (
    Gate,
    cell_model,
    cohort,
    diagnoses_of,
    ended,
    eventually,
    finish,
    scan,
    sim_station,
    station_settings,
)

from ramanlive import InputError
from ramanlive.formats import write
from ramanlive.station.bench.exposure import signal_to_noise
from ramanlive.station.errors import Busy, NotReady
from ramanlive.station.requests import LiveRequest, ScanRequest
from ramanlive.station.specimens.exports import scan_spectra
from ramanlive.station.station import Station
from ramanlive.station.store.scans import add_scan


@pytest.fixture
def station(tmp_path):
    with sim_station(tmp_path) as running:
        yield running


@pytest.fixture
def slow(tmp_path):
    with sim_station(tmp_path, time_scale=20, queue_length=2) as running:
        yield running


def start(station, key=None, **fields):
    return station.submit(ScanRequest(**{"sample": "S1"} | fields), "tester", key)


def raw_of(station, finished):
    return station.history.raw_record(diagnoses_of(station, finished)[0]["id"])


def test_new_patients_are_mostly_but_not_always_right(station):
    right = []
    for label in cell_model().info.classes:
        for _ in range(12):
            station.devices.simulator.place(label)
            answers = diagnoses_of(station, scan(station, count=5))
            right += [answer["label"] == label for answer in answers if answer["label"]]
    assert len(right) > 165
    assert 0.78 < np.mean(right) < 0.98


@pytest.mark.parametrize("sample", ["glass", "polystyrene", "calcite", "silicon"])
def test_what_is_not_a_cell_gets_no_class(station, sample):
    station.devices.simulator.place(sample)
    assert scan(station, count=5)["refused"] == 5


def test_a_saturated_frame_is_refused_and_kept(station):
    finished = scan(station, exposure_s=60)
    assert [reason["code"] for reason in diagnoses_of(station, finished)[0]["reasons"]] == ["saturated"]
    assert raw_of(station, finished)["saturated_pixels"]
    assert np.isnan(next(scan_spectra(station.archive, finished["id"])).intensity).any()


def test_a_diagnosis_links_to_all_that_made_it(station):
    raw = raw_of(station, scan(station, accumulations=3))
    assert raw["frames"].shape == (3, 1024)
    assert raw["dark"].mean() < raw["frames"].mean()
    assert raw["devices"]["spectrometer"]["serial"] == station.bench.detector.link.info.serial
    assert (raw["settings"]["exposure_s"], raw["settings"]["power_mw"]) == (0.1, 50)
    assert raw["diagnosis"]["model_sha256"] == cell_model().sha256
    assert raw["diagnosis"]["calibration_id"] == station.status().calibration.id


def test_a_dark_belongs_to_its_exposure_and_temperature(station, monkeypatch):
    def dark_id(**fields):
        return diagnoses_of(station, scan(station, **fields))[0]["dark_id"]

    first = dark_id()
    assert dark_id(exposure_s=0.2) != first
    assert dark_id() == first
    monkeypatch.setattr("ramanlive.station.bench.detector.TEMPERATURE_EVERY_S", 0)
    monkeypatch.setattr(station.devices.source, "temperature_c", lambda: 15.0)
    assert dark_id() != first


def test_a_stale_dark_is_taken_again_with_the_laser_off_and_still_armed(tmp_path):
    with sim_station(tmp_path, dark_max_age_s=1e-6) as station:
        answers = diagnoses_of(station, scan(station, count=3))
        assert len({answer["dark_id"] for answer in answers}) == 3
        darks = [station.history.raw_record(answer["id"])["dark"] for answer in answers]
        assert max(np.ptp(np.quantile(dark, [0.05, 0.95])) for dark in darks) < 100
        assert station.status().laser.armed


@pytest.mark.parametrize("sample", ["high grade", "polystyrene"])
def test_auto_exposure_reaches_its_fill(station, sample):
    station.devices.simulator.place(sample, 0)
    raw = raw_of(station, scan(station, exposure_s="auto", target_fill=0.5, max_exposure_s=60))
    assert 0.25 < raw["frames"].min(axis=0).max() / station.bench.detector.link.info.full_scale < 0.55


def test_frames_are_added_until_the_target_signal_to_noise(station):
    raw = raw_of(station, scan(station, exposure_s=0.02, target_snr=40))
    assert 2 < len(raw["frames"]) < 100
    assert signal_to_noise(raw["frames"].min(axis=0) - raw["dark"]) > 5
    assert len(raw_of(station, scan(station, target_snr=1e6, max_accumulations=7))["frames"]) == 7


def test_signal_to_noise_of_a_known_band():
    pixels = np.arange(1024)
    counts = 5000 + 2 * pixels + 500 * np.exp(-(((pixels - 400) / 4) ** 2))
    assert signal_to_noise(counts + np.random.default_rng(0).normal(0, 10, 1024)) == pytest.approx(
        48, rel=0.15
    )


def test_a_map_matches_the_slide(station):
    bench = station.devices.simulator
    bench.place("mixed slide")
    finished = scan(station, grid={"x_um": -80, "y_um": -80, "step_um": 20, "columns": 9, "rows": 9})
    points = station.history.class_map(finished["id"])
    assert len({(point["x_um"], point["y_um"]) for point in points}) == 81
    assert (
        np.mean([point["label"] == bench.truth.class_at(point["x_um"], point["y_um"]) for point in points])
        > 0.75
    )


def test_a_map_is_checked_against_the_travel_before_it_starts(station, tmp_path):
    with pytest.raises(InputError, match="outside the stage's travel"):
        start(station, grid={"step_um": 100, "columns": 7, "rows": 1})
    with pytest.raises(InputError, match="outside"):
        start(station, points=[(0, 0), (0, -501), (1, 1)])
    assert station.devices.stage.position_um() == (0, 0)
    with sim_station(tmp_path / "other", travel=None) as other, pytest.raises(NotReady, match="safe travel"):
        start(other, points=[(0, 0)])


def test_the_queue_is_bounded_and_a_queued_scan_aborts_at_once(slow):
    gate, running = Gate(slow, 1), start(slow, count=5000)
    eventually(lambda: slow.scans.describe(running)["done"])
    queued = [start(slow), start(slow)]
    with pytest.raises(Busy):
        start(slow)
    slow.scans.abort(queued[0], "tester")
    assert slow.scans.describe(queued[0])["state"] == "aborted"
    slow.scans.abort(running, "tester")
    aborted = ended(slow, running)
    gate.allow()
    assert (aborted["state"], aborted["done"]) == ("aborted", len(diagnoses_of(slow, aborted)))
    assert ended(slow, queued[1])["state"] == "completed"


def test_a_retry_is_known_after_an_upgrade(station):
    as_released = ScanRequest(sample="S1").model_dump(
        mode="json", exclude_none=True, exclude={"fields", "until_sure"}
    )
    with station.store.transaction("tester") as writer:
        scan_id = add_scan(writer, "scan", as_released, 1, "completed", key="order-17", result={})
    assert station.submit(ScanRequest(sample="S1"), "tester", "order-17") == scan_id


def test_one_idempotency_key_fires_once(slow):
    ids = []
    retries = [threading.Thread(target=lambda: ids.append(start(slow, "key"))) for _ in range(8)]
    for retry in retries:
        retry.start()
    for retry in retries:
        retry.join()
    assert len(ids) == 8
    assert len(set(ids)) == 1
    with pytest.raises(InputError, match="different request"):
        start(slow, "key", count=2)


def test_a_running_scan_keeps_its_model(slow):
    other_id = slow.models.add(cell_model(5).to_bytes(), "other", "tester")
    gate, running = Gate(slow, 1), start(slow, count=40)
    eventually(lambda: slow.scans.describe(running)["done"])
    slow.models.activate(other_id, "tester")
    assert slow.scans.describe(running)["state"] == "running"
    gate.allow()
    assert {answer["model_sha256"] for answer in diagnoses_of(slow, ended(slow, running))} == {
        cell_model().sha256
    }
    assert diagnoses_of(slow, scan(slow))[0]["model_id"] == other_id


def test_the_live_view_stores_nothing_and_gives_way(slow, monkeypatch):
    live = slow.submit(LiveRequest(), "tester")
    eventually(lambda: slow.bench.live_frame.number > 2)
    assert slow.history.last_diagnosis_id() == 0
    assert scan(slow)["state"] == slow.scans.describe(live)["state"] == "completed"
    monkeypatch.setattr("ramanlive.station.scans.procedures.UNWATCHED_LIVE_VIEW_S", 0.05)
    assert finish(slow, LiveRequest())["state"] == "completed"
    assert not slow.devices.simulator.truth.emitting


def test_replay_gives_the_diagnoses_of_classify(tmp_path):
    write(tmp_path / "cells.csv", cohort()[::4])
    cell_model().save(tmp_path / "cells.rlm")
    settings = station_settings(
        tmp_path, spectrometer=f"replay:{tmp_path / 'cells.csv'}", model=tmp_path / "cells.rlm"
    )
    with Station(settings) as station:
        finished = scan(station, count=61)
        answers = diagnoses_of(station, finished)
    assert (finished["state"], finished["done"]) == ("failed", 60)
    for answer, expected in zip(answers, cell_model().classify(cohort()[::4]), strict=True):
        assert answer.items() >= expected.to_dict().items()
        assert (answer["source"], answer["dark_id"], answer["calibration_id"]) == ("replay", None, None)


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [({"simulated": False}, {}, "simulated"), ({"laser_nm": None}, {"laser_nm": 532}, "785 nm")],
)
def test_a_model_from_another_bench_is_not_activated(tmp_path, change, settings, cause):
    write(tmp_path / "cells.csv", cohort()[:2].replace(**change))
    cell_model().save(tmp_path / "cells.rlm")
    replay = f"replay:{tmp_path / 'cells.csv'}"
    with pytest.raises(NotReady, match=cause):
        Station(station_settings(tmp_path, spectrometer=replay, model=tmp_path / "cells.rlm", **settings))


def test_light_that_goes_out_between_frames_gives_no_class(station, monkeypatch):
    dark, expose = raw_of(station, scan(station))["dark"], station.devices.source.expose

    def every_other_dark(*arguments):
        frame = expose(*arguments)
        if frame.frame_id % 2:
            frame.counts[:] = dark
        return frame

    monkeypatch.setattr(station.devices.source, "expose", every_other_dark)
    assert diagnoses_of(station, scan(station))[0]["reasons"][0]["code"] == "unsteady"


def test_one_clipped_frame_spoils_its_average(station, monkeypatch):
    expose, full_scale = station.devices.source.expose, station.bench.detector.link.info.full_scale

    def one_in_four_clips(*arguments):
        frame = expose(*arguments)
        if frame.frame_id % 4 == 0:
            frame.counts[500:520], frame.saturated[500:520] = full_scale, True
        return frame

    scan(station)
    monkeypatch.setattr(station.devices.source, "expose", one_in_four_clips)
    assert diagnoses_of(station, scan(station, accumulations=4))[0]["reasons"][0]["code"] == "saturated"
