"""What SCPI devices share: short and long headers, compound lines, status register and error queue."""

import re
from collections import deque
from collections.abc import Callable

from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.device import LineDevice

# Takes the text after the header. A query returns its reply.
Handler = Callable[[str], str | bytes | None]

_COMMAND_ERROR_BIT, _EXECUTION_ERROR_BIT = 32, 16


class ScpiError(Exception):
    def __init__(self, code: int, text: str) -> None:
        self.code = code
        self.text = text


def parameter(text: str, low: float, high: float) -> float:
    try:
        value = float(text)
    except ValueError:
        raise (ScpiError(-102, "Syntax error") if text else ScpiError(-109, "Missing parameter")) from None
    if not low <= value <= high:
        raise ScpiError(-222, "Data out of range")
    return value


class ScpiDevice(LineDevice):
    """In a header such as `SYSTem:ERRor?`, the lower-case part of each word may be left out."""

    line_ending = b"\n"
    error_format = '{code},"{text}"'

    def __init__(self, bench: SimulatedBench, handlers: dict[str, Handler]) -> None:
        super().__init__(bench)
        self.committing: str | None = None
        self._errors: deque[ScpiError] = deque(maxlen=20)
        self._status = 0
        common: dict[str, Handler] = {
            "*CLS": self._clear_status,
            "*ESR?": self._read_status,
            "*OPC?": lambda _: "1",
            "SYSTem:ERRor?": self._next_error,
            "SYSTem:ERRor:NEXT?": self._next_error,
        }
        self._handlers = [
            (re.compile(":?" + re.sub("[a-z]+", r"(\g<0>)?", re.escape(header)), re.IGNORECASE), handler)
            for header, handler in (common | handlers).items()
        ]

    def can_commit(self, fault: str, request: str) -> bool:
        return fault != "ignore" or "?" not in request.upper().replace("*ESR?", "")

    def answer(self, request: str, fault: str | None) -> bytes:
        self.committing = fault
        replies = []
        for command in request.split(";"):
            header, _, argument = command.strip().partition(" ")
            spoiled = None if header.upper() in ("*CLS", "*ESR?") else fault
            try:
                if spoiled == "nack":
                    raise ScpiError(-200, "Execution error")
                if spoiled != "ignore" and (reply := self._handler(header)(argument.strip())) is not None:
                    replies.append(reply.encode() if isinstance(reply, str) else reply)
            except ScpiError as error:
                self._errors.append(error)
                self._status |= _COMMAND_ERROR_BIT if error.code > -200 else _EXECUTION_ERROR_BIT
        return b";".join(replies) + self.line_ending if replies else b""

    def _handler(self, header: str) -> Handler:
        for pattern, handler in self._handlers:
            if pattern.fullmatch(header):
                return handler
        raise ScpiError(-113, "Undefined header")

    def _clear_status(self, _: str) -> None:
        self._errors.clear()
        self._status = 0

    def _read_status(self, _: str) -> str:
        status, self._status = self._status, 0
        return str(status)

    def _next_error(self, _: str) -> str:
        error = self._errors.popleft() if self._errors else ScpiError(0, "No error")
        return self.error_format.format(code=error.code, text=error.text)
