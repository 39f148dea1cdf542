"""An ASI MS-2000 stage controller."""

from ramanlive.simulators.devices import TRAVEL_UM
from ramanlive.simulators.wire.device import LineDevice

_UNKNOWN_COMMAND, _BAD_AXIS, _MISSING_PARAMETER, _OUT_OF_RANGE, _FAILED = (f":N-{n}" for n in range(1, 6))
_MOVES = ("M", "MOVE", "R", "MOVREL")
_HALTS = ("\\", "HALT")


class Ms2000Device(LineDevice):
    """A target beyond its travel is accepted, and the stage stops at the limit."""

    title, role = "An ASI MS-2000 stage", "stage"
    url_template = "ms2000:socket://127.0.0.1:{port}"

    def can_commit(self, fault: str, request: str) -> bool:
        return fault != "ignore" or request.upper().split()[0] in _MOVES + _HALTS

    def answer(self, request: str, fault: str | None) -> bytes:
        command, *arguments = request.upper().split()
        reply = {"nack": _FAILED, "ignore": ":A "}.get(fault or "") or self._act(command, arguments)
        return f"{reply}\r\n".encode()

    def _act(self, command: str, arguments: list[str]) -> str:
        focus = self.bench.focus
        position_um = dict(zip("XY", focus.position_um(), strict=True))
        if command in _MOVES:
            return self._move(position_um, arguments, relative=command in ("R", "MOVREL"))
        if command in _HALTS:
            was_moving = focus.arrival_s() is not None
            focus.halt()
            return ":N-21" if was_moving else ":A "
        if command in ("W", "WHERE"):
            if not position_um.keys() >= set(arguments):
                return _BAD_AXIS
            return " ".join([":A", *(f"{round(10 * position_um[axis], 1):.8g}" for axis in arguments)])
        if command in ("/", "STATUS"):
            if self.bench.clock.instant:
                self.bench.clock.skip_to(focus.arrival_s() or 0.0)
            return "N" if focus.arrival_s() is None else "B"
        return f":A Version: USB-SIM-M{self.bench.seed}" if command == "V" else _UNKNOWN_COMMAND

    def _move(self, target_um: dict[str, float], arguments: list[str], *, relative: bool) -> str:
        for argument in arguments:
            axis, _, tenths = argument.partition("=")
            if axis not in target_um:
                return _BAD_AXIS
            try:
                wanted_um = float(tenths) / 10 + relative * target_um[axis]
            except ValueError:
                return _MISSING_PARAMETER
            if not abs(wanted_um) < 1e6:
                return _OUT_OF_RANGE
            target_um[axis] = min(max(wanted_um, -TRAVEL_UM), TRAVEL_UM)
        if not arguments:
            return _MISSING_PARAMETER
        self.bench.focus.start_move((target_um["X"], target_um["Y"]))
        return ":A "
