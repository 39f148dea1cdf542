"""The Python client, and `ramanlive scan` on top of it."""

import io
import itertools
import math
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from rig import TOKEN, Gate, cell_model, cohort, eventually, serving, sim_station, station_settings

from ramanlive import InputError
from ramanlive.api.client import Client, ScanError, ServiceError
from ramanlive.simulators import LASER_NM, SimulatedBench
from ramanlive.station.bench.devices import Devices
from ramanlive.station.station import Station


@pytest.fixture(autouse=True)
def no_token_in_the_environment(monkeypatch):
    monkeypatch.delenv("RAMANLIVE_TOKEN", raising=False)


@pytest.fixture
def station(tmp_path):
    with sim_station(tmp_path, token=None) as running:
        yield running


@pytest.fixture
def url(station):
    with serving(station) as http:
        yield str(http.base_url)


@pytest.fixture
def client(station, url):
    with Client(url, station.tokens.owner_token) as connected:
        yield connected


def test_scans_are_waited_for_and_iterated_once_each(client, monkeypatch):
    monkeypatch.setattr("ramanlive.api.client._PAGE_ITEMS", 2)
    first = client.scan("S1", count=4, exposure_s=0.1)
    assert [(each.sample, each.outcome) for each in first] == [("S1", "classified")] * 4
    following = client.diagnoses(after=first[1].id, follow=True)
    assert list(itertools.islice(following, 2)) == first[2:]
    client.start("S2", count=3)
    assert [each.id for each in itertools.islice(following, 3)] == [5, 6, 7]
    assert [each.id for each in client.diagnoses()] == list(range(1, 8))
    assert client.start("S3", idempotency_key="k").id == client.start("S3", idempotency_key="k").id


def test_classify_agrees_with_the_model_offline(client):
    cells = cohort()[::60]
    expected = [each.probabilities for each in cell_model().classify(cells)]
    assert [each.probabilities for each in client.classify(cells.axis, cells.intensity)] == expected
    assert client.classify(cells.axis[::-1], cells.intensity[0, ::-1])[0].probabilities == expected[0]
    with pytest.raises(InputError, match="NaN"):
        client.classify(cells.axis, cells.intensity * np.nan)


def test_errors_name_their_cause(client, station, url):
    with pytest.raises(ServiceError, match="cuont: unknown field") as refusal:
        client.scan("S1", cuont=2)
    assert refusal.value.status_code == 422
    with Client(url, "wrong") as stranger, pytest.raises(ServiceError, match="token is wrong"):
        stranger.scan("S1")

    Gate(station, 1)

    def stop():
        eventually(station.history.last_diagnosis_id)
        station.halt("stopped by tester", "tester")

    stopper = threading.Thread(target=stop)
    stopper.start()
    with pytest.raises(ScanError, match="stopped by tester") as ended:
        client.scan("S1", count=10_000)
    stopper.join()
    assert ended.value.scan.state == "aborted"


def test_importing_the_client_loads_no_server_or_model_code():
    code = "import sys, ramanlive.api.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"fastapi", "numba", "scipy", "sqlite3", "ramanlive.models"} & set(loaded.split())
    of_station = [name for name in loaded.split() if name.startswith("ramanlive.station.")]
    assert all(name.startswith("ramanlive.station.replies") for name in of_station)


def test_the_command_finds_the_token_in_the_data_folder(cli, client, url, tmp_path):
    where = ("--port", url.rpartition(":")[2], "--data-dir", tmp_path)
    printed = cli("scan", "S1", "--count", 2, "--exposure", "0.1", "--json", *where).json
    assert printed["diagnoses"] == client.request("GET", "/v1/diagnoses")["items"]
    assert (printed["scan"]["state"], printed["scan"]["done"]) == ("completed", 2)
    line = cli("scan", "S2", *where).out
    assert line.startswith(f"S2 #1: {next(client.diagnoses(after=2)).label} (")
    *_, said, statement = cli("scan", "S3", "--until-sure", *where).out.splitlines()
    verdict = client.verdict("S3")
    assert (said.startswith(f"Specimen S3: {verdict.label} ("), statement) == (True, verdict.statement)


def test_the_command_gives_one_line_for_bad_input(cli, client, url, tmp_path):
    client.request("POST", "/v1/stop")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cases = {
            "not armed": ("--url", url, "--data-dir", tmp_path),
            "RAMANLIVE_TOKEN": ("--url", url),
            "holds no token": ("--port", unused.getsockname()[1], "--data-dir", tmp_path / "elsewhere"),
            "is it running": ("--port", unused.getsockname()[1], "--data-dir", tmp_path),
            "--exposure takes": ("--url", url, "--exposure", "long"),
            "address": ("--url", url.removeprefix("http://"), "--data-dir", tmp_path),
        }
        for cause, options in cases.items():
            outcome = cli("scan", "S1", *options)
            assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
            assert cause in outcome.err


def test_the_command_passes_on_a_manual_lasers_prompts(cli, tmp_path, monkeypatch):
    bench = SimulatedBench(time_scale=math.inf)
    with sim_station(tmp_path, laser=None, stage=None):
        pass
    keyboard = io.StringIO("\n\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setenv("RAMANLIVE_TOKEN", TOKEN)
    devices = Devices(source=bench.spectrometer, laser_nm=LASER_NM)
    with Station(station_settings(tmp_path), devices) as station, serving(station) as http:
        outcome = cli("scan", "S1", "--url", http.base_url)
    assert [line.split()[0] for line in outcome.err.splitlines()] == ["Block", "Unblock"]
    assert (outcome.code, outcome.out.split()[:3]) == (0, ["S1", "#1:", "refused"])


def test_verdicts_are_asked_for_and_iterated(client):
    for _ in range(2):
        client.classify(
            cohort().axis, cohort().intensity[:3], sample="V", patient="P1", idempotency_key="once"
        )
    verdict = client.verdict("v", "p1")
    assert (verdict.spectra, verdict.scan_ids[1:], list(client.verdicts())) == (3, [], [verdict])
