"""Green means that the next scan will give a diagnosis."""

import socket

import pytest
from rig import cell_model, cohort, diagnoses_of, eventually, finish, rest_scan, scan, serving, sim_station

from ramanlive.errors import DeviceError
from ramanlive.formats import write
from ramanlive.models import TrainSettings, train
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import CalibrationRequest
from ramanlive.station.wording import in_bench_words, sentence


def activate(station, model, name="cells"):
    station.models.activate(model_id := station.models.add(model.to_bytes(), name, "tester"), "tester")
    return model_id


def test_readiness_leads_step_by_step_to_a_diagnosis(tmp_path):
    with sim_station(tmp_path, ready=False) as station:
        codes = [station.status().readiness.code]
        station.arm(50, "tester")
        codes.append(station.status().readiness.code)
        station.devices.simulator.place("paracetamol")
        finish(station, CalibrationRequest(standard="paracetamol"))
        codes.append(station.status().readiness.code)
        activate(station, cell_model())
        assert codes == ["not_armed", "uncalibrated", "no_model"]
        assert station.status().readiness.ready
        station.devices.simulator.place("healthy", 0)
        assert diagnoses_of(station, scan(station))[0]["outcome"] == "classified"


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_model_of_another_range_is_refused_and_the_live_one_kept(tmp_path, calibrated):
    elsewhere = cohort().replace(axis=cohort().axis + 1500)
    model = train(elsewhere, TrainSettings(components=6, range=(2003, 3300)))
    with sim_station(tmp_path, ready=calibrated) as station:
        live_id = activate(station, cell_model())
        with pytest.raises(NotReady, match=r"needs 200\d to 3\d{3} cm⁻¹.* measures 2\d\d to 1\d{3} cm⁻¹"):
            activate(station, model, "C-H stretch")
        assert station.status().model.id == live_id


def test_an_intensity_calibration_says_beforehand_what_it_does_and_shows_the_way_back(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        station.devices.simulator.place("SRM 2241")
        made = rest_scan(client, "/v1/intensity-calibration", standard="SRM 2241", accept=False)
        path = f"/v1/calibrations/{made['calibration_id']}"
        assert "would refuse every scan" in client.get(path).json()["effect"]
        assert client.get("/v1/status").json()["readiness"]["ready"]
        client.post(f"{path}/accept")
        status = client.get("/v1/status").json()
        assert status["readiness"]["code"] == "wrong_bench"
        assert "Stop using the intensity calibration" in status["readiness"]["advice"]
        assert "without intensity calibration" in status["model"]["mismatch"]
        assert client.delete("/v1/intensity-calibration").json()["readiness"]["ready"]


def test_a_lost_detector_shows_no_temperature(tmp_path, monkeypatch):
    def unplugged(*arguments):
        raise DeviceError("it lost its link ([Errno 5] Input/output error): check its cable")

    with sim_station(tmp_path) as station:
        assert station.status().temperature_c == -10
        for method in ("expose", "connect"):
            monkeypatch.setattr(station.devices.source, method, unplugged)
        assert scan(station)["error"] == "it lost its link: check its cable"
        status = station.status()
        assert (status.temperature_c, status.readiness.headline) == (None, "Spectrometer not connected")
        monkeypatch.undo()
        eventually(lambda: station.status().readiness.code == "not_armed")


def test_accepting_a_calibration_that_no_longer_holds_is_warned_of(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        rest_scan(client, "/v1/drift-checks", standard="polystyrene")
        station.devices.simulator.place("polystyrene")
        rest_scan(client, "/v1/calibrations", standard="polystyrene")
        assert "Every scan would be refused" in client.get("/v1/calibrations/1").json()["effect"]


def test_a_replay_that_is_used_up_is_not_ready(tmp_path):
    write(path := tmp_path / "cells.csv", cohort()[:2])
    with sim_station(tmp_path, ready=False, spectrometer=f"replay:{path}", laser=None, stage=None) as station:
        activate(station, cell_model())
        assert station.status().readiness.ready
        assert scan(station, count=3)["done"] == 2
        assert "restart to play it again" in station.status().readiness.advice


def test_a_replay_is_checked_like_a_bench(tmp_path):
    spectra = cohort()[:1]
    write(path := tmp_path / "cells.csv", spectra)
    replay = {"ready": False, "spectrometer": f"replay:{path}", "laser": None, "stage": None}
    with sim_station(tmp_path, **replay) as station:
        activate(station, cell_model())
        scan(station)
        assert station.status().readiness.code == "replay_ended"
    write(path, spectra.replace(axis=spectra.axis[:400], intensity=spectra.intensity[:, :400]))
    with sim_station(tmp_path, **replay) as station:
        assert station.status().readiness.code == "wrong_bench"
        with pytest.raises(NotReady, match=r"it needs .* and this bench measures 232 to"):
            activate(station, cell_model())
    write(path, spectra.replace(axis=range(spectra.axis.size), axis_unit="pixel"))
    with sim_station(tmp_path, **replay) as station:
        assert station.status().readiness.code == "uncalibrated"


def test_a_device_is_named_by_its_role(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"qepro:socket://127.0.0.1:{not_listening.getsockname()[1]}"
        with sim_station(tmp_path, ready=False, spectrometer=url, laser=None, stage=None) as station:
            advice = station.status().readiness.advice
    assert advice.startswith("The spectrometer cannot be opened: check")


@pytest.mark.parametrize(
    ("told", "shown"),
    [
        ("exposure_s: Input should be greater than 0", "exposure should be greater than 0"),
        ("grid.step_um: Field required; count: Input should be 1", "step is missing; spectra should be 1"),
        (
            "give the laser wavelength (--laser-nm) or a calibration",
            "give the laser wavelength or a calibration",
        ),
        ("declare with --independent that", "declare with “independent” that"),
        ("notes.txt: found no spectra", "notes.txt: found no spectra"),
        ("it is unknown: set laser_nm", "it is unknown: set laser_nm"),
    ],
)
def test_messages_in_bench_words(told, shown):
    assert in_bench_words(told) == shown


def test_a_sentence_leaves_a_file_name_as_it_is():
    assert (sentence("a.csv: it is empty"), sentence("it is empty.")) == (
        "a.csv: it is empty.",
        "It is empty.",
    )


def test_errors_come_in_bench_words_too(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        grid = {"step_um": 900, "columns": 2, "rows": 2}
        for body in ({"exposure_s": 0.001}, {"exposure_s": -1}, {"grid": grid}, {"grid": {}}):
            message = client.post("/v1/scans", json={"sample": "S1"} | body).json()["message"]
            assert "_" not in message
            assert message[0].isupper() or message[0] == "("


def test_the_newest_choice_of_model_outlasts_restarts(tmp_path):
    first, second, third = (cell_model(components) for components in (12, 6, 8))
    path = tmp_path / "model.rlm"

    def restart_with(model, then=None):
        model.save(path)
        with sim_station(tmp_path / "data", ready=False, model=path) as station:
            at_start = station.models.active.value.sha256
            if then:
                activate(station, then)
        return at_start

    assert restart_with(first, then=second) == first.sha256
    assert restart_with(first) == second.sha256
    assert restart_with(second, then=third) == second.sha256
    assert restart_with(second) == third.sha256
    assert restart_with(first) == first.sha256
