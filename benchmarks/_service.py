"""The service in a process of its own, on loopback, over the tests' simulated bench."""

import math
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil

from ramanlive.api.server import Server, reserve_port, service_process

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import lab as lab
import raw_http as raw_http
import rig


@contextmanager
def prepared_folder() -> Iterator[Path]:
    """A data folder with a model and a calibration, deleted afterwards. TMPDIR chooses its disk."""
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as folder:
        with rig.sim_station(Path(folder)):
            pass
        yield Path(folder)


@contextmanager
def service(folder: Path, time_scale: float = math.inf) -> Iterator[tuple[httpx2.Client, psutil.Popen]]:
    """Armed, over a smear. By default exposures take no time. The process is killed when the block ends."""
    command = [sys.executable, __file__, str(folder), str(time_scale)]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (url := process.stdout.readline().strip()):
                raise RuntimeError("the service did not start")
            with rig.client_of(url) as client:
                yield client, process
        finally:
            if process.poll() is None:
                process.kill()


def one_spectrum() -> dict[str, list[float]]:
    return {"shift_cm1": rig.cohort().shift_cm1.tolist(), "intensity": rig.cohort().intensity[0].tolist()}


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(1)


def _serve(folder: Path, time_scale: float) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    bench = rig.sim_station(folder, ready=False, time_scale=time_scale, max_emission_s=math.inf)
    with service_process(), bench as station, reserve_port(station.settings) as listener:
        station.arm(50, "tester")
        station.devices.simulator.place("high grade", 0)
        server = Server(station, listener, lambda _: print(server.url, flush=True))
        server.run_until_stopped()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), float(sys.argv[2]))
