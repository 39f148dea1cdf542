"""`ips:RESOURCE`: Innovative Photonic Solutions' digital U-type lasers, over VISA."""

import re
from contextlib import suppress

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import LaserInfo, LaserStatus
from ramanlive.acquisition.protocols.line import LineLink, Refused, number, switch
from ramanlive.acquisition.protocols.scpi import error_entry, queued_errors
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.acquisition.visa_transport import VisaTransport
from ramanlive.errors import DeviceError, InputError

_OFF = "LASER:EN 0"
_OFF_TRIES = 3
# Either can persist in flash, and then an outside signal or a duty cycle changes the power.
_MODES = {"LASER:MODE:ANALOG": "analog", "LASER:MODE:DIGITAL": "PWM"}
# By board state. 1 is "passed its self-test", and 3 is "normal".
_FAULTS = {1: None, 2: "it failed its self-test", 3: None, 4: "it reports a hardware fault"}


class Ips:
    """The laser takes a current, not a power, so the user gives its threshold and slope."""

    def __init__(
        self, transport: Transport, *, threshold_ma: float, mw_per_ma: float, timeout_s: float = 0.5
    ) -> None:
        self._transport = transport
        self._threshold_ma = threshold_ma
        self._mw_per_ma = mw_per_ma
        self._link = LineLink(transport, ending="\n", probe="*IDN?", timeout_s=timeout_s)
        self._wanted_mw: float | None = None

    def connect(self) -> LaserInfo:
        self._transport.open()
        self.cut()
        identity = self._link.identify()
        self.turn_off()
        try:
            maker, kind, serial, wavelength, _ = (field.strip() for field in identity.split(","))
            wavelength_nm = _quantity(wavelength)
        except ValueError:
            raise self._link.garbled("*IDN?", identity) from None
        for mode, name in _MODES.items():
            if self._link.query(f"{mode}?", switch):
                self._link.send(f"{mode} 0")
                if self._link.query(f"{mode}?", switch):
                    raise DeviceError(
                        f"{self._link.name} stays in its {name} mode, which changes the power: "
                        "switch that off with the maker's software"
                    )
        return LaserInfo(
            model=f"{maker} {kind}",
            serial=serial,
            simulated=serial.startswith(checks.SIMULATED_MARK),
            wavelength_nm=wavelength_nm,
            max_power_mw=None,
        )

    def turn_on(self, power_mw: float) -> None:
        link, cuts = self._link, self._link.interruptions
        checks.check_power(link.name, power_mw, None)
        if fault := self._fault():
            raise DeviceError(f"{link.name} cannot start: {fault}")
        current_ma = round(self._threshold_ma + power_mw / self._mw_per_ma)
        self._errors()
        self._set(f"LASER:CUR {current_ma}")
        if abs((actual_ma := link.query("LASER:SET?", _quantity)) - current_ma) >= 1:
            raise DeviceError(
                f"{link.name} reads back {actual_ma:g} mA after being set to {current_ma} mA: "
                "choose a lower power"
            )
        self._wanted_mw = power_mw
        self._set("LASER:EN 1", unless_interrupted_since=cuts)

    def turn_off(self) -> None:
        self._wanted_mw = None
        for _ in range(_OFF_TRIES):
            self._link.send(_OFF)
            if not self._link.query("LASER:EN?", switch):
                return
        raise DeviceError(f"{self._link.name} stays on although told to stop: switch its power off")

    def cut(self) -> None:
        self._link.interrupt(_OFF)
        self._wanted_mw = None

    def clear_fault(self) -> None:
        """It has no command for this; reading its hardware errors removes them."""
        queued_errors(lambda: self._link.query("ERR?", error_entry))

    def status(self) -> LaserStatus:
        enabled = self._link.query("LASER:EN?", switch)
        power_mw = self._link.query("LASER:POW?", _quantity)
        return checks.judge_laser(enabled, power_mw, self._wanted_mw, self._fault())

    def close(self) -> None:
        with suppress(DeviceError):
            self.cut()
        self._transport.close()

    def _set(self, command: str, unless_interrupted_since: int | None = None) -> None:
        self._link.send(command, unless_interrupted_since=unless_interrupted_since)
        if errors := self._errors():
            raise Refused(
                f"{self._link.name} refused {command!r} ({errors[0]}): choose a power within its range"
            )

    def _errors(self) -> list[str]:
        return queued_errors(lambda: self._link.query("SYST:ERR?", error_entry))

    def _fault(self) -> str | None:
        state = self._link.query("STAT?", lambda reply: int(reply.partition(",")[0]))
        return _FAULTS.get(state, f"its board is not ready (state {state})")


def _quantity(reply: str) -> float:
    """Numbers may carry their unit, as in `785nm` and `0.0 mW`."""
    return number(re.sub(r"(nm|mW|mA)$", "", reply, flags=re.IGNORECASE))


def from_url(url: DeviceUrl) -> Ips:
    url.expect("ASRL4::INSTR", "threshold_ma", "mw_per_ma", "baud", "timeout_s")
    threshold_ma, mw_per_ma = url.number("threshold_ma", 0, 5000), url.number("mw_per_ma", 0.01, 2)
    if threshold_ma is None or mw_per_ma is None:
        raise InputError(
            f"{url} is set by current, not by power: add ?threshold_ma=...&mw_per_ma=... "
            "from a plot of its power against current"
        )
    transport = VisaTransport.from_url(url, default_baud=115_200)
    return Ips(transport, threshold_ma=threshold_ma, mw_per_ma=mw_per_ma, timeout_s=url.timeout_s(0.5))
