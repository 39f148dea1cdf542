from datetime import datetime, timedelta

import numpy as np
import pytest
from rig import cell_model, diagnoses_of, eventually, finish, knock, scan, sim_station

from ramanlive import InputError
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import (
    BlankRequest,
    CalibrationRequest,
    DriftRequest,
    IntensityRequest,
    LampRequest,
)


def refusal(station):
    station.devices.simulator.place("high grade", 0)
    reasons = diagnoses_of(station, scan(station))[0]["reasons"]
    return reasons and (reasons[0]["code"], reasons[0]["message"])


def measure(station, sample, request):
    station.devices.simulator.place(sample)
    return finish(station, request)


@pytest.fixture
def set_clock(monkeypatch):
    """Moves the wall clock of the record and of the calibrations, in hours from the true time."""

    def move(hours):
        class Moved(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(hours=hours)

        for module in ("audit", "calibrations"):
            monkeypatch.setattr(f"ramanlive.station.store.{module}.datetime", Moved)

    return move


def states(station):
    return [entry.state for entry in station.calibrations.describe_all(10, None)][::-1]


def axis_error_cm1(station):
    calibration = station.bench.calibration.wavenumber.value
    truth = station.devices.simulator.truth.shift_cm1
    inside = (truth > calibration.valid_range_cm1[0]) & (truth < calibration.valid_range_cm1[1])
    return np.abs(np.array(calibration.shift_cm1) - truth)[inside].mean()


def test_no_class_until_a_calibration_is_accepted(tmp_path):
    with sim_station(tmp_path, ready=False, laser=None) as station:
        station.models.activate(station.models.add(cell_model().to_bytes(), "cells", "tester"), "tester")
        assert refusal(station)[0] == "uncalibrated"
        proposed = measure(station, "polystyrene", CalibrationRequest(standard="polystyrene", accept=False))
        assert refusal(station)[0] == "uncalibrated"
        station.calibrations.accept(proposed["calibration_id"], "tester")
        assert not refusal(station)
        assert axis_error_cm1(station) < 0.2


@pytest.mark.parametrize("sample", ["polystyrene", "glass", "healthy"])
def test_a_failed_calibration_keeps_the_last_good_one(tmp_path, sample):
    with sim_station(tmp_path) as station:
        before = station.status().calibration
        failed = measure(station, sample, CalibrationRequest(standard="paracetamol"))
        assert failed["state"] == "failed"
        assert station.status().calibration == before
        assert [each.passed for each in station.calibrations.describe_all(10, None)] == [False, True]
        with pytest.raises(NotReady):
            station.calibrations.accept(failed["calibration_id"], "tester")
        assert not refusal(station)


def test_a_failed_drift_check_refuses_until_recalibration_and_across_a_restart(tmp_path, monkeypatch):
    with sim_station(tmp_path) as station:
        assert measure(station, "polystyrene", DriftRequest(standard="polystyrene"))["state"] == "completed"
        knock(station, monkeypatch)
        assert "drifted" in measure(station, "polystyrene", DriftRequest(standard="polystyrene"))["error"]
        assert "drift check" in refusal(station)[1]
    with sim_station(tmp_path, ready=False) as station:
        assert station.status().calibration.state == "failed"
    with sim_station(tmp_path) as station:
        assert not refusal(station)


def test_an_old_calibration_refuses(tmp_path):
    with sim_station(tmp_path, calibration_max_age_h=1e-9) as station:
        assert "h old" in refusal(station)[1]


@pytest.mark.parametrize("back_to_h", [0, 12, 30])
def test_an_expired_calibration_stays_expired_whatever_the_clock_does(tmp_path, set_clock, back_to_h):
    with sim_station(tmp_path) as station:
        set_clock(30)
        assert states(station) == ["expired"]
        set_clock(back_to_h)
        assert "h old" in refusal(station)[1]
        eventually(lambda: station.bench.calibration.lifetime.end_is_recorded)
    set_clock(1)
    with sim_station(tmp_path, ready=False) as station:
        assert station.status().calibration.state == "expired"
    with sim_station(tmp_path) as station:
        assert not refusal(station)


@pytest.mark.parametrize("restart", [False, True])
def test_a_calibration_made_with_the_clock_ahead_expires_when_it_is_set_right(tmp_path, set_clock, restart):
    set_clock(24 * 365)
    with sim_station(tmp_path) as station:
        assert not refusal(station)
        if not restart:
            set_clock(0)
            assert "clock was set back" in refusal(station)[1]
    set_clock(0)
    with sim_station(tmp_path, ready=False) as station:
        assert station.status().calibration.state == "expired"


def test_a_time_servers_small_step_keeps_the_calibration(tmp_path, set_clock):
    with sim_station(tmp_path) as station:
        set_clock(-1 / 60)
        assert not refusal(station)


def test_accepting_an_older_calibration_does_not_clear_a_failed_check(tmp_path, monkeypatch):
    with sim_station(tmp_path) as station:
        older = station.status().calibration.id
        measure(station, "polystyrene", CalibrationRequest(standard="polystyrene"))
        with monkeypatch.context() as patch:
            knock(station, patch)
            measure(station, "polystyrene", DriftRequest(standard="polystyrene"))
        assert states(station) == ["unused", "drifted", "failed"]
        station.calibrations.accept(older, "tester")
        assert refusal(station)[0] == "uncalibrated"
        measure(station, "polystyrene", DriftRequest(standard="polystyrene"))
        assert states(station) == ["in_force", "unused", "failed", "passed"]
        assert not refusal(station)


def test_a_cell_in_a_drift_check_is_not_called_drift_and_a_repeat_lifts_the_block(tmp_path):
    with sim_station(tmp_path) as station:
        error = measure(station, "healthy", DriftRequest(standard="polystyrene"))["error"]
        for message in (error, refusal(station)[1], station.status().readiness.advice):
            assert "did not find polystyrene" in message
            assert "repeat the check" in message
        assert states(station) == ["unconfirmed", "failed"]
        measure(station, "polystyrene", DriftRequest(standard="polystyrene"))
        assert station.status().readiness.ready


def test_blanks_and_lamps_are_checked(tmp_path):
    with sim_station(tmp_path) as station:
        for sample, request, error in [
            ("glass", BlankRequest(), None),
            ("calcite", BlankRequest(sample="calcite"), None),
            ("healthy", BlankRequest(), "bands of a cell"),
            ("high grade", BlankRequest(sample="quartz"), "bands of a cell"),
            ("paracetamol", BlankRequest(), "not bare glass"),
            ("neon", LampRequest(), None),
            ("glass", LampRequest(max_exposure_s=1), "lines of neon are not there"),
        ]:
            finished = measure(station, sample, request)
            assert finished["error"] is None if error is None else error in finished["error"]
            assert finished["measurement_id"]
        with pytest.raises(InputError, match="not a completed lamp"):
            station.submit(CalibrationRequest(standard="silicon", lamp_scan_id=finished["id"]), "tester")


def test_a_calibration_does_not_follow_to_another_laser_line(tmp_path):
    with sim_station(tmp_path):
        pass
    with sim_station(tmp_path, ready=False, laser_nm=784.2) as station:
        assert station.status().calibration.state == "missing"


def test_an_unknown_standard_is_refused_before_any_light(tmp_path):
    with sim_station(tmp_path) as station, pytest.raises(InputError, match="polystyrene"):
        station.submit(CalibrationRequest(standard="cheese"), "tester")


def test_a_lamp_and_a_standard_calibrate_together(tmp_path):
    with sim_station(tmp_path) as station:
        lamp = measure(station, "neon", LampRequest())
        finished = measure(
            station, "silicon", CalibrationRequest(standard="silicon", lamp_scan_id=lamp["id"])
        )
        assert finished["error"] is None
        assert station.bench.calibration.wavenumber.value.lamp_lines
        assert axis_error_cm1(station) < 0.5


def test_a_model_of_uncorrected_spectra_is_not_used_on_corrected_ones(tmp_path):
    with sim_station(tmp_path) as station:
        assert measure(station, "SRM 2241", IntensityRequest(standard="SRM 2241"))["error"] is None
        assert refusal(station)[0] == "wrong_bench"
        station.calibrations.choose("intensity", station.bench.instrument, None, "tester")
        assert not refusal(station)
