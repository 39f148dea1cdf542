"""The Micro-Manager driver on Micro-Manager's own demo devices."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from micro_manager import demo_configuration
from wire_rig import NEVER, eventually

from ramanlive.acquisition import (
    open_camera,
    open_focus,
    open_laser,
    open_shutter,
    open_spectrometer,
    open_stage,
)
from ramanlive.acquisition.interfaces import Spectrometer, Stage
from ramanlive.acquisition.protocols.mm_core import Configuration
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.processing.imaging.focus import find_focus, picture_sharpness


@pytest.fixture
def url(tmp_path):
    return demo_configuration(tmp_path)


@pytest.fixture
def connected():
    with ExitStack() as stack:

        def connect(device):
            stack.callback(device.close)
            device.info = device.connect()
            return device

        yield connect


def test_the_stage_arrives_and_can_be_halted(url, connected):
    stage = connected(open_stage(url))
    assert isinstance(stage, Stage)
    stage.move_to(100, -25.5, NEVER)
    assert stage.position_um() == pytest.approx((100, -25.5), abs=0.02)
    with ThreadPoolExecutor() as other:
        move = other.submit(stage.move_to, 19_000, 0, NEVER)
        eventually(lambda: stage.position_um()[0] > 101)
        stage.halt()
        with pytest.raises(DeviceError, match="halted"):
            move.result()
    assert stage.position_um()[0] < 18_000


@pytest.mark.parametrize("start_um", [-20, 7, 20])
def test_autofocus_finds_the_beads(url, connected, start_um):
    camera, focus, looks = open_camera(url), open_focus(url), []
    connected(camera), connected(focus)

    def sharpness_at(z_um):
        looks.append(z_um)
        focus.move_to(z_um, NEVER)
        return picture_sharpness(camera.capture(NEVER))

    assert abs(find_focus(sharpness_at, start_um, (-80, 80), 12)) < 1
    assert len(looks) <= 10


def test_a_second_camera_is_the_spectrometer(url, connected):
    spectrometer = connected(open_spectrometer(f"{url}?camera=Andor&first_row=10&last_row=10"))
    camera = connected(open_camera(url))
    assert isinstance(spectrometer, Spectrometer)
    assert (spectrometer.info.axis_unit, spectrometer.info.axis.size) == ("pixel", 256)
    short = spectrometer.expose(0.01, NEVER)
    assert camera.capture(NEVER).shape == (512, 512)
    long = spectrometer.expose(0.02, NEVER)
    assert (short.exposure_s, long.exposure_s, long.counts.shape) == (0.01, 0.02, (256,))
    assert np.ptp(long.counts) > 1.5 * np.ptp(short.counts)
    with pytest.raises(DeviceError, match="cannot expose"):
        spectrometer.expose(1e5, NEVER)
    cancel = threading.Event()
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(Cancelled):
        spectrometer.expose(1, cancel)
    assert spectrometer.expose(0.01, NEVER).exposure_s == 0.01


def test_only_the_laser_ever_loads_its_shutter_and_it_starts_closed(url, connected, tmp_path):
    assert not connected(open_shutter(f"{url}?shutter=Laser")).is_open()
    laser = connected(open_laser(None, f"{url}?shutter=Laser"))
    connected(open_camera(f"{url}?lamp=Lamp")).capture(NEVER)
    with Configuration.shared(tmp_path / "scope.cfg").core("") as core:
        assert set(core.getLoadedDevices()) == {"Core", "DHub", "Video", "Lamp"}
    assert not laser.status().emitting
    laser.turn_on(10)
    assert laser.status().emitting


def test_a_device_that_failed_comes_back_and_the_others_go_on(url, connected):
    focus, stage = connected(open_focus(url)), connected(open_stage(url))
    with pytest.raises(DeviceError):
        focus.move_to(1e6, NEVER)
    focus.close()
    focus.connect()
    focus.move_to(3, NEVER)
    stage.move_to(3, 3, NEVER)


@pytest.mark.parametrize(
    ("opener", "ending", "cause"),
    [
        (open_camera, "?camera=Zyla", "one of Video, Andor"),
        (open_camera, "?camera=Z", "one of Video, Andor"),
        (open_camera, ".missing", "No such file"),
        (open_spectrometer, "?first_row=9000", "from 0 to 511"),
        (lambda url: open_laser(None, url), "", r"\?shutter=NAME, one of Lamp, Laser"),
    ],
)
def test_a_wrong_setting_is_named(url, connected, opener, ending, cause):
    with pytest.raises(DeviceError, match=cause):
        connected(opener(url + ending))
