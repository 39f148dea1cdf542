"""One suite each for cameras, focus drives and shutters."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from micro_manager import demo_configuration
from wire_rig import NEVER, eventually

from ramanlive.acquisition import open_camera, open_focus, open_shutter
from ramanlive.acquisition.interfaces import Camera, FocusDrive, Laser, LaserStatus, Shutter
from ramanlive.acquisition.shuttered import ShutteredLaser
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.processing.imaging.focus import picture_sharpness
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireServer
from ramanlive.simulators.wire.renishaw import RenishawDevice

STOPPED = threading.Event()
STOPPED.set()


@pytest.fixture
def bench():
    return SimulatedBench(time_scale=math.inf)


@pytest.fixture(params=["sim", "mm", "wire"])
def devices(request, bench, tmp_path):
    with ExitStack() as stack:
        parts = bench.camera, bench.focus_drive, bench.shutter
        if request.param == "mm":
            url = demo_configuration(tmp_path)
            parts = open_camera(url), open_focus(url), open_shutter(f"{url}?shutter=Laser")
        if request.param == "wire":
            url = stack.enter_context(WireServer(RenishawDevice(bench))).url
            parts = open_camera(url), open_focus(url), bench.shutter
        for part in parts:
            assert part.connect().simulated
            stack.callback(part.close)
        yield parts


def test_each_has_its_interface_and_reconnects_as_itself(devices):
    for device, interface in zip(devices, (Camera, FocusDrive, Shutter), strict=True):
        assert isinstance(device, interface)
        serial = device.connect().serial
        device.close()
        device.close()
        assert device.connect().serial == serial


def test_a_picture_is_grey_and_never_predates_the_call(devices):
    camera, focus, _ = devices
    seen = []
    for z_um in (0, 20, 0):
        focus.move_to(z_um, NEVER)
        assert focus.position_um() == pytest.approx(z_um, abs=0.1)
        seen.append(camera.capture(NEVER))
    assert all(each.ndim == 2 and each.dtype in (np.uint8, np.uint16) for each in seen)
    first, blurred, last = map(picture_sharpness, seen)
    assert min(first, last) > 2 * blurred


def test_a_cancelled_call_does_nothing_and_the_next_works(devices):
    camera, focus, _ = devices
    with pytest.raises(Cancelled):
        camera.capture(STOPPED)
    with pytest.raises(Cancelled):
        focus.move_to(5, STOPPED)
    assert focus.position_um() == 0
    assert camera.capture(NEVER).any()


@pytest.mark.parametrize("z_um", [1e9, math.nan])
def test_an_unreachable_focus_is_an_error(devices, z_um):
    with pytest.raises(DeviceError):
        devices[1].move_to(z_um, NEVER)


def test_a_shutter_reads_back_and_pictures_leave_it_closed(devices):
    camera, _, shutter = devices
    for wanted in (True, False):
        shutter.set_open(wanted)
        camera.capture(NEVER)
        assert shutter.is_open() is wanted


def test_a_focus_move_can_be_halted_from_another_thread():
    focus = SimulatedBench().focus_drive
    with ThreadPoolExecutor() as other:
        move = other.submit(focus.move_to, -1000, NEVER)
        eventually(focus.position_um)
        focus.halt()
        with pytest.raises(DeviceError, match="halted"):
            move.result()
    assert -1000 < focus.position_um() < 0


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_shutter_acts_as_a_laser(bench, by_hand):
    bench.laser.turn_on(50)
    laser = ShutteredLaser(bench.shutter, None if by_hand else bench.laser)
    assert isinstance(laser, Laser)
    laser.connect()
    assert not bench.truth.emitting
    for darken in (laser.turn_off, laser.cut):
        laser.turn_on(50)
        assert bench.truth.emitting
        assert laser.status().emitting
        darken()
        assert not bench.shutter.is_open()
        assert not laser.status().emitting


def test_a_cut_while_the_shutter_opens_leaves_it_closed(bench, monkeypatch):
    laser, set_open = ShutteredLaser(bench.shutter, None), bench.shutter.set_open

    def slow_to_open(is_open):
        if is_open:
            laser.cut()
        set_open(is_open)

    monkeypatch.setattr(bench.shutter, "set_open", slow_to_open)
    laser.turn_on(50)
    assert not laser.status().emitting
    assert not bench.shutter.is_open()


@pytest.mark.parametrize("cut", [False, True])
def test_a_shutter_stays_closed_while_its_laser_warms_up(bench, monkeypatch, cut):
    laser = ShutteredLaser(bench.shutter, bench.laser)
    laser.connect()
    with monkeypatch.context() as cold:
        cold.setattr(bench.laser, "status", lambda: LaserStatus(emitting=False, waiting_for="its warm-up"))
        laser.turn_on(50)
        assert (laser.status().waiting_for, bench.shutter.is_open()) == ("its warm-up", False)
    if cut:
        laser.cut()
    assert laser.status().emitting is bench.shutter.is_open() is not cut
