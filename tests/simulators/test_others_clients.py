"""Clients written by others accept the simulators. None of these routes looks for devices."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import DEVICES, serve, serve_on_pty

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

# Ocean's C++ library reads with no timeout, so it gets a process of its own.
OCEANS_LIBRARY = """
import json, sys, threading
import seabreeze.cseabreeze as backend
from seabreeze.spectrometers import Spectrometer
from ramanlive.acquisition.drivers.seabreeze import SeaBreeze

api = backend.SeaBreezeAPI()
api.add_rs232_device_location(b"QE-PRO", sys.argv[1].encode(), 115200)
device = Spectrometer(backend.SeaBreezeDevice(2))
device.integration_time_micros(200_000)
device.f.data_buffer.clear()
seen = {
    "serial": device.serial_number,
    "axis": device.wavelengths()[10:1034].tolist(),
    "counts": device.intensities(correct_nonlinearity=True)[10:1034].tolist(),
}
driver = SeaBreeze("seabreeze:test", lambda: device, cooling_c=-12)
info = driver.connect()
seen["driver"] = {
    "serial": info.serial,
    "axis": info.axis.tolist(),
    "counts": driver.expose(0.2, threading.Event()).counts.tolist(),
    "saturated": bool(driver.expose(2, threading.Event()).saturated.any()),
    "temperature_c": driver.temperature_c(),
}
driver.close()
print(json.dumps(seen))
"""


@pytest.fixture
def bench():
    bench = SimulatedBench(time_scale=math.inf)
    bench.place("polystyrene")
    bench.laser.turn_on(50)
    return bench


def assert_is_polystyrene(bench, axis_nm, counts):
    """As 0.2 s at 50 mW gives it."""
    assert axis_nm == pytest.approx(bench.spectrograph.makers_axis_nm, abs=1e-3)
    assert bench.truth.shift_cm1[np.argmax(counts)] == pytest.approx(1001.4, abs=0.9)
    assert max(counts) == pytest.approx(122_600, rel=0.01)


@posix
def test_oceans_own_library_and_our_driver_on_top_of_it(bench):
    with serve_on_pty(DEVICES["qepro"](bench)) as path:
        client = subprocess.run([sys.executable, "-c", OCEANS_LIBRARY, path], capture_output=True, timeout=60)
    assert client.returncode == 0, client.stderr.decode()
    seen = json.loads(client.stdout)
    for reading in (seen, seen["driver"]):
        assert reading["serial"] == "SIM-Q0"
        assert_is_polystyrene(bench, reading["axis"], reading["counts"])
    assert (seen["driver"]["saturated"], seen["driver"]["temperature_c"]) == (True, -12)


def test_spektralwerks_own_client(bench):
    from spektralwerk_scpi_client.devices import SpektralwerkCore
    from spektralwerk_scpi_client.exceptions import SpektralwerkResponseError

    with serve("scpi", bench) as server:
        client = SpektralwerkCore("127.0.0.1", server.port)
        assert client.get_identity().serial_number == "SIM-W0"
        assert client.get_pixels_count() == 1024
        assert client.get_exposure_time_context().unit == "s"
        client.set_exposure_time(0.2)
        assert_is_polystyrene(bench, client.get_pixel_wavelengths(), client.get_raw_spectrum().data)
        with pytest.raises(SpektralwerkResponseError, match="out of range"):
            client.set_exposure_time(1e9)


@posix
def test_asitiger():
    from asitiger.errors import Errors
    from asitiger.tigercontroller import TigerController

    bench = SimulatedBench()
    with serve_on_pty(DEVICES["ms2000"](bench)) as path:
        client = TigerController.from_serial_port(path, baud_rate=9600)
        client.move({"X": 1000, "Y": -250})
        client.wait_until_idle()
        client.move_relative({"X": -400})
        client.wait_until_idle()
        assert client.where(["X", "Y"]) == {"X": 600, "Y": -250}
        assert bench.stage.position_um() == (60, -25)
        client.move({"X": 200_000})
        assert client.is_busy()
        with pytest.raises(Errors.SerialCommandHaltedError):
            client.halt()
        assert not client.is_busy()
        client.halt()
        with pytest.raises(Errors.UnrecognizedAxisParameterError):
            client.move({"Q": 1})
        client.connection.disconnect()
