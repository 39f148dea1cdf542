"""The commands, each in a process of its own."""

import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from rig import TOKEN, eventually, rest_scan, service_process

from ramanlive import read
from ramanlive.formats import write
from ramanlive.station.store.upkeep.verify import verify


def test_the_demo_diagnoses_and_a_kill_loses_nothing(tmp_path):
    with service_process("demo", "--no-browser", "--data-dir", tmp_path) as client:
        assert client.get("/v1/health").status_code == 200
        assert client.get("/v1/status").json()["simulated"]
        assert rest_scan(client, sample="S1", count=3)["labels"]
        scan_id = client.post("/v1/scans", json={"sample": "S2", "exposure_s": 0.01, "count": 9999}).json()[
            "id"
        ]
        eventually(lambda: client.get("/v1/diagnoses", params={"after": 20}).json()["items"])
        seen = client.get("/v1/diagnoses").json()["items"]
    with service_process("demo", "--no-browser", "--data-dir", tmp_path, stderr=subprocess.PIPE) as client:
        assert client.get("/v1/diagnoses").json()["items"][: len(seen)] == seen
        assert client.get(f"/v1/scans/{scan_id}").json()["state"] == "failed"
        with client.stream("GET", "/v1/events"):
            client.post("/v1/scans", json={"sample": "S3", "count": 9999})
            client.process.send_signal(signal.SIGTERM)
            printed = "".join(client.process.communicate(timeout=20))
        assert client.process.returncode == (sys.platform == "win32")
    assert TOKEN not in printed
    assert "Traceback" not in printed
    assert not verify(tmp_path).problems


def test_measured_replicates_classify_live_as_they_do_offline(measured, tmp_path, cli):
    cells, scores = read(measured / "labelled" / "ecoli_growth_phase.csv"), []
    for replicate in np.unique(cells.columns["group"]):
        held_out = cells[cells.columns["group"] == replicate]
        write(training := tmp_path / "training.csv", cells[cells.columns["group"] != replicate])
        write(blind := tmp_path / "blind.csv", held_out)
        model = tmp_path / "model.rlm"
        assert cli("train", training, "-o", model, "--range", "600:1800").code == 0
        serve = (
            "serve",
            "--spectrometer",
            f"replay:{blind}",
            "--model",
            model,
            "--data-dir",
            tmp_path / replicate,
        )
        with service_process(*serve) as client:
            assert rest_scan(client, sample=replicate, count=len(held_out))["state"] == "completed"
            polled = client.get("/v1/diagnoses").json()["items"]
        for live, offline in zip(
            polled, cli("classify", model, blind, "--json").json["diagnoses"], strict=True
        ):
            assert all(
                live[name] == offline[name] for name in ("outcome", "label", "probabilities", "reasons")
            )
        labels, truth = np.array([each["label"] for each in polled]), held_out.columns["label"]
        scores.append(np.mean([np.mean(labels[truth == label] == label) for label in np.unique(truth)]))
    # Refusals count as errors here. The peer, RamanSPy with scikit-learn, scores 0.711.
    assert np.mean(scores) >= 0.711, scores


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('host = "0.0.0.0"', "tls_certificate"),
        ("max_power = 5", "max_power: unknown field"),
        ("max_power_mw = true", "max_power_mw"),
        ("port = ", "not valid TOML"),
        ('spectrometer = "toaster:1"', "driver"),
        ('spectrometer = "replay:missing.csv"', "missing.csv"),
        ('model = "missing.rlm"', "missing.rlm"),
    ],
)
def test_bad_settings_give_one_line(tmp_path, cli, toml, cause, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "station.toml").write_text(toml)
    outcome = cli("serve", "--config", tmp_path / "station.toml", "--port", 0, "--data-dir", tmp_path)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err


def test_a_port_in_use_is_named(tmp_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("demo", "--port", taken.getsockname()[1], "--data-dir", tmp_path)
    assert outcome.code == 2
    assert "--port" in outcome.err
