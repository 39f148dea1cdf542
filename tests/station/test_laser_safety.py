import math
import threading

import pytest
from rig import ended, eventually, scan, sim_station

from ramanlive import InputError
from ramanlive.acquisition.interfaces import LaserInfo, LaserStatus
from ramanlive.errors import DeviceError
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import ScanRequest
from ramanlive.station.settings import Settings


class UnrulyLaser:
    def __init__(self, *, emitting=False, offs_ignored=0):
        self.emitting, self.offs_ignored = emitting, offs_ignored
        self.answers = threading.Event()
        self.answers.set()
        self.stuck = False
        self.serial, self.plugged_in, self.commands = "1", True, []

    def connect(self):
        self.status()
        return LaserInfo(model="test", serial=self.serial, wavelength_nm=785, max_power_mw=80)

    def turn_on(self, power_mw):
        self.commands.append("on")
        self.emitting = True

    def turn_off(self):
        self.commands.append("off")
        self.offs_ignored -= 1
        self.emitting &= self.offs_ignored >= 0

    cut = turn_off

    def status(self):
        self.stuck = not self.answers.is_set()
        self.answers.wait()
        if not self.plugged_in:
            raise DeviceError("unplugged")
        return LaserStatus(emitting=self.emitting)

    def clear_fault(self):
        self.commands.append("clear")

    def close(self):
        self.commands.append("close")


@pytest.fixture
def guarding():
    started = []

    def start(laser, **settings):
        guard = LaserGuard(
            "test:",
            laser,
            Settings(**{"max_power_mw": 100} | settings),
            Changes(),
            lambda *_: None,
            pytest.fail,
        )
        started.append((guard, laser))
        guard.start()
        return guard

    yield start
    for guard, laser in started:
        laser.offs_ignored, laser.plugged_in = 0, True
        laser.answers.set()
        guard.close()


def lit(guard):
    guard.arm(10, lambda: None)
    guard.light(threading.Event())
    return guard


def test_a_laser_that_emits_at_connect_and_ignores_one_off_is_turned_off(guarding):
    laser = UnrulyLaser(emitting=True, offs_ignored=1)
    guard = guarding(laser)
    eventually(lambda: guard.describe()["emission"] == "off")
    assert laser.commands[0] == "off"
    assert not laser.emitting


def test_a_laser_that_stays_on_is_unknown_and_blocks_scans(guarding):
    guard = guarding(UnrulyLaser(emitting=True, offs_ignored=math.inf))
    assert guard.describe()["emission"] == "unknown"
    with pytest.raises(NotReady, match="cannot arm"):
        guard.arm(10, lambda: None)
    with pytest.raises(NotReady, match="unknown"):
        guard.light(threading.Event())


def test_stop_does_not_wait_for_a_read_that_never_returns(guarding):
    laser = UnrulyLaser()
    guard = lit(guarding(laser))
    laser.answers.clear()
    eventually(lambda: laser.stuck)
    guard.disarm("stop")
    assert not laser.emitting


def test_the_time_cap_does_not_wait_for_a_read_that_never_returns(guarding):
    laser = UnrulyLaser()
    guard = lit(guarding(laser, max_emission_s=0.4))
    laser.answers.clear()
    eventually(lambda: not laser.emitting)
    assert "limit" in guard.describe()["disarmed_because"]


def test_a_silent_laser_becomes_unknown_and_is_cut(guarding, monkeypatch):
    laser = UnrulyLaser()
    guard = lit(guarding(laser))
    monkeypatch.setattr("ramanlive.station.bench.laser_guard.STALE_READ_BACK_S", 0.5)
    laser.answers.clear()
    eventually(lambda: guard.describe()["emission"] == "unknown")
    assert not laser.emitting


def test_an_unused_laser_disarms(guarding):
    guard = guarding(UnrulyLaser(), idle_timeout_s=0.1)
    guard.arm(10, lambda: None)
    eventually(lambda: not guard.describe()["armed"])
    assert "unused" in guard.describe()["disarmed_because"]


def test_a_lost_laser_reconnects_off_and_disarmed_and_only_if_it_is_the_same_unit(guarding):
    laser = UnrulyLaser()
    guard = lit(guarding(laser))
    laser.plugged_in = False
    eventually(lambda: guard.describe()["emission"] == "unknown")
    laser.serial, laser.plugged_in = "2", True
    eventually(lambda: "serial number 2" in guard.link.error)
    laser.serial, laser.emitting = "1", True
    eventually(lambda: guard.describe()["emission"] == "off")
    assert not laser.emitting
    assert not guard.describe()["armed"]


@pytest.mark.parametrize("power_mw", [math.nan, math.inf, -1, 0, 81])
def test_an_unsafe_power_is_refused_not_clamped(guarding, power_mw):
    guard = guarding(UnrulyLaser())
    with pytest.raises(InputError, match="at most 80"):
        guard.arm(power_mw, lambda: None)
    assert not guard.describe()["armed"]


def test_arming_needs_a_configured_limit(guarding):
    with pytest.raises(NotReady, match="max_power_mw"):
        guarding(UnrulyLaser(), max_power_mw=None).arm(10, lambda: None)


def test_a_stop_during_arming_wins(guarding):
    guard = guarding(UnrulyLaser())
    with pytest.raises(NotReady, match="stopped"):
        guard.arm(10, lambda: guard.disarm("stop"))
    assert not guard.describe()["armed"]


@pytest.fixture
def scanning(tmp_path):
    with sim_station(tmp_path, time_scale=20) as station:
        assert not station.devices.simulator.truth.emitting
        scan_id = station.submit(ScanRequest(sample="S1", count=5000), "tester")
        eventually(lambda: station.scans.describe(scan_id)["done"])
        assert station.devices.simulator.truth.emitting
        yield station, station.devices.simulator, scan_id


def test_abort_turns_the_laser_off_and_keeps_the_arming(scanning):
    station, bench, scan_id = scanning
    station.scans.abort(scan_id, "tester")
    assert ended(station, scan_id)["state"] == "aborted"
    assert not bench.truth.emitting
    assert station.status().laser.armed


def test_stop_cuts_the_laser_halts_the_stage_and_empties_the_queue(scanning, monkeypatch):
    station, bench, scan_id = scanning
    halts = []
    monkeypatch.setattr(bench.stage, "halt", lambda: halts.append(True))
    queued = station.submit(ScanRequest(sample="S2"), "tester")
    station.halt("stopped by Tester", "tester")
    assert not bench.truth.emitting
    assert halts
    assert [ended(station, each)["state"] for each in (scan_id, queued)] == ["aborted", "aborted"]
    with pytest.raises(NotReady, match="not armed"):
        scan(station)


def test_after_the_interlock_closes_only_a_person_rearms(scanning):
    station, bench, scan_id = scanning
    bench.laser.open_interlock()
    assert "interlock" in ended(station, scan_id)["error"]
    with pytest.raises(NotReady, match="interlock"):
        station.arm(50, "tester")
    bench.laser.close_interlock()
    with pytest.raises(NotReady, match="not armed"):
        scan(station)
    assert not bench.truth.emitting
    station.arm(50, "tester")
    assert scan(station)["state"] == "completed"


def test_a_spectrometer_fault_disarms_keeps_the_spectra_and_reconnects(scanning, monkeypatch):
    station, bench, scan_id = scanning

    def unplugged(*_):
        raise DeviceError("the cable is out")

    with monkeypatch.context() as patch:
        patch.setattr(bench.spectrometer, "expose", unplugged)
        failed = ended(station, scan_id)
    assert (failed["state"], failed["error"]) == ("failed", "the cable is out")
    assert failed["done"] > 0
    assert not bench.truth.emitting
    assert not station.status().laser.armed
    eventually(lambda: station.not_ready_reason() is None)


def test_closing_turns_the_laser_off_and_a_restart_does_not_arm(tmp_path):
    with sim_station(tmp_path, time_scale=20) as station:
        scan_id = station.submit(ScanRequest(sample="S1", count=5000), "tester")
        eventually(lambda: station.devices.simulator.truth.emitting)
    assert not station.devices.simulator.truth.emitting
    with sim_station(tmp_path, ready=False) as station:
        assert station.scans.describe(scan_id)["state"] == "failed"
        assert not station.status().laser.armed
        actions = [entry["action"] for entry in station.history.audit(0, 100)]
        assert actions.index("laser.arm") < actions.index("laser.disarm")


def test_a_scan_longer_than_the_time_cap_never_starts(tmp_path):
    with sim_station(tmp_path) as station, pytest.raises(InputError, match="max_emission_s"):
        scan(station, exposure_s=10, count=200)


def test_a_laser_that_comes_back_after_a_long_outage_is_off_before_the_service_ends(guarding):
    laser = UnrulyLaser()
    guard = lit(guarding(laser))
    laser.cut = lambda: None
    laser.plugged_in = False
    eventually(lambda: laser.commands.count("close") > 7, 6)
    assert laser.emitting
    laser.plugged_in = True
    assert guard.close()
    assert not laser.emitting


def test_ending_with_the_laser_unconfirmed_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("ramanlive.station.bench.laser_guard.OFF_DEADLINE_S", 0.3)

    def lose_the_laser_and_end():
        with sim_station(tmp_path, ready=False) as station:
            monkeypatch.setattr(station.devices.laser, "status", lambda: LaserStatus(emitting=True))
            eventually(station.not_ready_reason)

    with pytest.raises(DeviceError, match="MAY STILL BE ON"):
        lose_the_laser_and_end()
    with sim_station(tmp_path, ready=False) as station:
        assert "laser.unconfirmed" in [entry["action"] for entry in station.history.audit(0, 100)]
