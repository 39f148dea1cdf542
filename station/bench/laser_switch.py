"""The dead man's switch: a `Laser` whose driver runs in `laser_process`, each watching the other."""

import json
import queue
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from typing import Any

from ramanlive.acquisition import open_laser
from ramanlive.acquisition.interfaces import ColdLaser, Laser, LaserInfo, LaserStatus
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.station.bench import laser_process
from ramanlive.station.bench.laser_process import LAPSED, LEASE_S

BEAT_S = 0.05
# Counted in beats, not seconds, so that a pause of the service is not blamed on the other process.
_MISSED_BEATS_LIT, _MISSED_BEATS_DARK = 8, 600
_ENDED = "the laser's safety process ended, so the laser was turned off"
_END_S = 8.0


def turn_off(laser: Laser) -> None:
    """Connecting sends "off" first."""
    with closing(laser):
        laser.connect()
        laser.turn_off()


class LaserSwitch:
    """`urls` are those of `open_laser`. Light lasts only while `beat(renew=True)` comes every `BEAT_S`."""

    def __init__(self, *urls: Any) -> None:
        # Not connected here, unless the other process is lost.
        self.driver = open_laser(*urls)
        self._urls = urls
        self._child: _Child | None = None
        self._renewed_at = 0.0
        self._lit = self._lapsed = False

    @property
    def interruption(self) -> str | None:
        """Why the light that was asked for may have gone out. Known here before any status tells it."""
        if not self._lit:
            return None
        # A little early, since the other process measures the same gap at the far end of a pipe.
        if time.monotonic() - self._renewed_at > LEASE_S - BEAT_S:
            self._lapsed = True
        return LAPSED if self._lapsed else _ENDED if self._child and self._child.lost else None

    def beat(self, *, renew: bool) -> None:
        now = time.monotonic()
        if renew := renew and self._lit and not self.interruption:
            self._renewed_at = now
        if child := self._child:
            child.beat(renew, _MISSED_BEATS_LIT if self._lit else _MISSED_BEATS_DARK)

    def connect(self) -> LaserInfo:
        if self._child is None or self._child.lost:
            self.end()
            # The new process has lit nothing, and needs time to start.
            self._lit = False
            self._child = _Child(self._urls, self.driver)
        info = LaserInfo(**self._call("connect"))
        self._lit = False
        return info

    def allow_warm_up(self) -> None:
        self._call("allow_warm_up")

    def turn_on(self, power_mw: float) -> None:
        self._renewed_at, self._lapsed, self._lit = time.monotonic(), False, True
        self._call("turn_on", power_mw)

    def turn_off(self) -> None:
        self._call("turn_off")
        self._lit = False

    def cut(self) -> None:
        if child := self._child:
            child.send("cut")

    def clear_fault(self) -> None:
        self._call("clear_fault")

    def status(self) -> LaserStatus:
        return LaserStatus(**self._call("status"))

    def close(self) -> None:
        """The process stays, for the next `connect`."""
        with suppress(DeviceError):
            self._call("close")

    def end(self) -> None:
        if child := self._child:
            child.end()

    def _call(self, name: str, *arguments: object) -> Any:
        if self._child is None or self._child.lost:
            raise DeviceError(_ENDED)
        self._child.send(name, *arguments)
        kind, value = self._child.replies.get()
        if kind != "result":
            raise {"cancelled": Cancelled, "cold": ColdLaser}.get(kind, DeviceError)(value)
        return value


class _Child:
    """One run of the laser's process. If it is lost, `driver` takes over the link to turn the laser off."""

    def __init__(self, urls: tuple[Any, ...], driver: Laser) -> None:
        self.replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self.lost = self._dismissed = False
        self._driver = driver
        self._missed_beats = 0
        self._sending = threading.Lock()
        # Apart from the terminal or console, whose Ctrl-Z, Ctrl-\ or closing would strike both processes.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", laser_process.__name__, json.dumps(urls)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                **apart,
            )
        except OSError as error:
            raise DeviceError(f"the laser's safety process cannot start: {error}") from error
        self._watcher = threading.Thread(target=self._watch, name="laser process", daemon=True)
        self._watcher.start()

    def send(self, *message: object) -> None:
        assert self._process.stdin
        # A pipe that is broken or closed shows as the end of the replies.
        with self._sending, suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def beat(self, renew: bool, patience: int) -> None:
        self._missed_beats += 1
        if self._missed_beats > patience:
            self._process.kill()
        # Few enough never to fill the pipe.
        elif self._missed_beats <= _MISSED_BEATS_LIT:
            self.send("renew" if renew else "ping")

    def end(self) -> None:
        assert self._process.stdin
        self._dismissed = not self.lost
        with self._sending, suppress(OSError):
            self._process.stdin.close()
        self._watcher.join(_END_S)
        self._process.kill()

    def _watch(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines, suppress(OSError, ValueError):
            for kind, value in map(json.loads, lines):
                self._missed_beats = 0
                if kind != "alive":
                    self.replies.put((kind, value))
        self.lost = True
        self.replies.put(("error", _ENDED))
        self._process.kill()
        self._process.wait()
        if not self._dismissed:
            # After a failure, the process that the guard starts next tries again.
            with suppress(DeviceError):
                turn_off(self._driver)
