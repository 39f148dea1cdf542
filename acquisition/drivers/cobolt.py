"""`cobolt:PORT`: Cobolt lasers of the 08 series and their relatives."""

import re
from contextlib import suppress

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import LaserInfo, LaserStatus
from ramanlive.acquisition.protocols.line import LineLink, Refused, number, switch
from ramanlive.acquisition.serial_transport import SERIAL_OPTIONS, SerialTransport
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError

_OFF_TRIES = 3
_FAULTS = {1: "it has a temperature fault", 3: "the interlock was opened", 4: "it cannot hold its power"}


class Cobolt:
    def __init__(self, transport: Transport, *, timeout_s: float = 0.5) -> None:
        self._transport = transport
        self._link = LineLink(
            transport,
            ending="\r",
            probe="gsn?",
            timeout_s=timeout_s,
            acknowledgements={"OK"},
            refusal=lambda reply: reply if "error" in reply.lower() else None,
        )
        self._max_power_mw: float | None = None
        self._autostart = False
        self._wanted_mw: float | None = None

    def connect(self) -> LaserInfo:
        self._transport.open()
        self.cut()
        serial = self._link.identify()
        self.turn_off()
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

    def turn_on(self, power_mw: float) -> None:
        link, cuts = self._link, self._link.interruptions
        checks.check_power(link.name, power_mw, self._max_power_mw)
        if fault := self._fault():
            raise DeviceError(f"{link.name} cannot start: {fault}")
        link.command(f"p {power_mw / 1000:.4f}")
        link.command("cp")
        if abs((actual_mw := 1000 * link.query("p?", number)) - power_mw) > 0.1:
            raise DeviceError(
                f"{link.name} reads back {actual_mw:g} mW after being set to {power_mw:g} mW: "
                "choose a power within its range"
            )
        self._wanted_mw = power_mw
        link.command("@cob1" if self._autostart else "l1", unless_interrupted_since=cuts)

    def turn_off(self) -> None:
        self._wanted_mw = None
        if not self._link.in_step:
            self.cut()
        for _ in range(_OFF_TRIES):
            self._link.command("l0")
            if not self._link.query("l?", switch):
                return
        raise DeviceError(f"{self._link.name} stays on although told to stop: turn its key off")

    def cut(self) -> None:
        self._link.interrupt("l0")
        self._wanted_mw = None

    def clear_fault(self) -> None:
        self._link.command("cf")
        # No source says that a laser with autostart stays dark once its fault is gone.
        self.turn_off()

    def status(self) -> LaserStatus:
        enabled = self._link.query("l?", switch)
        power_mw = 1000 * self._link.query("pa?", number)
        return checks.judge_laser(enabled, power_mw, self._wanted_mw, self._fault())

    def close(self) -> None:
        with suppress(DeviceError):
            self.cut()
        self._transport.close()

    def _fault(self) -> str | None:
        if self._link.query("ilk?", switch):
            return "the interlock is open"
        if code := self._link.query("f?", int):
            return _FAULTS.get(code, f"it reports fault {code}")
        if self._autostart and not self._link.query("@cobasks?", switch):
            return "its key is off"
        return None


def from_url(url: DeviceUrl) -> Cobolt:
    url.expect("COM4", *SERIAL_OPTIONS)
    return Cobolt(SerialTransport.from_url(url, default_baud=115_200), timeout_s=url.timeout_s(0.5))
