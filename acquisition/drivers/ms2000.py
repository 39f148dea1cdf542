"""`ms2000:PORT`: the ASI MS-2000 stage controller, which counts in tenths of a micrometre."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import DeviceInfo
from ramanlive.acquisition.protocols.line import LineLink, number
from ramanlive.acquisition.serial_transport import SERIAL_OPTIONS, SerialTransport
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError, RamanliveError

_POLL_S = 0.005
_HALT = "\\"
# What a halt answers when it stops a move.
_HALTED = ":N-21"
_ERRORS = {
    ":N-1": "unknown command",
    ":N-2": "it has no such axis",
    ":N-3": "missing parameter",
    ":N-4": "the target is outside its travel",
    ":N-5": "the operation failed",
}


@dataclass(eq=False)
class Ms2000:
    _transport: Transport
    timeout_s: float = 0.5
    move_timeout_s: float = 60.0
    tolerance_um: float = 1.0

    def __post_init__(self) -> None:
        self._link = LineLink(
            self._transport,
            ending="\r",
            probe="V",
            timeout_s=self.timeout_s,
            acknowledgements={":A", _HALTED},
            refusal=_refusal,
        )

    def connect(self) -> DeviceInfo:
        """No known command gives a serial number, so the firmware version stands in for one."""
        self._transport.open()
        self.halt()
        version = self._link.identify().removeprefix(":A").strip()
        self.position_um()
        return DeviceInfo(model="ASI MS-2000", serial=version, simulated=checks.SIMULATED_MARK in version)

    def move_to(self, x_um: float, y_um: float, cancel: threading.Event) -> None:
        link, halts = self._link, self._link.interruptions
        if not (math.isfinite(x_um) and math.isfinite(y_um)):
            raise DeviceError(f"{link.name} cannot move to ({x_um}, {y_um}) µm: give two numbers")
        checks.pause(link.name, 0, cancel)
        try:
            link.command(f"M X={10 * x_um:.1f} Y={10 * y_um:.1f}", unless_interrupted_since=halts)
            deadline = time.monotonic() + self.move_timeout_s
            while link.query("/", _is_busy):
                if time.monotonic() > deadline:
                    raise DeviceError(
                        f"{link.name} is still moving after {self.move_timeout_s:g} s: look for an obstacle"
                    )
                checks.pause(link.name, _POLL_S, cancel)
        except RamanliveError:
            with suppress(DeviceError):
                self.halt()
            raise
        checks.pause(link.name, 0, cancel)
        reached = self.position_um()
        if math.dist(reached, (x_um, y_um)) > self.tolerance_um:
            raise DeviceError(
                f"{link.name} stopped at ({reached[0]:g}, {reached[1]:g}) µm, short of ({x_um:g}, {y_um:g}): "
                "check its limit switches, and that nobody halted it or touched the joystick"
            )

    def position_um(self) -> tuple[float, float]:
        return self._link.query("W X Y", _position_um)

    def halt(self) -> None:
        self._link.interrupt(_HALT)

    def close(self) -> None:
        self._transport.close()


def _refusal(reply: str) -> str | None:
    return _ERRORS.get(reply, f"error {reply}") if reply.startswith(":N") and reply != _HALTED else None


def _is_busy(reply: str) -> bool:
    return bool(("N", "B").index(reply))


def _position_um(reply: str) -> tuple[float, float]:
    mark, x_tenths, y_tenths = reply.split()
    if mark != ":A":
        raise ValueError(reply)
    return number(x_tenths) / 10, number(y_tenths) / 10


def from_url(url: DeviceUrl) -> Ms2000:
    url.expect("COM5", *SERIAL_OPTIONS, "move_timeout_s", "tolerance_um")
    return Ms2000(
        SerialTransport.from_url(url, default_baud=9600),
        timeout_s=url.timeout_s(0.5),
        move_timeout_s=url.number("move_timeout_s", 0.01, 3600) or 60.0,
        tolerance_um=url.number("tolerance_um", 0.01, 1000) or 1.0,
    )
