"""`doctor --record`, and its replay. Put a file from real hardware into `recordings/` to make it a test."""

import math
from pathlib import Path

import pytest

from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench
from ramanlive.station.doctor import Recording

KEPT = sorted(Path(__file__).with_name("recordings").glob("*.json"))


def load(path):
    return Recording.model_validate_json(path.read_bytes())


@pytest.fixture
def record(cli, tmp_path):
    def run(spectrometer="qepro", laser="cobolt", prepare=lambda wires: None):
        with WireBench(SimulatedBench(time_scale=math.inf), spectrometer=spectrometer, laser=laser) as wires:
            prepare(wires)
            urls = [f"--{role}={getattr(wires, role).url}" for role in ("spectrometer", "laser", "stage")]
            cli("doctor", *urls, "--data-dir", tmp_path, "--record", tmp_path / "bench.json")
        return load(tmp_path / "bench.json")

    return run


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_the_drivers_still_agree_with_each_kept_recording(path):
    recording = load(path)
    assert [each.ok for each in recording.replay()] == [each.ok for each in recording.findings] != []


@pytest.mark.parametrize(("spectrometer", "laser"), [("qepro", "cobolt"), ("scpi", "ips"), ("aq6373", "ips")])
def test_a_recording_replays_with_the_devices_gone(record, spectrometer, laser, monkeypatch):
    monkeypatch.setenv("RAMANLIVE_MAX_POWER_MW", "50")
    monkeypatch.setenv("RAMANLIVE_TOKEN", "secret-token")
    recording = record(spectrometer, laser)
    assert [(each.part, each.ok) for each in recording.findings[:2]] == [
        ("laser", True),
        ("spectrometer", True),
    ]
    assert recording.replay() == recording.findings
    assert not any(secret in recording.model_dump_json() for secret in ("secret-token", "anonymous"))


def test_failures_replay_too(record):
    def spoil(wires):
        wires.laser.faults.inject("corrupt", on="pa?")
        wires.spectrometer.faults.inject("disconnect", on="take")
        wires.stage.close()

    recording = record(prepare=spoil)
    assert [each.ok for each in recording.findings] == [False] * 3
    assert recording.replay() == recording.findings


def test_a_replay_notices_another_command_and_another_reply(record):
    text = record().model_dump_json()
    asked, answered = (
        Recording.model_validate_json(text.replace(old, new)).replay()
        for old, new in (("ilk?", "other?"), (":A 0", ":A 70"))
    )
    assert "where the recording has 'other?" in asked[0].message
    assert "(7, 0)" in answered[2].message
