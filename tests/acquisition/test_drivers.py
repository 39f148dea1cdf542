"""What is particular to each driver."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from seabreeze_stand_in import StandIn
from wire_rig import NEVER, driver_for, eventually, wired

from ramanlive.acquisition.drivers.seabreeze import SeaBreeze
from ramanlive.acquisition.protocols.ocean_binary import MessageType
from ramanlive.errors import DeviceError, InputError
from ramanlive.simulators import SimulatedBench


@pytest.mark.parametrize(
    ("name", "attribute", "value", "message"),
    [
        ("qepro", "wavelength_terms", [0, 0, 0, 0], "wavelength calibration"),
        ("qepro", "wavelength_terms", [], "wavelength calibration"),
        ("qepro", "wavelength_terms", [800, 0.1, -1e-4], "wavelength calibration"),
        ("qepro", "wavelength_terms", [800, math.nan], "wavelength calibration"),
        ("qepro", "linearity_terms", [0] * 8, "linearise=0"),
        ("qepro", "linearity_terms", [], "linearise=0"),
        ("scpi", "wavelengths_nm", np.zeros(1024), "wavelength calibration"),
    ],
)
def test_stored_coefficients_are_checked_at_connect(name, attribute, value, message):
    with wired(name) as (server, driver):
        setattr(server.device, attribute, value)
        with pytest.raises(DeviceError, match=message):
            driver.connect()


def test_qepro_masks_unused_bits_and_undoes_the_compression():
    def level(**options):
        with wired("qepro", **options) as (server, driver):
            server.device.unused_bits = 0x3FFF
            server.device.bench.place("SRM 2241")
            server.device.bench.laser.turn_on(50)
            driver.connect()
            true = server.device.bench.spectrometer.expose(0.2, NEVER).counts
            return np.median(driver.expose(0.2, NEVER).counts / true)

    assert level() == pytest.approx(1, abs=0.001)
    assert level(linearise=0) < 0.99


@pytest.mark.parametrize("lie", ["repeats a spectrum", "keeps the old exposure"])
def test_qepro_checks_each_spectrums_own_metadata(lie, monkeypatch):
    with wired("qepro") as (server, driver):
        driver.connect()
        honest, kept = server.device._act, {}

        def act(kind, operand):
            data = honest(kind, operand)
            if kind != MessageType.TAKE_SPECTRUM:
                return data
            old = kept.setdefault(kind, data)
            return old if lie == "repeats a spectrum" else data[:12] + old[12:]

        monkeypatch.setattr(server.device, "_act", act)
        driver.expose(0.1, NEVER)
        with pytest.raises(DeviceError, match="from before the exposure"):
            driver.expose(0.1 if lie == "repeats a spectrum" else 0.2, NEVER)


def test_qepro_accepts_a_device_without_checksums_but_not_one_that_drops_them(monkeypatch):
    with wired("qepro") as (server, driver):
        driver.connect()
        answer = server.device.answer
        monkeypatch.setattr(
            server.device, "answer", lambda request, fault: answer(replace(request, md5=False), fault)
        )
        with pytest.raises(DeviceError, match="no checksum"):
            driver.expose(0.1, NEVER)
        driver.connect()
        assert driver.expose(0.1, NEVER).counts.size == 1024


def test_qepro_does_not_measure_until_it_has_cooled():
    with wired("qepro", cooling_c=-15) as (server, driver):
        server.device.room_c = 30
        driver.connect()
        with pytest.raises(DeviceError, match=r"at -10\.0 °C, not yet steady at -15"):
            driver.expose(0.1, NEVER)


def test_cobolt_without_autostart_is_switched_directly():
    with wired("cobolt") as (server, laser):
        server.device.autostart = False
        laser.connect()
        server.faults.inject("nack", on="@cob1")
        laser.turn_on(50)
        assert laser.status().emitting


def test_cobolt_names_its_key_and_its_interlock():
    with wired("cobolt") as (server, laser):
        laser.connect()
        server.device.key_on = False
        with pytest.raises(DeviceError, match="its key is off"):
            laser.turn_on(50)
        server.faults.inject("interlock")
        assert laser.status().fault == "the interlock is open"
        laser.status()
        assert laser.status().fault == "the interlock was opened"


def test_cobolt_with_old_firmware_connects():
    with wired("cobolt") as (server, laser):
        server.faults.inject("nack", on="glm?")
        server.faults.inject("nack", on="gmlp?")
        info = laser.connect()
        assert (info.serial, info.wavelength_nm, info.max_power_mw) == ("SIM-C0", None, None)


@pytest.mark.parametrize(("mw_per_ma", "emitting", "fault"), [(0.25, True, "gives 100 mW"), (1, False, None)])
def test_ips_with_a_wrong_slope_does_not_pass_for_the_power_asked(mw_per_ma, emitting, fault):
    with wired("ips") as (server, _):
        laser = driver_for("ips", server.url.replace("mw_per_ma=0.5", f"mw_per_ma={mw_per_ma}"))
        laser.connect()
        laser.turn_on(50)
        status = laser.status()
        laser.close()
        assert status.emitting == emitting
        assert status.fault is fault or fault in status.fault


def test_ips_needs_its_slope_and_reports_a_hardware_fault():
    with pytest.raises(InputError, match="mw_per_ma"):
        driver_for("ips", "ips:ASRL4::INSTR")
    with wired("ips") as (server, laser):
        laser.connect()
        for server.device.state, message in ((4, "hardware fault"), (5, "not ready")):
            with pytest.raises(DeviceError, match=message):
                laser.turn_on(50)


def test_ms2000_halts_a_move_that_takes_too_long():
    bench = SimulatedBench()
    with wired("ms2000", bench, move_timeout_s=0.05) as (_, stage):
        stage.connect()
        with pytest.raises(DeviceError, match="still moving"):
            stage.move_to(20_000, 0, NEVER)
        eventually(lambda: bench.focus.arrival_s() is None)
        assert stage.position_um()[0] < 19_000


def test_seabreeze_leaves_a_hung_call_behind_and_recovers_when_it_ends():
    device, plugged_in_again = StandIn(SimulatedBench(time_scale=math.inf)), threading.Event()
    driver = SeaBreeze("seabreeze:SIM-1", lambda: device, timeout_s=0.2)
    driver.connect()
    device.intensities = plugged_in_again.wait
    with pytest.raises(DeviceError, match="stopped answering during an exposure"):
        driver.expose(0.01, NEVER)
    driver.close()
    with pytest.raises(DeviceError, match="unplug"):
        driver.connect()
    del device.intensities
    plugged_in_again.set()
    driver.connect()
    assert driver.expose(0.01, NEVER).counts.size == 1024


def test_seabreeze_refuses_a_qe_pro_whose_buffer_it_cannot_clear():
    device = StandIn(SimulatedBench())
    device.model = "QEPRO"
    with pytest.raises(DeviceError, match="cannot clear"):
        SeaBreeze("seabreeze:SIM-1", lambda: device).connect()
