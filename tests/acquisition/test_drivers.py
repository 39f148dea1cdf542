"""What is particular to each driver."""

import math
import struct
import threading
from dataclasses import replace
from unittest.mock import Mock, call

import numpy as np
import pytest
from seabreeze_stand_in import StandIn
from wire_rig import NEVER, driver_for, eventually, wired

from ramanlive.acquisition.drivers import seabreeze
from ramanlive.acquisition.drivers.seabreeze import SeaBreeze
from ramanlive.acquisition.protocols.ocean_binary import MessageType
from ramanlive.errors import Cancelled, DeviceError, InputError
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


@pytest.mark.parametrize("mode", ["analog", "digital"])
def test_ips_is_taken_out_of_a_mode_that_would_change_its_power(mode):
    with wired("ips") as (server, laser):
        server.device.modes[mode] = True
        server.faults.inject("ignore", on=f"{mode} 0")
        with pytest.raises(DeviceError, match=r"stays in its (analog|PWM) mode"):
            laser.connect()
        laser.connect()
        laser.turn_on(50)
        assert server.device.bench.focus.power_mw == 50


def test_aq6373_is_waited_for_while_it_takes_no_commands_and_can_still_be_stopped():
    bench, cancel = SimulatedBench(time_scale=10), threading.Event()
    with wired("aq6373", bench) as (_, driver):
        driver.connect()
        # Each pause lasts 3 s here, which is more than other devices get for a reply.
        bench.clock.skip_to(570.1)
        assert driver.expose(1, NEVER).counts.size == 1024
        bench.clock.skip_to(1170.1)
        threading.Timer(0.05, cancel.set).start()
        with pytest.raises(Cancelled):
            driver.expose(1, cancel)
        assert bench.clock.now_s() < 1200
        assert driver.expose(1, NEVER).counts.size == 1024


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


def test_seabreeze_leaves_a_cooler_alone_unless_asked():
    device = StandIn(SimulatedBench())
    device.f.thermo_electric = cooler = Mock()
    SeaBreeze("seabreeze:SIM-1", lambda: device).connect()
    assert cooler.mock_calls == []
    SeaBreeze("seabreeze:SIM-1", lambda: device, cooling_c=-30).connect()
    assert cooler.mock_calls == [call.set_temperature_setpoint_degrees_celsius(-30), call.enable_tec(True)]


def test_a_qe_pro_is_not_asked_for_a_temperature_that_it_cannot_hold():
    with pytest.raises(InputError, match="from -15 to 40"):
        driver_for("qepro", "qepro:COM3?cooling_c=-20")
    device = StandIn(SimulatedBench())
    device.model, device.f.data_buffer, device.f.thermo_electric = "QE-PRO", Mock(), Mock()
    with pytest.raises(DeviceError, match="only -15 to 40"):
        SeaBreeze("seabreeze:SIM-1", lambda: device, cooling_c=-20).connect()


def test_a_model_that_only_seabreezes_python_backend_knows_is_opened_with_it(monkeypatch):
    """The library's own HDX class, over a stand-in for its USB transport. Nothing looks for devices."""
    from seabreeze.pyseabreeze.transport import USBTransport, USBTransportHandle

    replies = {
        0x00000101: bytes([8]),
        0x00000100: b"HDX01234",
        0x00180100: bytes([2]),
        0x00181100: bytes([1]),
        0x00181101: struct.pack("<f", 1),
        0x00101000: np.full(2068, 700, "<u2").tobytes(),
    }

    def query(kind, order=None, **_):
        return struct.pack("<f", (800, 0.05)[order]) if kind == 0x00180101 else replies[kind]

    def open_device(transport, handle):
        transport._protocol = transport._protocol_cls.__new__(transport._protocol_cls)
        vars(transport._protocol).update(query=query, send=Mock(), transport=transport)
        transport._opened, transport._device = True, handle

    usb = Mock(idVendor=0x2457, idProduct=0x2003, default_timeout=1000)
    monkeypatch.setattr(USBTransport, "list_devices", lambda: [USBTransportHandle(usb)])
    monkeypatch.setattr(USBTransport, "open_device", open_device)
    monkeypatch.setattr("libusb_package.get_libusb1_backend", lambda: None)
    monkeypatch.setattr(seabreeze, "_cpp_devices", lambda _: [])
    driver = driver_for("seabreeze", "seabreeze:HDX01234")
    info = driver.connect()
    assert (info.model, info.axis.size, info.axis[0]) == ("Ocean HDX", 2068, 800)
    assert driver.expose(info.max_exposure_s, NEVER).counts == pytest.approx(700)
    with pytest.raises(DeviceError, match="found HDX01234"):
        driver_for("seabreeze", "seabreeze:HDX09999").connect()
