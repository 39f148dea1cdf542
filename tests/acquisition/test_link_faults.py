"""What goes wrong on an instrument's link, and what each driver does about it."""

import math
import os
import random
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
import serial
from wire_rig import NEVER, QUICK_S, driver_for, eventually, is_lit, reconnect, wired

from ramanlive.acquisition.serial_transport import SerialTransport
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import DEVICES, serve, serve_on_pty

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def use(name, driver, bench, turn):
    """One use of a device, with a result that depends on `turn`. A wrong result fails the test."""
    if name == "ms2000":
        driver.move_to(10 * turn, -turn, NEVER)
        assert driver.position_um() == pytest.approx((10 * turn, -turn)) == bench.stage.position_um()
    elif name in ("cobolt", "ips"):
        driver.clear_fault()
        if name == "cobolt":
            driver.allow_warm_up()
        driver.turn_on(10 + turn % 100)
        status = driver.status()
        assert status.power_mw in (0, pytest.approx(10 + turn % 100))
        assert bench.focus.power_mw in (0, pytest.approx(10 + turn % 100))
        driver.turn_off()
        assert not bench.truth.emitting
    else:
        bench.place("SRM 2241")
        bench.laser.turn_on(50) if turn % 2 else bench.laser.turn_off()
        exposure_s = 1 if name == "aq6373" else 0.02 + 0.01 * (turn % 3)
        frame = driver.expose(exposure_s, NEVER)
        assert (is_lit(frame), frame.exposure_s) == (turn % 2, pytest.approx(exposure_s))
        assert frame.counts.max() < 180_000
        bench.clock.skip_to(bench.clock.now_s() + 1)


@pytest.mark.parametrize(
    ("name", "request_name"),
    [
        ("qepro", "take"),
        ("scpi", "RAW?"),
        ("aq6373", ":Y?"),
        ("cobolt", "pa?"),
        ("ips", "POW?"),
        ("ms2000", "W X"),
    ],
)
def test_a_spoiled_reply_is_an_error_that_names_the_device_and_the_link_recovers(name, request_name):
    with wired(name, timeout_s=QUICK_S) as (server, driver):
        bench = server.device.bench
        reconnect(driver)
        # Its deadline also covers the exposures.
        if name == "scpi":
            server.faults.late_s += 0.1
        for turn, fault in enumerate(["silence", "partial", "corrupt", "late", "nack", "disconnect"]):
            # TCP guards a block, which has no checksum of its own.
            if (name, fault) == ("aq6373", "corrupt"):
                continue
            server.faults.inject(fault, on=request_name)
            with pytest.raises(DeviceError, match=rf"^{server.url.partition('?')[0]} .+: \w+"):
                use(name, driver, bench, 2 * turn)
            assert server.faults.fired[fault] == 1
            if fault == "disconnect":
                reconnect(driver)
            use(name, driver, bench, 2 * turn + 1)


@pytest.mark.parametrize("name", DEVICES)
def test_random_faults_never_give_a_wrong_result(name):
    """RAMANLIVE_FUZZ=100 makes this a hundred times longer."""
    turns = (10 if name == "scpi" else 40) * int(os.environ.get("RAMANLIVE_FUZZ", 1))
    # On Windows a command that has no reply holds up the next until its delayed acknowledgement.
    timeout_s = QUICK_S if sys.platform == "win32" else 0.05
    with wired(name, timeout_s=timeout_s) as (server, driver):
        reconnect(driver)
        server.faults.late_s = 1.4 * timeout_s
        server.faults.randomise(0.05, seed=turns)
        chance, succeeded = random.Random(turns), 0
        for turn in range(turns):
            try:
                use(name, driver, server.device.bench, turn)
                succeeded += 1
            except DeviceError as error:
                # The station always reconnects, but a driver must be right without that too.
                if "link" in str(error) or "reached" in str(error) or chance.random() < 0.5:
                    reconnect(driver)
        print(f"{name}: {succeeded} of {turns} uses succeeded, through {dict(server.faults.fired)}")
        assert server.faults.fired.total() > 0
        assert succeeded > turns / 5


@pytest.mark.parametrize(
    ("name", "fault", "request_name"),
    [
        ("qepro", "stale", ""),
        ("qepro", "ignore", "abort"),
        ("qepro", "ignore", "clear"),
        ("scpi", "stale", ""),
        ("aq6373", "stale", ""),
    ],
)
def test_a_stale_frame_is_discarded(name, fault, request_name):
    with wired(name) as (server, driver):
        driver.connect()
        use(name, driver, server.device.bench, 0)
        server.faults.inject(fault, on=request_name, times=2)
        use(name, driver, server.device.bench, 3)
        assert server.faults.fired[fault] == 2


def test_a_trace_that_was_never_read_does_not_pass_for_the_next_sweep():
    with wired("aq6373", timeout_s=QUICK_S) as (server, driver):
        reconnect(driver)
        server.faults.inject("silence", on=":Y?")
        with pytest.raises(DeviceError):
            use("aq6373", driver, server.device.bench, 1)
        server.faults.inject("stale")
        use("aq6373", driver, server.device.bench, 2)


def test_a_late_power_reading_does_not_answer_the_next_query():
    with wired("cobolt", timeout_s=QUICK_S) as (server, laser):
        reconnect(laser)
        laser.turn_on(50)
        # So late that the first attempt to resynchronise fails too.
        server.faults.late_s = 2.7 * QUICK_S
        server.faults.inject("late", on="pa?")
        for _ in range(2):
            with pytest.raises(DeviceError, match="did not answer"):
                laser.status()
        laser.cut()
        status = laser.status()
        assert (status.emitting, status.power_mw, status.fault) == (False, 0, None)


@pytest.mark.parametrize(
    ("name", "request_name"),
    [("qepro", "set integration"), ("scpi", "TIME 0"), ("cobolt", "p 0"), ("ips", "CUR"), ("ms2000", "M X")],
)
def test_a_setting_that_did_not_take_is_caught_by_reading_it_back(name, request_name):
    with wired(name) as (server, driver):
        driver.connect()
        server.faults.inject("ignore", on=request_name)
        with pytest.raises(DeviceError, match=r"reads back|stopped at"):
            use(name, driver, server.device.bench, 1)
        assert name in ("qepro", "scpi") or not server.device.bench.truth.emitting


@pytest.mark.parametrize("name", ["qepro", "scpi"])
def test_the_deadline_allows_for_the_exposure(name):
    with wired(name, SimulatedBench(), timeout_s=QUICK_S) as (_, driver):
        reconnect(driver)
        assert driver.expose(0.3, NEVER).exposure_s == 0.3


def test_a_write_that_is_never_taken_has_a_deadline():
    with (
        socket.create_server(("127.0.0.1", 0)) as deaf,
        closing(SerialTransport("deaf", f"socket://127.0.0.1:{deaf.getsockname()[1]}", 9600)) as transport,
    ):
        transport.open()
        with pytest.raises(DeviceError, match="Write timeout"):
            transport.write(bytes(30_000_000))


@pytest.mark.parametrize("name", DEVICES)
def test_an_absent_device_says_what_to_check(name):
    with serve(name, SimulatedBench()) as server:
        driver = driver_for(name, server.url)
    with closing(driver), pytest.raises(DeviceError, match=rf"{server.port}.*check"):
        driver.connect()


@pytest.mark.parametrize(("name", "other"), [("qepro", "cobolt"), ("cobolt", "ms2000"), ("ms2000", "cobolt")])
def test_another_kind_of_device_on_the_port_is_an_error(name, other):
    with serve(other, SimulatedBench()) as server:
        driver = driver_for(name, f"{name}:socket://127.0.0.1:{server.port}", timeout_s=0.05)
        with closing(driver), pytest.raises(DeviceError, match="check"):
            driver.connect()


def test_settings_are_applied_again_after_a_power_cycle():
    with wired("qepro", cooling_c=-15) as (server, driver):
        driver.connect()
        driver.expose(0.02, NEVER)
        server.device.integration_us, server.device.setpoint_c, server.device.trigger_mode = 100_000, -10, 3
        server.device.serial = "SIM-other"
        assert reconnect(driver).serial == "SIM-other"
        assert (driver.expose(0.02, NEVER).exposure_s, driver.temperature_c()) == (0.02, -15)


@posix
@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("qepro", "qepro:{}?baud=460800"),
        ("cobolt", "cobolt:{}"),
        ("ms2000", "ms2000:{}"),
        ("ips", "ips:ASRL{}::INSTR?threshold_ma=150&mw_per_ma=0.5"),
        ("aq6373", "scpi:ASRL{}::INSTR?profile=aq6373"),
    ],
)
def test_a_serial_port_has_one_owner_and_can_be_unplugged(name, url):
    device = DEVICES[name](SimulatedBench(time_scale=math.inf))
    with serve_on_pty(device) as path, closing(driver_for(name, url.format(path))) as driver:
        driver.connect()
        with pytest.raises(DeviceError, match=r"other program|another ramanlive"):
            driver_for(name, url.format(path)).connect()
        use(name, driver, device.bench, 1)
        device.faults.inject("disconnect")
        with pytest.raises(DeviceError, match="cable"):
            use(name, driver, device.bench, 2)
        with pytest.raises(DeviceError, match="cannot be opened"):
            driver.connect()


@pytest.mark.parametrize(("options", "lines"), [({}, (False, False)), ({"dtr": 1}, (True, False))])
def test_control_lines_are_set_before_the_port_opens(options, lines, monkeypatch):
    seen = []
    monkeypatch.setattr(serial.Serial, "open", lambda port: seen.append((port.dtr, port.rts)))
    with suppress(DeviceError):
        driver_for("cobolt", "cobolt:unopened", **options).connect()
    assert seen == [lines]


@pytest.fixture
def release(monkeypatch):
    """Call it to let replies go that are up to an hour late."""
    released = threading.Event()
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600 * released.is_set())
    monkeypatch.setattr("ramanlive.simulators.wire.server.time", clock)
    return released.set


@pytest.mark.parametrize(("name", "off"), [("cobolt", "l0"), ("ips", "EN 0")])
class TestLaserSafety:
    def test_a_laser_found_on_is_turned_off_even_if_it_ignores_a_command(self, name, off):
        with wired(name) as (server, laser):
            server.device.bench.laser.turn_on(80)
            server.faults.inject("ignore", on=off, times=2)
            laser.connect()
            assert server.faults.fired["ignore"] == 2
            assert not server.device.bench.truth.emitting

    def test_a_laser_that_stays_on_is_an_error(self, name, off):
        with wired(name) as (server, laser):
            laser.connect()
            laser.turn_on(50)
            server.faults.inject("ignore", on=off, times=3)
            with pytest.raises(DeviceError, match="stays on"):
                laser.turn_off()
            assert laser.status().emitting

    def test_closing_turns_it_off(self, name, off):
        with wired(name) as (server, laser):
            laser.connect()
            laser.turn_on(50)
            laser.close()
            eventually(lambda: not server.device.bench.truth.emitting)

    def test_a_cut_does_not_wait_for_a_stuck_read(self, name, off, release):
        with ThreadPoolExecutor() as other, wired(name, timeout_s=60) as (server, laser):
            laser.connect()
            laser.turn_on(50)
            server.faults.late_s = 3600
            server.faults.inject("late")
            stuck = other.submit(laser.status)
            eventually(lambda: server.faults.fired)
            laser.cut()
            eventually(lambda: not server.device.bench.truth.emitting)
            assert not stuck.done()
            release()
            stuck.result()

    def test_a_cut_overtakes_a_turn_on_in_progress(self, name, off, release):
        with ThreadPoolExecutor() as other, wired(name, timeout_s=60) as (server, laser):
            laser.connect()
            server.faults.late_s = 3600
            server.faults.inject("late", on="p?" if name == "cobolt" else "SET?")
            starting = other.submit(laser.turn_on, 50)
            eventually(lambda: server.faults.fired)
            laser.cut()
            release()
            with pytest.raises(Cancelled):
                starting.result()
            assert not laser.status().emitting


def test_the_frame_after_a_cancelled_exposure_is_its_own():
    with wired("scpi", SimulatedBench(), timeout_s=QUICK_S) as (server, driver):
        reconnect(driver)
        cancel = threading.Event()
        threading.Timer(0.15, cancel.set).start()
        with pytest.raises(Cancelled):
            driver.expose(0.5, cancel)
        use("scpi", driver, server.device.bench, 1)
