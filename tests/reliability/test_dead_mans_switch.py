"""Real processes and signals. `benchmarks/laser_off.py` times the same strikes."""

import socket
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
from lit_service import FATAL, SURVIVED, laser_process, light_up, seconds_to_dark, thaw, wired_service
from rig import ended, eventually, rest_scan, sim_station

from ramanlive.errors import Cancelled
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench, serve
from ramanlive.simulators.wire.cobolt import WARM_UP_S, State
from ramanlive.station.bench.laser_switch import LaserSwitch
from ramanlive.station.requests import ScanRequest
from ramanlive.station.store.database import FILE_NAME


@pytest.fixture
def bench():
    return SimulatedBench()


@pytest.fixture
def wires(bench):
    with WireBench(bench) as running:
        yield running


def test_after_a_freeze_or_the_loss_of_the_lasers_process_only_a_person_brings_the_light_back(
    bench, wires, tmp_path
):
    with wired_service(wires, tmp_path) as client:
        for name, strike in SURVIVED.items():
            scan = light_up(client, bench)
            seconds_to_dark(bench, lambda strike=strike: strike(client))
            thaw(client)
            finished = client.get(scan, params={"wait": 50}).json()
            assert (finished["state"], "laser was turned off" in finished["error"]) == ("failed", True), name
            laser = eventually(
                lambda: (now := client.get("/v1/status").json()["laser"])["emission"] == "off" and now
            )
            assert (laser["armed"], bench.truth.emitting) == (False, False), name
    assert wires.laser.device.key_turns == 0


@pytest.mark.parametrize("name", FATAL)
def test_a_service_that_dies_leaves_the_laser_off_and_no_process_behind(bench, wires, tmp_path, name):
    with wired_service(wires, tmp_path) as client:
        light_up(client, bench)
        keeper = laser_process(client)
        # With nobody left to read it back, the laser's own process must notice.
        wires.laser.faults.inject("ignore", on="l0r")
        seconds_to_dark(bench, lambda: FATAL[name](client))
        eventually(lambda: not keeper.is_running() or keeper.status() == psutil.STATUS_ZOMBIE)
    assert wires.laser.faults.fired["ignore"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_systemds_clean_up_after_a_frozen_service_does_not_cut_the_lasers_process_short(
    bench, wires, tmp_path
):
    with wired_service(wires, tmp_path) as client:
        light_up(client, bench)
        keeper = laser_process(client)
        seconds_to_dark(bench, lambda: (SURVIVED["freeze"](client), keeper.terminate()))


@pytest.mark.parametrize("obstacle", ["port", "record", "setting", "syntax", "spectrometer"])
def test_a_start_that_fails_has_turned_the_laser_off(bench, wires, tmp_path, cli, monkeypatch, obstacle):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    lines = {"setting": "max_power = 5", "syntax": "model = ", "spectrometer": 'stage = "toaster:1"'}
    text = f'spectrometer = "{wires.spectrometer.url}"\n{lines.get(obstacle, "")}\n'
    (config := tmp_path / "station.toml").write_text(f'{text}laser = "{wires.laser.url}"  # 785 nm\n')
    if obstacle == "record":
        (tmp_path / FILE_NAME).write_bytes(b"damaged" * 1000)
    bench.laser.turn_on(50)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1] if obstacle == "port" else 0
        outcome = cli("serve", "--config", config, "--data-dir", tmp_path, "--port", port)
    assert (outcome.code, bench.truth.emitting) == (2, False)


def test_light_without_a_renewed_lease_ends_and_stays_off_until_the_fault_is_cleared(bench):
    with serve("ips", bench) as server, closing(switch := LaserSwitch(server.url)):
        switch.connect()
        switch.turn_on(50)
        eventually(lambda: "stopped responding" in (switch.status().fault or ""))
        assert not bench.truth.emitting
        with pytest.raises(Cancelled):
            switch.turn_on(50)
        switch.clear_fault()
        assert switch.status().fault is None
        switch.turn_off()
    switch.end()


def test_the_process_that_replaces_a_lost_one_gets_time_to_start(bench, monkeypatch):
    with serve("ips", bench) as server, closing(switch := LaserSwitch(server.url)):
        switch.connect()
        switch.turn_on(50)
        switch._child._process.kill()
        eventually(lambda: not bench.truth.emitting and switch._child.lost)
        call = switch._call
        monkeypatch.setattr(
            switch, "_call", lambda *what: [switch.beat(renew=False) for _ in range(50)] and call(*what)
        )
        assert switch.connect().serial == "SIM-I0"
    switch.end()


def test_a_worker_that_hangs_loses_the_light_and_its_frame(tmp_path, monkeypatch):
    with sim_station(tmp_path) as station:
        monkeypatch.setattr("ramanlive.station.bench.laser_guard.UNHEEDED_S", 0.3)
        bench, expose, hung = station.devices.simulator, station.devices.source.expose, threading.Event()

        def hang(*arguments):
            hung.set()
            eventually(lambda: not bench.truth.emitting)
            return expose(*arguments)

        monkeypatch.setattr(bench.spectrometer, "expose", hang)
        finished = ended(station, station.submit(ScanRequest(sample="S1", exposure_s=0.1), "tester"))
    assert (hung.is_set(), finished["done"], "stalled" in finished["error"]) == (True, 0, True)


def test_a_slow_step_between_frames_only_pauses_the_light(tmp_path, monkeypatch):
    with sim_station(tmp_path) as station:
        monkeypatch.setattr("ramanlive.station.bench.laser_guard.UNHEEDED_S", 1.0)
        bench = station.devices.simulator
        monkeypatch.setattr(bench, "next_cell", lambda: eventually(lambda: not bench.truth.emitting))
        finished = ended(station, station.submit(ScanRequest(sample="S1", exposure_s=0.1, count=2), "tester"))
    assert (finished["state"], finished["done"]) == ("completed", 2)


def test_the_lasers_process_imports_nothing_heavy():
    modules = "ramanlive.station.bench.laser_process, ramanlive.acquisition.drivers.cobolt"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "serial" in loaded
    assert not {"numba", "scipy", "sklearn", "fastapi", "pymmcore", "sqlite3"} & set(loaded)


def test_a_cold_laser_warms_up_only_while_a_person_has_blocked_its_beam(bench, wires, tmp_path):
    def laser():
        return client.get("/v1/status").json()["laser"]

    def prompted(state):
        prompt = client.get(scan, params={"wait": 50}).json()["prompt"]
        assert (device.state, bench.truth.emitting, laser()["emission"]) == (state, False, "off")
        return prompt.split()[0]

    device = wires.laser.device
    device.state, device.attended = State.OFF, False
    with wired_service(wires, tmp_path) as client:
        client.post("/v1/laser/arm", json={"power_mw": 50}).raise_for_status()
        for answer in ("abort", "continue"):
            scan = client.post("/v1/scans", json={"sample": "S1", "exposure_s": 0.02}).headers["location"]
            assert prompted(State.OFF) == "Block"
            client.post(f"{scan}/{answer}").raise_for_status()
        eventually(lambda: "key" in (laser()["waiting_for"] or ""))
        device.turn_key()
        eventually(lambda: "warming up" in (laser()["waiting_for"] or ""))
        assert (laser()["emission"], client.get(scan).json()["done"]) == ("on", 0)
        bench.clock.skip_to(bench.clock.now_s() + WARM_UP_S)
        assert prompted(State.RUNNING) == "Unblock"
        client.post(f"{scan}/continue").raise_for_status()
        assert client.get(scan, params={"wait": 50}).json()["state"] == "completed"
        assert rest_scan(client, sample="S2", exposure_s=0.03)["state"] == "completed"
    assert (device.key_turns, bench.truth.emitting) == (1, False)
