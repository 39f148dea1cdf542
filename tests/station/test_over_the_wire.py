"""The station with its real drivers, against the wire-level simulators."""

import math
import os
import random
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from rig import (
    TRAVEL,
    cell_model,
    cohort,
    diagnoses_of,
    ended,
    eventually,
    make_ready,
    scan,
    sim_station,
    station_settings,
)

from ramanlive.formats import write
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import CalibrationRequest, ScanRequest
from ramanlive.station.station import Station
from ramanlive.station.store.upkeep.verify import verify


@contextmanager
def wired(folder, spectrometer="qepro", laser="cobolt", *, timeout_s=None, manual=False, **settings):
    bench = SimulatedBench(time_scale=math.inf)
    with WireBench(bench, spectrometer=spectrometer, laser=laser) as wires:
        urls = {role: getattr(wires, role).url for role in ("spectrometer", "laser", "stage")}
        if timeout_s:
            urls = {
                role: f"{url}{'&' if '?' in url else '?'}timeout_s={timeout_s}" for role, url in urls.items()
            }
        usual = (
            urls
            | {"max_power_mw": 100, "travel": TRAVEL, "laser_nm": 785}
            | ({"laser": None} if manual else {})
        )
        with Station(station_settings(folder, **usual | settings)) as station:
            if not manual:
                make_ready(station, bench)
            yield station, bench, wires


def rearm(station):
    def armed():
        with suppress(NotReady):
            station.arm(50, "tester")
            return station.not_ready_reason() is None

    eventually(lambda: station.status().laser.armed or armed(), 60)


@pytest.mark.parametrize(("spectrometer", "laser"), [("qepro", "cobolt"), ("scpi", "ips")])
def test_a_calibrated_map_matches_the_slide(tmp_path, spectrometer, laser):
    with wired(tmp_path, spectrometer, laser) as (station, bench, _):
        bench.place("mixed slide")
        finished = scan(station, grid={"x_um": -60, "y_um": 0, "step_um": 10, "columns": 13, "rows": 5})
        points = station.history.class_map(finished["id"])
        truth = [bench.truth.class_at(point["x_um"], point["y_um"]) for point in points]
        assert not bench.truth.emitting
    assert all(point["label"] is None for point, true in zip(points, truth, strict=True) if true == "glass")
    assert (
        np.mean(
            [point["label"] == true for point, true in zip(points, truth, strict=True) if true != "glass"]
        )
        > 0.85
    )


def test_a_pulled_cable_fails_the_scan_keeps_its_spectra_and_reconnects(tmp_path):
    with wired(tmp_path) as (station, bench, wires):
        scan_id = station.submit(ScanRequest(sample="S1", count=9999), "tester")
        eventually(lambda: station.scans.describe(scan_id)["done"])
        wires.spectrometer.faults.inject("disconnect", on="take")
        failed = ended(station, scan_id)
        assert failed["state"] == "failed"
        assert failed["error"].startswith("the spectrometer lost its link")
        assert failed["done"] == len(diagnoses_of(station, failed)) > 0
        assert not bench.truth.emitting
        rearm(station)
        assert scan(station)["labels"]


def test_another_spectrometer_on_the_same_port_is_not_accepted(tmp_path):
    with wired(tmp_path) as (station, _, wires):
        wires.spectrometer.device.serial = "SIM-OTHER"
        wires.spectrometer.faults.inject("disconnect")
        assert scan(station)["state"] == "failed"
        eventually(lambda: "SIM-OTHER" in (station.not_ready_reason() or ""))


def test_a_manual_laser_gets_its_dark_by_prompting(tmp_path):
    def obeying(request):
        scan_id, prompts = station.submit(request, "tester"), []
        while eventually(lambda: station.scans.has_news(scan_id)) and (
            prompt := station.scans.describe(scan_id)["prompt"]
        ):
            bench.laser.turn_on(50) if prompt.startswith("Unblock") else bench.laser.turn_off()
            prompts.append(prompt.split()[0])
            station.scans.answer(scan_id)
        return prompts, station.scans.describe(scan_id)

    with wired(tmp_path, manual=True) as (station, bench, _):
        station.models.activate(station.models.add(cell_model().to_bytes(), "cells", "tester"), "tester")
        bench.laser.turn_on(50)
        bench.place("paracetamol")
        assert obeying(CalibrationRequest(standard="paracetamol", exposure_s=0.1))[0] == ["Block", "Unblock"]
        bench.place("high grade", 0)
        prompts, finished = obeying(ScanRequest(sample="S1", count=3))
        assert (prompts, bool(finished["labels"])) == ([], True)
        assert obeying(ScanRequest(sample="S1", exposure_s=0.2))[0] == ["Block", "Unblock"]


def test_random_faults_give_no_hang_no_wrong_frame_and_no_laser_left_on(tmp_path):
    """Sample or exposure changes between scans, so that a stale frame cannot pass for a fresh one."""
    settings = [
        (sample, exposure_s)
        for sample in ("polystyrene", "calcite", "paracetamol")
        for exposure_s in (0.05, 0.1)
    ]

    def signals(sample, exposure_s):
        bench.place(sample)
        place = rng.randint(-99, 99), rng.randint(-99, 99)
        scan_id = station.submit(ScanRequest(sample="S1", exposure_s=exposure_s, points=[place]), "tester")
        # After a trip of its interlock the laser is cold, and asks for its beam to be blocked.
        while eventually(lambda: station.scans.has_news(scan_id), 60):
            if (finished := station.scans.describe(scan_id))["finished_at"]:
                break
            with suppress(NotReady):
                station.scans.answer(scan_id)
        records = [station.history.raw_record(each["id"]) for each in diagnoses_of(station, finished)]
        for record in records:
            assert bench.stage.position_um() == pytest.approx(finished["request"]["points"][0], abs=1)
            assert np.ptp(np.quantile(record["dark"], [0.01, 0.99])) < 200
        return [frame - record["dark"] for record in records for frame in record["frames"]]

    rng, scans, completed = random.Random(0), int(os.environ.get("RAMANLIVE_FAULT_SCANS", "120")), 0
    with wired(tmp_path, timeout_s=0.3, warm_up_s=1, dark_max_age_s=5) as (station, bench, wires):
        expected = {each: np.min(signals(*each), axis=0) for each in settings}
        for seed, server in enumerate(wires.servers):
            server.faults.late_s = 0.4
            server.faults.randomise(0.006, seed)
        for number in range(scans):
            rearm(station)
            now = settings[(number * 5) % len(settings)] if number % 7 else rng.choice(settings)
            with suppress(NotReady):
                for signal in signals(*now):
                    completed += 0.5
                    misfit = np.sort(np.abs(signal - expected[now]))[:-8].sum()
                    # The interlock may truly darken a frame, which must then not pass for any other sample.
                    assert min(misfit, np.sort(np.abs(signal))[:-8].sum()) < 0.2 * expected[now].sum()
            eventually(lambda: not bench.truth.emitting, 5)
        fired = sum((server.faults.fired for server in wires.servers[1:]), wires.servers[0].faults.fired)
        for server in wires.servers:
            server.faults.clear()
    print(f"{scans} scans, {completed:.0f} diagnoses, {fired.total()} faults: {dict(fired)}")
    assert fired.total() > scans / 10
    assert completed > scans / 2
    assert not bench.truth.emitting
    assert not verify(tmp_path).problems


def test_a_folder_classifies_each_file_once_also_across_restarts(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    cell_model().save(tmp_path / "cells.rlm")
    settings = station_settings(
        tmp_path, spectrometer=f"folder:{inbox}?settle_s=0.02", model=tmp_path / "cells.rlm"
    )

    def seen(station, count):
        eventually(lambda: sum(bool(each["finished_at"]) for each in station.scans.find(10)) == count)
        return {each["sample"]: (each["state"], each["done"]) for each in station.scans.find(10)}

    write(inbox / "first.csv", cohort()[:2].replace(columns={}))
    with Station(settings) as station:
        (inbox / "notes.txt").write_text("no spectrum\n")
        assert seen(station, 2) == {"first.csv": ("completed", 2), "notes.txt": ("failed", 0)}
        with pytest.raises(NotReady, match="watched folder"):
            scan(station)
    write(inbox / "while stopped.csv", cohort()[2:4].replace(columns={}))
    with Station(settings) as station:
        assert seen(station, 3)["while stopped.csv"] == ("completed", 2)
        assert station.history.last_diagnosis_id() == 4
        assert station.history.diagnosis(4)["outcome"] == "classified"
        write(inbox / "measured.csv", cohort()[4].replace(columns={}, simulated=False))
        seen(station, 4)
        assert station.history.diagnosis(5)["reasons"][0]["code"] == "wrong_bench"


def test_doctor_tries_the_devices_and_says_what_to_do(tmp_path, cli):
    config, bench = tmp_path / "station.toml", SimulatedBench(time_scale=math.inf)
    assert cli("init", config).code == 0
    assert cli("init", config).code == 2
    assert cli("doctor", "--config", config, "--data-dir", tmp_path).code == 0
    with WireBench(bench) as wires:
        doctor = (
            "doctor",
            "--config",
            config,
            "--data-dir",
            tmp_path,
            "--spectrometer",
            wires.spectrometer.url,
        )
        doctor += ("--laser", wires.laser.url)
        healthy = cli(*doctor)
        assert (healthy.code, "no watchdog" in healthy.out) == (0, True)
        bench.laser.open_interlock()
        outcome = cli(*doctor, "--stage", wires.stage.url)
    assert outcome.code == 1
    assert "interlock" in outcome.out
    assert "set travel" in outcome.out
    assert cli(*doctor).out.count("PROBLEM") == 2


@pytest.mark.parametrize("next_patient", [1, 7])
def test_a_dark_taken_with_the_beam_on_is_never_used(tmp_path, monkeypatch, next_patient):
    with sim_station(tmp_path, laser=None) as station:
        bench = station.devices.simulator
        bench.place("healthy", 1)
        monkeypatch.setattr(bench, "next_cell", lambda: None)
        with monkeypatch.context() as careless:
            careless.setattr(bench.laser, "turn_off", lambda: None)
            [spoilt] = diagnoses_of(station, scan(station, exposure_s=0.2))
        assert spoilt["reasons"][0]["code"] == "bad_dark"
        bench.place("healthy", next_patient)
        [sound] = diagnoses_of(station, scan(station, exposure_s=0.2))
        assert sound["dark_id"] != spoilt["dark_id"]
        assert sound["outcome"] == "classified"


def test_a_new_file_under_an_old_name_is_another_specimen_and_a_repeat_is_refused(tmp_path):
    with sim_station(tmp_path) as station:

        def upload(rows):
            return station.imports.upload([cohort()[rows].replace(columns={})], "cell.txt", "tester")

        first, second = (station.scans.describe(*upload(rows))["sample"] for rows in (0, 1))
        assert first == "cell.txt" != second
        with pytest.raises(NotReady, match="already imported"):
            upload(0)
        assert station.history.last_diagnosis_id() == 2


def test_a_watched_file_of_several_patients_gives_each_a_sample_of_its_own(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    write(inbox / "day.csv", cohort()[:5].replace(columns={"group": ["P1", "P2", "P1", "P2", "P2"]}))
    settings = station_settings(tmp_path, spectrometer=f"folder:{inbox}?settle_s=0.02")
    with Station(settings) as station:
        eventually(lambda: station.history.last_diagnosis_id() == 5)
    write(inbox / "next.csv", cohort()[5].replace(columns={}))
    with Station(settings) as station:
        eventually(lambda: station.history.last_diagnosis_id() >= 6)
        samples = [station.history.diagnosis(each)["sample"] for each in station.history.diagnoses(0, 99)]
    assert samples == ["day.csv P1"] * 2 + ["day.csv P2"] * 3 + ["next.csv"]
