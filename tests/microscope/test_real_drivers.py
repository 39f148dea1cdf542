"""Whole stations on the WiRE driver, on Micro-Manager's demo devices, and behind a shutter."""

import math

import pytest
from micro_manager import demo_configuration
from rig import cell_model, eventually, finish, scan, sim_station, station_settings
from scope_rig import TRAVEL
from wire_rig import NEVER

from ramanlive.errors import InputError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireServer
from ramanlive.simulators.wire.renishaw import RenishawDevice
from ramanlive.station.doctor import Doctor
from ramanlive.station.requests import AlignmentRequest, CalibrationRequest, FocusRequest, LiveRequest
from ramanlive.station.station import Station


@pytest.fixture
def wire(tmp_path):
    (tmp_path / "cells.wxm").write_text("<Measurement/>")
    with WireServer(RenishawDevice(SimulatedBench(time_scale=math.inf))) as server:
        roles = dict.fromkeys(("stage", "camera", "focus_drive"), server.url)
        url = f"{server.url}?template={tmp_path / 'cells.wxm'}"
        yield (
            server.device.bench,
            station_settings(tmp_path / "station", spectrometer=url, travel=TRAVEL, **roles),
        )


def test_wire_finds_cells_and_diagnoses_them_with_no_dark_and_no_arming(wire):
    bench, settings = wire
    with Station(settings) as station:
        station.models.activate(station.models.add(cell_model().to_bytes(), "cells", "tester"), "tester")
        assert station.status().readiness.ready
        bench.place("scattered high grade", 1)
        assert finish(station, FocusRequest())["error"] is None
        assert (
            finish(station, AlignmentRequest(spot_px=tuple(map(float, bench.camera.spot_px))))["error"]
            is None
        )
        assert scan(station, cells={"count": 3})["labels"] == {"high grade": 3}
        bench.place("paracetamol")
        assert finish(station, CalibrationRequest(standard="paracetamol"))["error"] is None
        bench.place("healthy", 1)
        assert scan(station, sample="S2")["labels"] == {"healthy": 1}
        assert "own software" in finish(station, LiveRequest())["error"]


def test_the_doctor_tries_every_part_of_wire_without_measuring(wire):
    bench, settings = wire
    findings = {finding.part: finding.ok for finding in Doctor(settings).examine()}
    assert findings == dict.fromkeys(("data folder", "spectrometer", "stage", "camera", "focus_drive"), True)
    assert bench.spectrometer.expose(0.1, NEVER).frame_id == 1


def test_wire_keeps_its_laser_to_itself(wire):
    with pytest.raises(InputError, match="owns its laser"):
        Station(wire[1].model_copy(update={"laser": "cobolt:COM3"}))


def test_micro_manager_runs_a_whole_bench_with_its_shutter_in_the_lasers_process(tmp_path):
    url = demo_configuration(tmp_path)
    roles = dict.fromkeys(("stage", "camera", "focus_drive"), url)
    settings = station_settings(
        tmp_path / "station",
        spectrometer=f"{url}?camera=Andor",
        shutter=f"{url}?shutter=Laser",
        laser_nm=785,
        max_power_mw=50,
        travel=TRAVEL,
        **roles,
    )
    with Station(settings) as station:
        assert station.status().laser.emission == "off"
        assert station.status().readiness.code == "not_armed"
        station.arm(20, "tester")
        measured = scan(station, exposure_s=0.01, points=[(30, 40)], z_um=15, autofocus=True, pictures=True)
        assert (measured["error"], measured["done"]) == (None, 1)
        assert abs(measured["focus"]["z_um"]) < 1
        assert station.status().laser.emission == "off"


@pytest.mark.parametrize("laser", [None, "sim:"])
def test_a_shutter_is_armed_and_stopped_like_a_laser(tmp_path, laser):
    with sim_station(tmp_path, laser=laser, shutter="sim:", time_scale=20) as station:
        bench = station.devices.simulator
        assert not bench.shutter.is_open()
        assert scan(station)["labels"] == {"high grade": 1}
        station.submit(LiveRequest(), "tester")
        eventually(bench.shutter.is_open)
        station.halt("stopped", "tester")
        assert not bench.shutter.is_open()
        assert not station.status().laser.armed
