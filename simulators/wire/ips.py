"""An IPS digital U-type laser. Its interlock is an enable input: closing it brings the light back unasked."""

from contextlib import suppress

from ramanlive.errors import DeviceError
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.devices import MAX_POWER_MW
from ramanlive.simulators.spectrograph import LASER_NM
from ramanlive.simulators.wire.scpi import ScpiDevice, parameter

_THRESHOLD_MA = 150.0
_MW_PER_MA = 0.5
_MAX_MA = _THRESHOLD_MA + MAX_POWER_MW / _MW_PER_MA


class IpsDevice(ScpiDevice):
    title, role = "An IPS laser", "laser"
    url_template = (
        f"ips:TCPIP::127.0.0.1::{{port}}::SOCKET?threshold_ma={_THRESHOLD_MA:g}&mw_per_ma={_MW_PER_MA:g}"
    )
    own_faults = ("interlock",)
    line_ending = b"\r\n"
    error_format = "{code}, {text}"

    def __init__(self, bench: SimulatedBench) -> None:
        self.serial = f"SIM-I{bench.seed}"
        self.state = 3
        # Either can persist in flash. An open analog input, or PWM at half duty, changes the output.
        self.modes = {"analog": False, "digital": False}
        self._enabled = False
        self._current_ma = _MAX_MA
        super().__init__(
            bench,
            {
                "*IDN?": lambda _: f"IPS, HPU, {self.serial}, {LASER_NM:g}nm, 0x8100",
                "LASER:ENable": self._enable,
                "LASER:ENable?": lambda _: f"{self._enabled or bench.focus.power_mw > 0:d}",
                "LASER:CURrent": self._set_current,
                "LASER:CURrent?": lambda _: f"{self._current_ma * (bench.focus.power_mw > 0):.1f} mA",
                "LASER:SETpoint?": lambda _: f"{self._current_ma:.1f} mA",
                "LASER:POWer?": lambda _: f"{bench.focus.power_mw:.1f} mW",
                "LASER:MODE:ANALOG": lambda text: self.modes.update(analog=bool(parameter(text, 0, 1))),
                "LASER:MODE:ANALOG?": lambda _: f"{self.modes['analog']:d}",
                "LASER:MODE:DIGITAL": lambda text: self.modes.update(digital=bool(parameter(text, 0, 1))),
                "LASER:MODE:DIGITAL?": lambda _: f"{self.modes['digital']:d}",
                "STATus?": lambda _: f"{self.state},0",
                "ERRor?": lambda _: "0, 0, No error",
            },
        )

    def answer(self, request: str, fault: str | None) -> bytes:
        reply = super().answer(request, fault)
        power_mw = (self._current_ma - _THRESHOLD_MA) * _MW_PER_MA / 2 ** sum(self.modes.values())
        if self._enabled and power_mw != self.bench.focus.power_mw:
            self.bench.laser.clear_fault()
            self.bench.laser.turn_off()
            with suppress(DeviceError):
                self.bench.laser.turn_on(power_mw)
        return reply

    def _enable(self, text: str) -> None:
        self._enabled = bool(parameter(text, 0, 1))
        if not self._enabled:
            self.bench.laser.turn_off()

    def _set_current(self, text: str) -> None:
        self._current_ma = parameter(text, 0, _MAX_MA)
