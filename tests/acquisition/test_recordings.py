"""`doctor --record`, and its replay. Put a file from real hardware into `recordings/` to make it a test."""

import math
from collections import deque
from pathlib import Path

import pytest

from ramanlive.acquisition.recording import intercepting
from ramanlive.errors import DeviceError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench
from ramanlive.station.doctor import Doctor, Recording, finding_of
from ramanlive.station.settings import Settings

KEPT = sorted(Path(__file__).with_name("recordings").glob("*.json"))


class Player:
    """What the device sent between two writes can be read in pieces of any size."""

    def __init__(self, transport, events):
        self.name, self.is_stream = transport.name, transport.is_stream
        self._events = deque(events)
        self._unread = b""

    def open(self):
        self._unread = b""
        self._arrive()

    def write(self, data):
        self._arrive()
        _, expected = self._events.popleft() if self._events else ("write", "")
        if expected not in (None, text := data.decode("latin-1")):
            raise DeviceError(f"{self.name} was sent {text!r}, where the recording has {expected!r}")

    def read(self, count, timeout_s):
        if len(self._unread) < count:
            self._arrive()
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def read_line(self, timeout_s):
        if b"\n" not in self._unread:
            self._arrive()
        return self.read(self._unread.find(b"\n") + 1 or len(self._unread), timeout_s)

    def transfer_s(self, count):
        return 0.0

    def close(self):
        pass

    def _arrive(self):
        if self._events and self._events[0][0] == "error":
            raise DeviceError(self._events.popleft()[1])
        while self._events and self._events[0][0] == "read":
            self._unread += (self._events.popleft()[1] or "").encode("latin-1")


def replay(recording):
    """What today's drivers find, on each recorded device, when given its recorded replies."""
    with intercepting(lambda transport: Player(transport, recording.traffic.get(transport.name, []))):
        checks = Doctor(Settings.model_validate(recording.settings)).device_checks()
    return [finding_of(finding.part, checks[finding.part]) for finding in recording.findings]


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
    assert [each.ok for each in replay(recording)] == [each.ok for each in recording.findings] != []


@pytest.mark.parametrize(("spectrometer", "laser"), [("qepro", "cobolt"), ("scpi", "ips"), ("aq6373", "ips")])
def test_a_recording_replays_with_the_devices_gone(record, spectrometer, laser, monkeypatch):
    monkeypatch.setenv("RAMANLIVE_MAX_POWER_MW", "50")
    monkeypatch.setenv("RAMANLIVE_TOKEN", "secret-token")
    recording = record(spectrometer, laser)
    assert [(each.part, each.ok) for each in recording.findings[:2]] == [
        ("laser", True),
        ("spectrometer", True),
    ]
    assert replay(recording) == recording.findings
    assert not any(secret in recording.model_dump_json() for secret in ("secret-token", "anonymous"))


def test_failures_replay_too(record):
    def spoil(wires):
        wires.laser.faults.inject("corrupt", on="pa?")
        wires.spectrometer.faults.inject("disconnect", on="take")
        wires.stage.close()

    recording = record(prepare=spoil)
    assert [each.ok for each in recording.findings] == [False] * 3
    assert replay(recording) == recording.findings


def test_a_replay_notices_another_command_and_another_reply(record):
    text = record().model_dump_json()
    asked, answered = (
        replay(Recording.model_validate_json(text.replace(old, new)))
        for old, new in (("ilk?", "other?"), (":A 0", ":A 70"))
    )
    assert "where the recording has 'other?" in asked[0].message
    assert "(7, 0)" in answered[2].message
