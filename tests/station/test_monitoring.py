"""The model in use: control charts, alarms, live scores and a second instrument."""

from dataclasses import replace

import numpy as np
import pytest
from lab import file_lab
from rig import cell_model, cohort, diagnoses_of, eventually, finish, rest_scan, scan, serving, sim_station

from ramanlive.formats import merge, table_text, write
from ramanlive.simulators import CLASSES
from ramanlive.station.measurement import as_spectra
from ramanlive.station.models.cohort import Cohort
from ramanlive.station.monitoring.controls import control_chart
from ramanlive.station.monitoring.westgard import broken_rules
from ramanlive.station.requests import ControlRequest
from ramanlive.station.store.monitoring import control_runs
from ramanlive.station.store.upkeep.verify import verify


@pytest.mark.parametrize(
    ("z_scores", "rules"),
    [
        ([0, 1.9], []),
        ([0, -2.1], ["1-2s"]),
        ([2.1, -2.1], ["1-2s"]),
        ([0, 3.1], ["1-2s", "1-3s"]),
        ([-2.1, -2.5], ["1-2s", "2-2s"]),
        ([1.1, 1.2, 1.5, 2.1], ["1-2s", "4-1s"]),
        ([0.9, 1.2, 1.5, 2.1], ["1-2s"]),
        ([0.1] * 9 + [2.1], ["1-2s", "10x"]),
        ([-0.1] + [0.1] * 8 + [2.1], ["1-2s"]),
    ],
)
def test_westgard_rules(z_scores, rules):
    assert broken_rules(z_scores) == rules


def tilt_response(station, slope):
    spectrograph = station.devices.simulator.spectrograph
    spectrograph.response = spectrograph.response * np.exp(slope * np.linspace(-1, 1, 1024))
    spectrograph._shapes.clear()


def scan_patients(station, patients, samples=CLASSES, count=4):
    for patient in patients:
        station.devices.simulator.place(samples[patient % len(samples)], patient)
        yield scan(station, sample=f"S{patient}", patient=f"P{patient}", count=count)


def test_a_control_that_fades_raises_an_alarm_until_a_run_passes(tmp_path, monkeypatch):
    monkeypatch.setattr("ramanlive.station.monitoring.monitor.LOOK_EVERY_S", 0.02)
    with sim_station(tmp_path) as station, serving(station) as client:
        station.devices.simulator.place("polystyrene")
        for power_mw in [50, 40] * 6:
            station.arm(power_mw, "tester")
            finish(station, ControlRequest(control="PS chip", exposure_s=0.1))
        response = station.devices.simulator.spectrograph.response
        response *= 0.85
        station.devices.simulator.spectrograph._shapes.clear()
        station.devices.simulator.place("polystyrene")
        faded = rest_scan(client, "/v1/controls", control="ps chip")
        (chart,) = client.get("/v1/monitoring").json()["controls"]
        signal, position = chart["series"]
        assert [each["state"] for each in signal["points"]] == ["baseline"] * 10 + ["accepted"] * 2 + [
            "rejected"
        ]
        assert signal["points"][-1]["value"] == pytest.approx(85, abs=2)
        assert position["points"][-1]["state"] == "accepted"
        assert "“PS chip” is out of its limits in signal (1-2s, 1-3s)" in station.status().alarms[0].message
        client.post(
            f"/v1/scans/{faded['id']}/corrections", json={"withdrawn": True, "reason": "out of focus"}
        )
        eventually(lambda: not station.status().alarms)


def test_a_control_of_cells_is_charted_by_the_models_score_too(tmp_path):
    with sim_station(tmp_path) as station:
        finish(station, ControlRequest(control="pool", exposure_s=0.1))
        station.devices.simulator.place("glass")
        finish(station, ControlRequest(control="pool", exposure_s=0.1))
        seen = station.monitor.look()
    assert [(each.state, each.rules) for each in seen.controls[0].series[2].points] == [
        ("baseline", []),
        ("rejected", ["refused"]),
    ]
    assert [alarm.code for alarm in seen.alarms] == ["control"]


def test_another_sample_is_rejected_as_a_control_before_there_are_limits(tmp_path):
    with sim_station(tmp_path) as station:
        for sample in ("polystyrene", "calcite", "polystyrene", "glass"):
            station.devices.simulator.place(sample)
            finish(station, ControlRequest(control="chip"))
        seen = station.monitor.look()
    assert [each.rules for each in seen.controls[0].series[0].points] == [[], ["unlike"], [], ["unlike"]]
    assert [alarm.code for alarm in seen.alarms] == ["control"]


def test_drift_raises_an_alarm_and_a_change_of_patients_does_not(tmp_path):
    with sim_station(tmp_path) as station:
        list(scan_patients(station, range(100, 120), ["high grade"]))
        calm = station.monitor.look()
        assert (calm.alarms, calm.recent.subjects) == ([], 20)
        tilt_response(station, 0.25)
        list(scan_patients(station, range(120, 140)))
        assert "drift" in [alarm.code for alarm in station.monitor.look().alarms]


def test_climbing_refusals_raise_an_alarm(tmp_path):
    with sim_station(tmp_path) as station:
        list(scan_patients(station, range(100, 108)))
        list(scan_patients(station, range(108, 116), ["calcite"]))
        seen = station.monitor.look()
    assert [alarm.code for alarm in seen.alarms] == ["refusals"]
    assert seen.recent.refused == pytest.approx(0.5, abs=0.05)


def test_live_score_and_comparison_leave_out_what_was_trained_on(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        client.post("/v1/files", params={"name": "training.csv"}, content=table_text(cohort()[:30]))
        assert client.get("/v1/models/1/score").json() == {
            "model_id": 1,
            "scans": 0,
            "scans_seen_in_training": 3,
            "metrics": None,
        }
        right = []
        for patient, finished in enumerate(scan_patients(station, range(99, 108), count=6)):
            client.post(f"/v1/scans/{finished['id']}/labels", json={"label": CLASSES[patient % 3].title()})
            verdict = client.get("/v1/specimens", params={"sample": finished["sample"]}).json()
            right.append(verdict["label"] == CLASSES[patient % 3])
        score = client.get("/v1/models/1/score").json()
        assert score["scans"] == 9
        assert score["metrics"]["per_specimen"]["right"] == pytest.approx(np.mean(right))

        poor = client.post("/v1/models", content=cell_model(1).to_bytes()).json()["id"]
        comparison = client.get(f"/v1/models/{poor}/comparison").json()
        assert comparison["active"] == score
        assert comparison["candidate"]["metrics"]["balanced_accuracy"] < score["metrics"]["balanced_accuracy"]
        client.post(f"/v1/models/{poor}/activate")
        for change in comparison["changed"]:
            client.post(f"/v1/scans/{change['scan_id']}/reprocess", json={})
            station.scans.wait_until_ended(30)
            verdict = client.get("/v1/specimens", params={"sample": change["sample"]}).json()
            assert (verdict["label"] or verdict["outcome"]) == change["candidate"] != change["active"]
        assert comparison["changed"]


def test_a_transfer_carries_the_model_to_a_second_instrument_and_outlasts_a_restart(tmp_path):
    standards = ["polystyrene", "paracetamol", "cyclohexane", "benzonitrile"]

    def scan_standards(station, client):
        for name in standards:
            station.devices.simulator.place(name)
            yield rest_scan(client, sample=name, count=2, exposure_s="auto")["id"]

    def share_right(station, patients):
        truths = [CLASSES[patient % 3] for patient in patients]
        found = [diagnoses_of(station, finished) for finished in scan_patients(station, patients)]
        return np.mean(
            [each["label"] == truth for own, truth in zip(found, truths, strict=True) for each in own]
        )

    with sim_station(tmp_path / "first") as station, serving(station) as client:
        exports = [client.get(f"/v1/scans/{each}/export").text for each in scan_standards(station, client)]
        there = "\n".join(
            [exports[0].splitlines()[0], *(row for text in exports for row in text.splitlines()[1:])]
        )
        at_home = share_right(station, range(100, 109))
    with sim_station(tmp_path / "second") as station, serving(station) as client:
        tilt_response(station, -0.9)
        assert share_right(station, range(100, 109)) < at_home - 0.3
        query = {"name": "there.csv", "scan_id": list(scan_standards(station, client))[::-1]}
        unnamed = there.replace("sample", "material", 1).replace("specimen", "x")
        assert "do not match" in client.post("/v1/transfer", params=query, content=unnamed).json()["detail"]
        made = client.post("/v1/transfer", params=query, content=there).json()
        assert (made["kind"], made["state"], made["result"]["pairs"]) == ("transfer", "in_force", 4)
        assert share_right(station, range(100, 109)) >= at_home - 0.1
        assert diagnoses_of(station, scan(station))[0]["transfer_id"] == made["id"]
    with sim_station(tmp_path / "second") as station, serving(station) as client:
        assert station.status().transfer_id == made["id"]
        assert client.delete("/v1/transfer").json()["transfer_id"] is None
    assert verify(tmp_path / "second").problems == []


def test_a_control_is_charted_without_its_exposure_and_power(tmp_path):
    """A spectrometer that measures from a template tells neither."""
    with sim_station(tmp_path) as station:
        finish(station, ControlRequest(control="pool", exposure_s=0.1))
        [runs] = control_runs(station.store).values()
        measured = replace(station.archive.measurement(runs[0].measurement_id), details={"exposure_s": None})
    assert control_chart("pool", runs, [measured], None).series[0].points[0].value == pytest.approx(100)


@pytest.mark.parametrize("source", ["replay", "folder"])
def test_only_the_model_that_a_transfer_was_made_for_gets_it(tmp_path, source):
    def as_here(spectra):
        return spectra.replace(intensity=spectra.intensity * np.exp((spectra.axis - 1100) / -700), columns={})

    with sim_station(tmp_path / "there") as station:
        rows = []
        for name in ("polystyrene", "paracetamol", "cyclohexane", "benzonitrile"):
            station.devices.simulator.place(name)
            rows += next(station.archive.of_scan(scan(station)["id"])).values()
    there = merge([cohort()[:1].replace(columns={}), as_spectra(rows), cohort()[-12:].replace(columns={})])
    standards, here = there[1:5], as_here(there)
    (inbox := tmp_path / "inbox").mkdir()
    write(tmp_path / "here.csv", here)
    url = f"replay:{tmp_path / 'here.csv'}" if source == "replay" else f"folder:{inbox}?settle_s=0.03"
    with file_lab(tmp_path / "here", spectrometer=url) as lab:

        def measure(name, start, end):
            if source == "replay":
                return lab.scan(name, count=end - start)
            write(tmp_path / "saving.csv", here[start:end])
            (tmp_path / "saving.csv").replace(inbox / f"{name}.csv")
            return lab.scans_of_file(f"{name}.csv")[0]

        def answers(finished):
            return [(each["transfer_id"], each["label"]) for each in diagnoses_of(lab.station, finished)]

        def reprocessed(finished, model_id):
            return answers(lab.ended(lab.post(f"scans/{finished['id']}/reprocess", model_id=model_id)))

        early = measure("early", 0, 1)
        query = {"name": "there.csv", "scan_id": measure("standards", 1, 5)["id"]}
        made = lab.client.post("/v1/transfer", params=query, content=table_text(standards)).json()["id"]
        transferred = [(made, each.label) for each in cell_model().classify(there)]
        untouched = [(None, each.label) for each in cell_model(8).classify(here)]
        first = measure("first", 5, 11)
        assert answers(first) == transferred[5:11]
        assert reprocessed(early, 1) == transferred[:1]

        other_id = lab.activate(cell_model(8))
        assert (lab.get("status")["transfer_id"], lab.get(f"calibrations/{made}")["state"]) == (
            None,
            "unused",
        )
        assert answers(measure("second", 11, 17)) == untouched[11:]
        assert reprocessed(first, other_id) == untouched[5:11]
        lab.post(f"scans/{first['id']}/labels", label="high grade", group="P1")
        for_training = Cohort.gather(lab.station.archive, None, independent=False).spectra
        np.testing.assert_allclose(for_training.intensity, here.intensity[5:11], rtol=1e-5)

        lab.post("models/1/activate")
        assert lab.get("status")["transfer_id"] == made
        lab.client.delete("/v1/transfer").raise_for_status()
    assert verify(tmp_path / "here").problems == []
