import numpy as np
import pytest
from rig import cell_model, diagnoses_of, finish, scan, sim_station

from ramanlive import InputError
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import CalibrationRequest, DriftRequest, IntensityRequest, LampRequest


def refusal(station):
    station.devices.simulator.place("high grade", 0)
    reasons = diagnoses_of(station, scan(station))[0]["reasons"]
    return reasons and (reasons[0]["code"], reasons[0]["message"])


def measure(station, sample, request):
    station.devices.simulator.place(sample)
    return finish(station, request)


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
        expose = station.devices.source.expose

        def knocked(*arguments):
            frame = expose(*arguments)
            frame.counts[:] = np.roll(frame.counts, 2)
            return frame

        monkeypatch.setattr(station.devices.source, "expose", knocked)
        assert "drifted" in measure(station, "polystyrene", DriftRequest(standard="polystyrene"))["error"]
        assert "drift check" in refusal(station)[1]
    with sim_station(tmp_path, ready=False) as station:
        assert station.status().calibration.state == "failed"
    with sim_station(tmp_path) as station:
        assert not refusal(station)


def test_an_old_calibration_refuses(tmp_path):
    with sim_station(tmp_path, calibration_max_age_h=1e-9) as station:
        assert "h old" in refusal(station)[1]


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
