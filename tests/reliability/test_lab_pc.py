"""What a locked-down, offline PC does to a service."""

import json
import mimetypes
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import raw_http
from rig import cell_model, cohort, eventually, service_process, serving, sim_station

from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench
from ramanlive.station.store.database import FILE_NAME
from ramanlive.station.store.specimens import Placement

USE_A_KERNEL = """
import numpy as np
from ramanlive.kernels.rowwise import dot
print(dot(np.ones(3), np.ones(3)), dot.stats.cache_path)
"""

LIST_KERNELS_THAT_A_FIRST_SCAN_COMPILES = """
import gc, sys
from contextlib import suppress
from pathlib import Path
from numba.core.registry import CPUDispatcher
import rig
from ramanlive.station.store.diagnoses import inspect_diagnosis
from ramanlive.station.specimens.exports import scan_spectra
from ramanlive.station.store.specimens import Placement

def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is CPUDispatcher and each.signatures]
    assert all(each.targetoptions["nogil"] and not each.targetoptions.get("parallel") for each in kernels)
    return {(each.__name__, signature) for each in kernels for signature in each.signatures}

with rig.sim_station(Path(sys.argv[1]), ready=False) as station:
    assert (when_ready := compiled())
    station.arm(50, "tester")
    station.devices.simulator.place("high grade", 0)
    for accumulations in (1, 2, 5):
        assert rig.scan(station, count=20, accumulations=accumulations)["state"] == "completed"
    station.intake.classify(next(scan_spectra(station.archive, 3)), Placement(), "tester").result()
    inspect_diagnosis(station.archive, 30)
    print(compiled() - when_ready)
"""


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    # Not even an administrator can make a folder inside a file.
    (tmp_path / "file").touch()
    assert python(USE_A_KERNEL, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "3.0 None"


def test_nothing_is_left_to_compile_once_ready(tmp_path):
    with sim_station(tmp_path):
        pass
    tests = str(Path(__file__).parents[1] / "support")
    assert python(LIST_KERNELS_THAT_A_FIRST_SCAN_COMPILES, tmp_path, PYTHONPATH=tests) == "set()"


def test_requests_at_once_each_get_their_own_answer_during_a_scan(tmp_path):
    spectra = cohort()[::4]

    def classify(row):
        body = {"shift_cm1": spectra.shift_cm1.tolist(), "intensity": spectra.intensity[row].tolist()}
        stored = client.post("/v1/classify", json=body).json()
        client.get(f"/v1/diagnoses/{stored['id']}/spectrum").raise_for_status()
        return stored

    with sim_station(tmp_path) as station, serving(station) as client, ThreadPoolExecutor(12) as pool:
        scan = client.post("/v1/scans", json={"sample": "S1", "count": 300}).headers["location"]
        answers = list(pool.map(classify, range(len(spectra))))
        assert client.get(scan, params={"wait": 50}).json()["done"] == 300
    for answer, expected in zip(answers, cell_model().classify(spectra), strict=True):
        assert answer.items() >= expected.to_dict().items()
    assert len({answer["id"] for answer in answers}) == len(spectra)


def test_replies_about_a_spectrum_with_nan_are_valid_json(tmp_path):
    intensity = cohort().intensity[0].copy()
    intensity[500:502] = np.nan, np.inf
    with sim_station(tmp_path) as station, serving(station) as client:
        station.intake.classify(cohort()[0].replace(intensity=intensity), Placement(), "tester").result()
        stored, raw, shown = (
            json.loads(client.get(f"/v1/diagnoses/1{part}").content, parse_constant=pytest.fail)
            for part in ("", "/raw", "/spectrum")
        )
    assert stored["outcome"] == "refused"
    assert raw["frames"][0][500:502] == shown["counts"][500:502] == [None, None]


def test_scripts_keep_their_type_when_the_system_calls_them_plain_text(tmp_path, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    with sim_station(tmp_path, ready=False) as station, serving(station) as client:
        for path in ("/static/main.js", "/static/plotly.js", "/static-offline-docs/swagger-ui-bundle.js"):
            assert "javascript" in client.get(path).headers["content-type"], path


@pytest.fixture
def blocked_console():
    """A pipe that is full and never read, as a console is after a click in it on Windows."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, bytes(4096))
    os.set_blocking(writing, True)
    yield reading, writing
    os.close(reading)
    os.close(writing)


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot send Ctrl-C there")
def test_ctrl_c_twice_ends_with_the_laser_off_despite_clients_and_a_blocked_console(
    tmp_path, blocked_console
):
    bench, (console, stderr) = SimulatedBench(), blocked_console
    with WireBench(bench, spectrometer="qepro", laser="cobolt") as wires:
        devices = "--spectrometer", wires.spectrometer.url, "--laser", wires.laser.url, "--max-power-mw", 50
        with service_process("serve", *devices, "--data-dir", tmp_path, stderr=stderr) as client:
            # uvicorn logs a warning for a malformed request.
            assert raw_http.answer(raw_http.begin(client, "nonsense"))[0] == 400
            client.post("/v1/laser/arm", json={"power_mw": 50}).raise_for_status()
            client.post(
                "/v1/scans", json={"sample": "S1", "exposure_s": 0.01, "count": 9999}
            ).raise_for_status()
            with client.stream("GET", "/v1/events"), raw_http.begin(client, "POST /v1/scans", 100, b"{"):
                eventually(lambda: client.get("/v1/diagnoses").json()["items"] and bench.truth.emitting)
                client.process.send_signal(signal.SIGINT)
                eventually(lambda: not bench.truth.emitting)
                client.process.send_signal(signal.SIGINT)
                # SQLite removes its log when the record is closed. Only the exit waits for the console.
                eventually(lambda: not (tmp_path / f"{FILE_NAME}-wal").exists())
                os.read(console, 2**20)
                client.process.wait(30)
        assert not bench.truth.emitting
