"""A Cobolt laser with a key: once switched off, it starts again only through the key and a warm-up."""

from contextlib import suppress
from enum import IntEnum

from ramanlive.errors import DeviceError
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.devices import MAX_POWER_MW
from ramanlive.simulators.wire.device import LineDevice

WARM_UP_S = 180.0

_SYNTAX_ERROR = "Syntax error: illegal command"
# By series, what pauses and resumes it. The oldest can only have its current set to zero.
_PAUSES = {"08": {"l0r": True, "l1r": False}, "06": {"las:paus 1": True, "las:paus 0": False}, "04": {}}


class State(IntEnum):
    """As `gom?` numbers them on the 05 series."""

    OFF = 0
    WAITING_FOR_KEY = 2
    WARMING_UP = 3
    RUNNING = 4
    FAULT = 5


class CoboltDevice(LineDevice):
    """It starts warm and dark, and set to full power, as a laser that other software used may be.

    While `attended`, a person turns the key whenever the laser waits for that. `key_turns` counts the turns.
    """

    title, role = "A Cobolt laser", "laser"
    own_faults = ("interlock",)

    def __init__(self, bench: SimulatedBench, series: str = "08") -> None:
        super().__init__(bench)
        self.url_template = "cobolt:socket://127.0.0.1:{port}" + "?gap_s=0" * bench.clock.instant
        self.serial = f"SIM-C{bench.seed}"
        self.autostart = self.key_on = self.attended = True
        self.key_turns = 0
        self.state = State.RUNNING
        self._series = series
        self._paused = bool(_PAUSES[series])
        self._constant_power = self._paused
        self._current_share = float(self._paused)
        self._setpoint_mw = MAX_POWER_MW
        self._warm_at_s = 0.0

    def turn_key(self) -> None:
        """Off, and on again."""
        self.key_turns += 1
        self.key_on = True
        if self.state == State.WAITING_FOR_KEY:
            self.state, self._warm_at_s = State.WARMING_UP, self.bench.clock.now_s() + WARM_UP_S
            self._shine()

    def can_commit(self, fault: str, request: str) -> bool:
        return fault != "ignore" or not request.endswith("?")

    def answer(self, request: str, fault: str | None) -> bytes:
        self._catch_up()
        if fault == "nack":
            reply = _SYNTAX_ERROR
        elif request.endswith("?"):
            reply = self._look_up(request)
        elif fault == "ignore":
            reply = "OK"
        elif self._act(request):
            reply = "OK"
            self._shine()
        else:
            reply = _SYNTAX_ERROR
        return f"{reply}\r\n".encode()

    def _catch_up(self) -> None:
        clock = self.bench.clock
        if self.bench.laser.tripped:
            self.state = State.FAULT
        if self.state == State.WARMING_UP and (clock.instant or clock.now_s() >= self._warm_at_s):
            self.state = State.RUNNING
            self._shine()

    def _look_up(self, query: str) -> str:
        laser, power_mw = self.bench.laser, self.bench.focus.power_mw
        # No source says what `l?` answers during a pause, so the series differ here.
        is_on = power_mw > 0 or (self.state == State.RUNNING and self._series != "08")
        replies = {
            "?": "OK",
            "sn?": self.serial,
            "glm?": f"0785-{self._series}-11-0200-200",
            "gfv?": "1.0",
            "gom?": f"{self.state:d}",
            "gmlp?": f"{MAX_POWER_MW:.1f}",
            "@cobas?": f"{self.autostart:d}",
            "@cobasks?": f"{self.key_on:d}",
            "l?": f"{is_on:d}",
            "p?": f"{self._setpoint_mw / 1000:.4f}",
            "pa?": f"{power_mw / 1000:.4f}",
            "ilk?": f"{laser.interlock_open:d}",
            "f?": "3" if laser.tripped else "0",
        }
        return self.serial if query == "gsn?" and self._series != "04" else replies.get(query, _SYNTAX_ERROR)

    def _act(self, command: str) -> bool:
        """The reply is OK even if no light comes."""
        if command in _PAUSES[self._series]:
            self._paused = _PAUSES[self._series][command]
            return True
        match command.split():
            case ["l0"]:
                self.state = State.OFF
            case ["l1"] if not self.autostart:
                self.state = State.RUNNING
            case ["@cob1"]:
                self.state = State.WAITING_FOR_KEY
                if self.attended and self.key_on:
                    self.turn_key()
            case ["cf"]:
                self.bench.laser.clear_fault()
                self.state = State.OFF if self.state == State.FAULT else self.state
            case ["cp" | "ecp" | "ci" | "ecc" as mode]:
                self._constant_power = mode.endswith("cp")
            case ["slc", current]:
                self._current_share = float(current.strip("0.") != "")
            case ["p", watts]:
                return self._set_power(watts)
            case _:
                return False
        return True

    def _set_power(self, watts: str) -> bool:
        with suppress(ValueError):
            if 0 <= (power_mw := 1000 * float(watts)) <= MAX_POWER_MW:
                self._setpoint_mw = power_mw
                return True
        return False

    def _shine(self) -> None:
        """The warm-up runs at constant current. It ignores the setpoint and, to be safe, a pause as well."""
        power_mw = MAX_POWER_MW if self.state == State.WARMING_UP else 0.0
        if self.state == State.RUNNING and not self._paused:
            power_mw = self._setpoint_mw if self._constant_power else self._current_share * MAX_POWER_MW
        if power_mw and self.key_on:
            with suppress(DeviceError):
                self.bench.laser.turn_on(power_mw)
        else:
            self.bench.laser.turn_off()
