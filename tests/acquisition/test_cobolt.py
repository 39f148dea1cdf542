"""The Cobolt's key, warm-up and pace."""

import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from wire_rig import driver_for, eventually, wired

from ramanlive.acquisition.interfaces import ColdLaser
from ramanlive.acquisition.shuttered import ShutteredLaser
from ramanlive.errors import DeviceError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireServer
from ramanlive.simulators.wire.cobolt import WARM_UP_S, CoboltDevice, State


@contextmanager
def keyed(series="08", state=State.RUNNING, **options):
    """Nobody is at its key."""
    device = CoboltDevice(SimulatedBench(), series)
    device.attended, device.state = False, state
    with (
        WireServer(device) as server,
        closing(driver_for("cobolt", server.url, **{"gap_s": 0} | options)) as laser,
    ):
        laser.connect()
        yield device, laser


def finish_warming(device):
    device.bench.clock.skip_to(device.bench.clock.now_s() + WARM_UP_S)


@pytest.mark.parametrize("series", ["04", "06", "08"])
def test_scans_darks_stops_and_reconnections_need_no_key(series):
    with keyed(series) as (device, laser):
        for darken in (laser.turn_off, laser.cut, laser.close, laser.connect, laser.clear_fault):
            laser.connect()
            laser.turn_on(50)
            assert (laser.status().emitting, device.bench.focus.power_mw) == (True, 50)
            darken()
            eventually(lambda: not device.bench.truth.emitting)
        assert (laser.status().emitting, device.state) == (False, State.RUNNING)


@pytest.mark.parametrize("series", ["04", "06", "08"])
def test_a_laser_left_lit_by_another_process_is_paused_and_keeps_its_warmth(series):
    with keyed(series) as (device, first):
        first.turn_on(50)
        with closing(driver_for("cobolt", f"cobolt:{first._transport._address}", gap_s=0)) as second:
            assert second.connect().serial == "SIM-C0"
            assert (device.bench.truth.emitting, device.state) == (False, State.RUNNING)


def test_a_pause_that_does_not_darken_it_is_followed_by_switching_off():
    with keyed() as (device, laser):
        laser.turn_on(50)
        device.faults.inject("ignore", on="l0r", times=9)
        laser.turn_off()
        assert (device.bench.truth.emitting, device.state) == (False, State.OFF)


@pytest.mark.parametrize("power_mw", [50, 200])
def test_the_key_and_the_warm_up_are_waited_for_whatever_power_it_passes_through(power_mw):
    with keyed(state=State.OFF) as (device, laser):
        laser.allow_warm_up()
        laser.turn_on(power_mw)
        device.key_on = False
        waiting = laser.status()
        device.turn_key()
        warming = laser.status()
        assert [(each.emitting, each.fault) for each in (waiting, warming)] == [(False, None)] * 2
        assert ("key" in waiting.waiting_for, "warming up" in warming.waiting_for) == (True, True)
        finish_warming(device)
        assert (laser.status().emitting, device.bench.focus.power_mw) == (True, power_mw)
        laser.turn_off()
        assert device.state == State.RUNNING


@pytest.mark.parametrize("how", ["cut", "turn_off", "connect"])
def test_a_laser_that_is_warming_up_is_switched_off_not_paused(how):
    with keyed(state=State.OFF) as (device, laser):
        laser.allow_warm_up()
        laser.turn_on(50)
        device.turn_key()
        getattr(laser, how)()
        eventually(lambda: not device.bench.truth.emitting)
        with pytest.raises(ColdLaser):
            laser.turn_on(50)
        device.turn_key()
        assert (device.state, device.bench.truth.emitting) == (State.OFF, False)


def test_a_warm_up_that_nobody_allowed_is_a_fault():
    with keyed() as (device, laser):
        laser.allow_warm_up()
        laser.turn_on(50)
        assert laser.status().emitting
        device.state = State.WAITING_FOR_KEY
        device.turn_key()
        assert "began to warm up" in laser.status().fault
        laser.cut()
        eventually(lambda: device.state == State.OFF)


def test_a_warm_up_that_the_key_starts_between_scans_is_ended_by_the_first_cut():
    with keyed(state=State.WAITING_FOR_KEY) as (device, laser):
        device.turn_key()
        assert laser.status().emitting
        laser.cut()
        eventually(lambda: device.state == State.OFF)


def test_behind_a_closed_shutter_it_warms_up_unasked_and_no_light_gets_out():
    with keyed(state=State.OFF) as (device, driver):
        (laser := ShutteredLaser(device.bench.shutter, driver)).connect()
        laser.turn_on(50)
        device.turn_key()
        assert ("warming up" in laser.status().waiting_for, device.bench.truth.emitting) == (True, False)
        finish_warming(device)
        assert (laser.status().emitting, device.bench.focus.power_mw) == (True, 50)


def test_too_much_power_from_a_warm_laser_is_a_fault():
    with keyed("04") as (device, laser):
        laser.turn_on(50)
        device.bench.laser.turn_on(120)
        assert "gives 120 mW" in laser.status().fault


def test_commands_are_a_tenth_of_a_second_apart_even_a_cut():
    with wired("cobolt", SimulatedBench()) as (_, laser):
        written_at, write = [], laser._transport.write
        laser._transport.write = lambda data: (written_at.append(time.monotonic()), write(data))
        laser.connect()
        laser.turn_on(50)
        laser.cut()
        laser.status()
    assert min(np.diff(written_at)) >= 0.099


def test_without_autostart_it_is_switched_directly():
    with keyed(state=State.OFF) as (device, laser):
        device.autostart = False
        laser.connect()
        laser.turn_on(50)
        assert laser.status().emitting


def test_it_names_its_key_and_its_interlock():
    with keyed() as (device, laser):
        device.key_on = False
        with pytest.raises(DeviceError, match="its key is off"):
            laser.turn_on(50)
        device.faults.inject("interlock")
        assert laser.status().fault == "the interlock is open"
        laser.status()
        assert laser.status().fault == "the interlock was opened"


def test_old_firmware_connects():
    with wired("cobolt") as (server, laser):
        server.faults.inject("nack", on="glm?")
        server.faults.inject("nack", on="gmlp?")
        info = laser.connect()
        assert (info.serial, info.wavelength_nm, info.max_power_mw) == ("SIM-C0", None, None)
