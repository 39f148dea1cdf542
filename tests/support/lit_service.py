"""A real service whose wire-level laser is emitting, and the ways in which that service can be struck."""

import os
import signal
import sys
import time
from contextlib import contextmanager, suppress

import psutil
from rig import eventually, service_process


def serve_arguments(wires, folder):
    devices = "--spectrometer", wires.spectrometer.url, "--laser", wires.laser.url
    return "serve", *devices, "--max-power-mw", 50, "--data-dir", folder


def _hear_the_terminal():
    """Tests run in the background, or under nohup, would hand down their deafness to these."""
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def wired_service(wires, folder):
    """In a process group of its own, as a shell would start it."""
    own_group = {} if sys.platform == "win32" else {"process_group": 0, "preexec_fn": _hear_the_terminal}
    with service_process(*serve_arguments(wires, folder), **own_group) as client:
        yield client


def light_up(client, bench, exposure_s=0.02):
    """Arm, and start a long scan. Returns its address once spectra are arriving."""
    eventually(lambda: client.post("/v1/laser/arm", json={"power_mw": 50}).is_success, 60)
    started = client.post("/v1/scans", json={"sample": "S1", "exposure_s": exposure_s, "count": 999})
    address = started.raise_for_status().headers["location"]
    eventually(lambda: bench.truth.emitting and client.get(address).json()["done"], 60)
    return address


def laser_process(client):
    children = psutil.Process(client.process.pid).children(recursive=True)
    return [child for child in children if "laser_process" in " ".join(child.cmdline())][-1]


def seconds_to_dark(bench, strike):
    assert bench.truth.emitting
    struck_at = time.monotonic()
    strike()
    eventually(lambda: not bench.truth.emitting, 20)
    return time.monotonic() - struck_at


def _to_terminal(name):
    return lambda client: os.killpg(client.process.pid, getattr(signal, name))


def thaw(client):
    with suppress(psutil.Error):
        psutil.Process(client.process.pid).resume()


# After these, the service can go on.
SURVIVED = {
    "freeze": lambda client: psutil.Process(client.process.pid).suspend(),
    "kill the laser's process": lambda client: laser_process(client).kill(),
    "freeze the laser's process": lambda client: laser_process(client).suspend(),
}
FATAL = {"kill": lambda client: client.process.kill()}
if sys.platform != "win32":
    SURVIVED["Ctrl-Z"] = _to_terminal("SIGTSTP")
    FATAL |= {"Ctrl-\\": _to_terminal("SIGQUIT"), "hang up": _to_terminal("SIGHUP")}
