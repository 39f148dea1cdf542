"""`cobolt:PORT`: Cobolt lasers of the 04, 05, 06 and 08 series.

`l0` is no shutter: after it, a keyed laser needs a turn of its key and minutes of warm-up. So the light is
paused, as the maker's own drivers do it, and `l0` is kept for a laser that a pause does not darken.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import ColdLaser, LaserInfo, LaserStatus
from ramanlive.acquisition.protocols.line import LineLink, Refused, number, switch
from ramanlive.acquisition.serial_transport import SERIAL_OPTIONS, SerialTransport
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError


class _Shutter(NamedTuple):
    pause: tuple[str, ...]
    resume: tuple[str, ...]


# In the order tried. Each resume also selects constant power.
_SHUTTERS = (
    _Shutter(("l0r",), ("cp", "l1r")),
    _Shutter(("las:paus 1",), ("cp", "las:paus 0")),  # The newer 06 series.
    _Shutter(("slc 0", "ecc"), ("cp",)),  # Older firmware: constant current, of zero.
)
_SWITCH_OFF = _Shutter(("l0",), ("cp",))
_GAP_S = 0.1
_OFF_TRIES = 3
# What its photodiode may read with no light.
_DARK_MW = 0.25
_FAULTS = {1: "it has a temperature fault", 3: "the interlock was opened", 4: "it cannot hold its power"}
_NEEDS_KEY = "the laser is starting: if it stays dark, turn its key off and on"
_WARMS_UP = "the laser is warming up at its own power, for up to three minutes: keep the beam blocked"
_WARMS_UP_UNASKED = "it began to warm up at its own power, as after a turn of its key"


class Cobolt:
    def __init__(self, transport: Transport, *, timeout_s: float = 0.5, gap_s: float = _GAP_S) -> None:
        self._transport = transport
        self._link = LineLink(
            transport,
            ending="\r",
            probe="sn?",
            timeout_s=timeout_s,
            gap_s=gap_s,
            acknowledgements={"OK"},
            refusal=lambda reply: reply if re.search("error|illegal|invalid", reply.lower()) else None,
        )
        self._shutter = _SWITCH_OFF
        self._max_power_mw: float | None = None
        self._autostart = False
        # In its start-up sequence, during which no source promises that a pause holds.
        self._starting = False
        self._may_warm_up = False
        self._wanted_mw: float | None = None

    def connect(self) -> LaserInfo:
        self._transport.open()
        self._link.discard_input()
        if self._shutter is _SWITCH_OFF:
            self._shutter = next(filter(self._pauses, _SHUTTERS), _SWITCH_OFF)
        self.turn_off()
        serial = self._link.identify()
        self._autostart = self._link.query("@cobas?", switch)
        model = ""
        # Older firmware knows neither query.
        with suppress(Refused):
            model = self._link.query("glm?", str)
        with suppress(Refused):
            self._max_power_mw = self._link.query("gmlp?", number)
        wavelength = re.match(r"\d{3,4}\b", model)
        return LaserInfo(
            model=f"Cobolt {model}".strip(),
            serial=serial,
            simulated=serial.startswith(checks.SIMULATED_MARK),
            wavelength_nm=float(wavelength[0]) if wavelength else None,
            max_power_mw=self._max_power_mw,
        )

    def allow_warm_up(self) -> None:
        self._may_warm_up = True

    def turn_on(self, power_mw: float) -> None:
        link, cuts = self._link, self._link.interruptions
        checks.check_power(link.name, power_mw, self._max_power_mw)
        self._set_power(power_mw)
        self._wanted_mw = power_mw
        for command in self._shutter.resume:
            link.command(command, unless_interrupted_since=cuts)
        if link.query("l?", switch):
            return
        if fault := self._fault():
            self.turn_off()
            raise DeviceError(f"{link.name} cannot start: {fault}")
        if self._autostart and not self._may_warm_up:
            self.turn_off()
            raise ColdLaser(f"{link.name} is cold, and would warm up at its own power: block the beam first")
        self._starting = self._autostart
        link.command("@cob1" if self._autostart else "l1", unless_interrupted_since=cuts)

    def turn_off(self) -> None:
        self._wanted_mw, self._may_warm_up = None, False
        if not self._link.in_step:
            self.cut()
        for attempt in range(_OFF_TRIES):
            shutter = _SWITCH_OFF if self._starting or attempt == _OFF_TRIES - 1 else self._shutter
            if self._pauses(shutter) and self._is_dark(self._power_mw()):
                self._starting = False
                return
        raise DeviceError(f"{self._link.name} stays on although told to stop: turn its key off")

    def cut(self) -> None:
        self._wanted_mw, self._may_warm_up = None, False
        self._link.interrupt(*(_SWITCH_OFF if self._starting else self._shutter).pause)

    def clear_fault(self) -> None:
        self._link.command("cf")
        # No source says that a laser with autostart stays dark once its fault is gone.
        self.turn_off()

    def status(self) -> LaserStatus:
        power_mw, wanted_mw = self._power_mw(), self._wanted_mw
        if wanted_mw is None:
            is_lit = not self._is_dark(power_mw)
            # Its key has started it, so the next cut must switch it off.
            self._starting |= is_lit and self._is_warming()
            return LaserStatus(emitting=is_lit, power_mw=power_mw, fault=self._fault())
        status = checks.judge_laser(True, power_mw, wanted_mw, None)
        at_power = status.emitting and not status.fault
        if self._starting or status.fault:
            is_warming = power_mw > _DARK_MW and self._is_warming()
            self._starting = is_warming or (self._starting and not at_power)
        if self._starting:
            waiting_for = _WARMS_UP if power_mw > _DARK_MW else _NEEDS_KEY
            # Without a wanted power, a cut has come since this call began.
            fault = self._fault() if self._may_warm_up or self._wanted_mw is None else _WARMS_UP_UNASKED
            return LaserStatus(emitting=False, power_mw=power_mw, fault=fault, waiting_for=waiting_for)
        if at_power:
            self._may_warm_up = False
            return status
        return checks.judge_laser(True, power_mw, wanted_mw, self._fault())

    def close(self) -> None:
        with suppress(DeviceError):
            self.cut()
        self._transport.close()

    def _pauses(self, shutter: _Shutter) -> bool:
        """False if the laser refuses these commands."""
        with suppress(Refused):
            for command in shutter.pause:
                self._link.command(command)
            return True
        return False

    def _set_power(self, power_mw: float) -> None:
        link = self._link
        if abs(1000 * link.query("p?", number) - power_mw) > 0.05:
            link.command(f"p {power_mw / 1000:.4f}")
            if abs((actual_mw := 1000 * link.query("p?", number)) - power_mw) > 0.1:
                raise DeviceError(
                    f"{link.name} reads back {actual_mw:g} mW after being set to {power_mw:g} mW: "
                    "choose a power within its range"
                )

    def _power_mw(self) -> float:
        return 1000 * self._link.query("pa?", number)

    def _is_dark(self, power_mw: float) -> bool:
        return power_mw <= _DARK_MW or not self._link.query("l?", switch)

    def _is_warming(self) -> bool:
        """The series number their states differently, but with light in constant power, 3 is the warm-up."""
        with suppress(Refused):
            state = self._link.query("gom?", str)
            return state == "3" or "warm" in state.lower()
        return False

    def _fault(self) -> str | None:
        if self._link.query("ilk?", switch):
            return "the interlock is open"
        if code := self._link.query("f?", int):
            return _FAULTS.get(code, f"it reports fault {code}")
        # A laser that is starting may be waiting for just that: its key turned off, and on again.
        if self._autostart and not self._starting and not self._link.query("@cobasks?", switch):
            return "its key is off"
        return None


def from_url(url: DeviceUrl) -> Cobolt:
    url.expect("COM4", *SERIAL_OPTIONS, "gap_s")
    gap_s = url.number("gap_s", 0, _GAP_S)
    return Cobolt(
        SerialTransport.from_url(url, default_baud=115_200),
        timeout_s=url.timeout_s(0.5),
        gap_s=_GAP_S if gap_s is None else gap_s,
    )
