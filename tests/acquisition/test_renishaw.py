"""The WiRE driver against its wire-level simulator."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from wire_rig import NEVER, eventually

from ramanlive.acquisition import open_spectrometer, open_stage
from ramanlive.acquisition.interfaces import TemplateSpectrometer
from ramanlive.errors import Cancelled, DeviceError, InputError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireServer
from ramanlive.simulators.wire.renishaw import RenishawDevice


@pytest.fixture
def time_scale():
    return math.inf


@pytest.fixture
def server(time_scale):
    with WireServer(RenishawDevice(SimulatedBench(time_scale=time_scale))) as server:
        yield server


@pytest.fixture
def spectrometer(server, tmp_path):
    (tmp_path / "cells.wxm").write_text("<Measurement/>", encoding="utf-16")
    with closing(
        open_spectrometer(f"{server.url}?template={tmp_path}/cells.wxm&folder={tmp_path}")
    ) as device:
        assert isinstance(device, TemplateSpectrometer)
        assert device.connect().simulated
        yield device


def test_each_measurement_is_a_new_file_and_connecting_measures_nothing(server, spectrometer, tmp_path):
    assert server.device.bench.clock.now_s() == 0
    for sample, band_cm1 in (("polystyrene", 1001.4), ("silicon", 520.5)):
        server.device.bench.place(sample)
        spectra = spectrometer.measure(NEVER)
        assert spectra.shift_cm1[spectra.intensity[0].argmax()] == pytest.approx(band_cm1, abs=1)
    assert spectra.laser_nm == 785
    assert len(list(tmp_path.glob("*.wdf"))) == 2
    assert not server.device.queue


@pytest.mark.parametrize("time_scale", [0.3])
@pytest.mark.parametrize("by_wire", [False, True])
def test_an_abort_at_either_end_leaves_the_laser_off(server, spectrometer, by_wire):
    cancel = threading.Event()
    with ThreadPoolExecutor() as other:
        measuring = other.submit(spectrometer.measure, cancel)
        eventually(lambda: server.device.bench.truth.emitting, 20)
        (server.device.queue[1].abort if by_wire else cancel).set()
        with pytest.raises(DeviceError if by_wire else Cancelled):
            measuring.result()
    assert not server.device.bench.truth.emitting
    assert not server.device.queue


@pytest.mark.parametrize("fault", ["nack", "corrupt", "disconnect"])
@pytest.mark.parametrize("call", ["SetFilename", "Continue", "GetMeasurementState"])
def test_a_fault_aborts_the_measurement_and_the_next_works(server, spectrometer, fault, call):
    server.faults.inject(fault, on=call)
    with pytest.raises(DeviceError, match="WiRE"):
        spectrometer.measure(NEVER)
    assert not server.device.queue
    assert len(spectrometer.measure(NEVER)) == 1


def test_an_abort_that_does_not_get_through_is_said(server, spectrometer):
    server.faults.inject("nack", on="GetMeasurementState")
    server.faults.inject("nack", on="Queue.Abort")
    with pytest.raises(DeviceError, match="MAY STILL BE MEASURING"):
        spectrometer.measure(NEVER)


def test_the_stage_leaves_the_focus_alone_and_notices_an_ignored_move(server):
    server.device.bench.focus_drive.move_to(7, NEVER)
    with closing(open_stage(f"{server.url}?timeout_s=1")) as stage:
        stage.connect()
        stage.move_to(100, -25.5, NEVER)
        assert (stage.position_um(), server.device.bench.focus.z_um) == ((100, -25.5), 7)
        server.faults.inject("ignore")
        with pytest.raises(DeviceError, match="did not reach"):
            stage.move_to(0, 0, NEVER)


def test_a_missing_template_is_named(server, tmp_path):
    with pytest.raises(InputError, match=r"template=FILE\.wxm"):
        open_spectrometer(server.url)
    with pytest.raises(DeviceError, match=r"none\.wxm"):
        open_spectrometer(f"{server.url}?template={tmp_path}/none.wxm").connect()
