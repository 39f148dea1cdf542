"""A training at the station says what happened."""

import numpy as np
import pytest
from rig import cell_model, cohort, eventually, rest_scan, serving, sim_station

from ramanlive.errors import InputError
from ramanlive.formats import table_text
from ramanlive.simulators import CLASSES
from ramanlive.station.models.cohort import Cohort
from ramanlive.station.models.trainer import TrainingRequest


def upload(client, spectra):
    response = client.post("/v1/files", params={"name": "cohort.csv"}, content=table_text(spectra))
    assert response.status_code == 201, response.text
    return response.json()["items"]


def label(client, scan, name, patient=None):
    response = client.post(f"/v1/scans/{scan['id']}/labels", json={"label": name, "group": patient})
    assert response.is_success, response.text


def train(client, name="new", **settings):
    assert client.post(
        "/v1/training", json={"name": name, "settings": {"components": 6} | settings}
    ).is_success
    eventually(lambda: client.get("/v1/training", params={"wait": 30}).json()["state"] != "running", 200)
    return client.get("/v1/training").json()


def test_scans_that_are_left_out_are_named_and_a_repeat_adds_no_model(tmp_path):
    with sim_station(tmp_path, ready=False) as station, serving(station) as client:
        spectra = cohort()
        spectra = spectra.replace(intensity=np.r_[spectra.intensity[:1] * 0 + 5, spectra.intensity[1:]])
        with_a_flat_one = upload(client, spectra)[0]
        station.arm(50, "tester")
        uncalibrated = rest_scan(client, sample="early", count=3)
        label(client, uncalibrated, "healthy", "P99")
        training = train(client, severity=list(CLASSES), max_error=0.2)
        left_out = {(each["scan_id"], each["spectra"], each["code"]) for each in training["left_out"]}
        assert {(with_a_flat_one["id"], 1, "no_signal"), (uncalibrated["id"], 3, "uncalibrated")} <= left_out
        assert training["message"].startswith("“new” is trained. Left out:")
        again = train(client, "newer", severity=list(CLASSES), max_error=0.2)
        assert again["message"].startswith("This is the same model as “new”")
    with sim_station(tmp_path, ready=False) as station:
        (model,) = station.models.describe_all()
        assert model.info["verdict_rule"]["severity"] == list(CLASSES)
        assert (model.left_out[-1].sample, model.left_out[-1].spectra) == ("early", 3)
        assert station.status().training is None


def test_one_patient_in_each_class_is_refused(tmp_path):
    with sim_station(tmp_path, ready=False) as station, serving(station) as client:
        upload(client, cohort()[np.char.endswith(cohort().columns["group"], "-1")])
        training = train(client)
        assert (training["state"], training["model_id"]) == ("failed", None)
        assert "patients" in training["message"]


def test_a_training_lost_to_a_restart_says_so(tmp_path, trainings):
    with trainings.held(), sim_station(tmp_path, ready=False) as station:
        station.trainer.start(TrainingRequest(name="overnight"), "tester")
    with trainings.held(), sim_station(tmp_path, ready=False) as station:
        assert "stopped while “overnight” was being trained" in station.status().training.message
        station.trainer.start(TrainingRequest(name="again"), "tester")
        station.trainer.abort()
        assert station.status().training.state == "aborted"
    with sim_station(tmp_path, ready=False) as station:
        assert station.status().training is None


def test_models_have_names_of_their_own(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        same, other = (
            client.post("/v1/models", params={"name": "Cells"}, content=model.to_bytes()).json()
            for model in (cell_model(), cell_model(6))
        )
    assert (same["name"], other["name"], other["message"]) == ("cells", "Cells (2)", None)
    assert "same model as “cells”" in same["message"]


def test_declaring_subjects_different_keeps_the_patients_that_are_known(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        upload(client, cohort()[:20])
        upload(client, cohort()[100:105].replace(columns={"label": ["low grade"] * 5}))
        label(client, rest_scan(client, sample="one slide", count=4), "high grade")
        with pytest.raises(InputError, match="no patient"):
            Cohort.gather(station.archive, None, independent=False)
        columns = Cohort.gather(station.archive, None, independent=True).spectra.columns
    assert sorted(np.unique(columns["group"], return_counts=True)[1]) == [1] * 5 + [4, 10, 10]
    assert [set(columns[name][:25]) for name in ("date", "calibration", "operator")] == [{""}] * 3
    assert (columns["calibration"][-1], columns["operator"][-1]) == ("no. 1", "owner")


def test_a_calibration_that_predicts_the_class_is_named(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        for name in CLASSES[::2]:
            station.devices.simulator.place("paracetamol")
            rest_scan(client, "/v1/calibrations", standard="paracetamol")
            for patient in range(6):
                station.devices.simulator.place(name, patient)
                label(
                    client, rest_scan(client, sample=f"{name} {patient}", count=4), name, f"{name}{patient}"
                )
        info = client.get(f"/v1/models/{train(client)['model_id']}").json()["info"]
    assert "calibration" in info["warnings"][0]
    assert "trusted" in info["warnings"][0]


def test_a_batch_is_held_out_whole_and_scans_that_lack_it_are_named(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        for day in range(3):
            station.devices.simulator.place("polystyrene")
            rest_scan(client, "/v1/calibrations", standard="polystyrene")
            for number, name in enumerate([*CLASSES] * 2):
                station.devices.simulator.place(name)
                label(
                    client,
                    rest_scan(client, sample="S1", patient=f"{day}-{number}", count=3),
                    name,
                    f"{day}-{number}",
                )
        trained = client.get(f"/v1/models/{train(client, batch='calibration')['model_id']}").json()
        assert list(trained["info"]["validation"]["per_batch"]) == ["no. 2", "no. 3", "no. 4"]
        [from_a_file] = upload(client, cohort()[:2])
        with pytest.raises(InputError, match=f"date of 1 labelled .* scan {from_a_file['id']},"):
            Cohort.gather(station.archive, None, independent=False).require_batches("date")


def test_scans_from_two_lasers_are_refused(tmp_path):
    with sim_station(tmp_path, ready=False) as station, serving(station) as client:
        upload(client, cohort()[::2])
        upload(client, cohort()[1::2].replace(laser_nm=532))
        assert "532" in train(client)["message"]


@pytest.mark.parametrize(
    ("script", "cause"), [("", "cannot read the new model"), ("print(3)", "ended unexpectedly")]
)
def test_a_training_that_leaves_no_model_fails_and_bars_no_other(tmp_path, monkeypatch, script, cause):
    (tmp_path / "no_model.py").write_text(script)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr("ramanlive.station.models.trainer._TRAINING_MODULE", "no_model")
    with sim_station(tmp_path / "station", ready=False) as station, serving(station) as client:
        for name in ("first", "second"):
            training = train(client, name)
            assert (training["name"], training["state"]) == (name, "failed")
            assert cause in training["message"]


def test_a_training_without_a_temporary_folder_says_so_and_is_not_left_running(tmp_path, monkeypatch):
    with sim_station(tmp_path, ready=False) as station, serving(station) as client:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
        response = client.post("/v1/training", json={"name": "new"})
        assert response.status_code == 409
        assert "gone" in response.json()["detail"]
        assert station.models.table.last_training().state == "failed"
