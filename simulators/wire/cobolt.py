"""A Cobolt laser."""

from contextlib import suppress

from ramanlive.errors import DeviceError
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.devices import MAX_POWER_MW
from ramanlive.simulators.wire.device import LineDevice

_SYNTAX_ERROR = "Syntax error: illegal command"


class CoboltDevice(LineDevice):
    """It starts set to full power, as a laser that other software used may be."""

    url_template = "cobolt:socket://127.0.0.1:{port}"
    own_faults = ("interlock",)

    def __init__(self, bench: SimulatedBench) -> None:
        super().__init__(bench)
        self.serial = f"SIM-C{bench.seed}"
        self.autostart = True
        self.key_on = True
        self._setpoint_mw = MAX_POWER_MW

    def can_commit(self, fault: str, request: str) -> bool:
        return fault != "ignore" or not request.endswith("?")

    def answer(self, request: str, fault: str | None) -> bytes:
        if fault == "nack":
            reply = _SYNTAX_ERROR
        elif request.endswith("?"):
            reply = self._look_up(request)
        else:
            reply = "OK" if fault == "ignore" or self._act(request) else _SYNTAX_ERROR
        return f"{reply}\r\n".encode()

    def _look_up(self, query: str) -> str:
        laser, power_mw = self.bench.laser, self.bench.focus.power_mw
        return {
            "?": "OK",
            "gsn?": self.serial,
            "sn?": self.serial,
            "glm?": "0785-08-11-0200-200",
            "gfv?": "1.0",
            "gmlp?": f"{MAX_POWER_MW:.1f}",
            "@cobas?": f"{self.autostart:d}",
            "@cobasks?": f"{self.key_on:d}",
            "l?": f"{power_mw > 0:d}",
            "p?": f"{self._setpoint_mw / 1000:.4f}",
            "pa?": f"{power_mw / 1000:.4f}",
            "ilk?": f"{laser.interlock_open:d}",
            "f?": "3" if laser.tripped else "0",
        }.get(query, _SYNTAX_ERROR)

    def _act(self, command: str) -> bool:
        match command.split():
            case ["l0"]:
                self.bench.laser.turn_off()
            case ["l1"] if not self.autostart:
                self._emit()
            case ["@cob1"]:
                self._emit()
            case ["cf"]:
                self.bench.laser.clear_fault()
            case ["p", watts]:
                return self._set_power(watts)
            case _:
                return command == "cp"
        return True

    def _set_power(self, watts: str) -> bool:
        with suppress(ValueError):
            if 0 <= (power_mw := 1000 * float(watts)) <= MAX_POWER_MW:
                self._setpoint_mw = power_mw
                if self.bench.focus.power_mw:
                    self._emit()
                return True
        return False

    def _emit(self) -> None:
        """The reply is OK even if no light comes."""
        self.bench.laser.turn_off()
        if self.key_on:
            with suppress(DeviceError):
                self.bench.laser.turn_on(self._setpoint_mw)
