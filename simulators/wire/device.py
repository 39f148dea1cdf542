"""What wire-level devices share: requests in, replies out, and faults in between."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.faults import LINK_FAULTS, Faults

Request = TypeVar("Request")

_MAX_COMMAND_BYTES = 4096
_INTERLOCK_OPEN_REQUESTS = 5


class WireReply(NamedTuple):
    data: bytes
    delay_s: float = 0.0
    hang_up: bool = False


class WireDevice(ABC, Generic[Request]):
    """Its state outlives connections, as a real device's does."""

    # What `ramanlive simulate --help` calls it, and the setting that takes its URL.
    title: str
    role = "spectrometer"
    url_template: str
    own_faults: tuple[str, ...] = ()
    hangs_up_after_reply = False

    def __init__(self, bench: SimulatedBench) -> None:
        self.bench = bench
        self.faults = Faults(LINK_FAULTS + self.own_faults)
        self.stopping = threading.Event()
        self._busy = threading.Lock()
        self._interlock_closes_in = 0

    @abstractmethod
    def reader(self) -> Callable[[bytes], list[Request]]:
        """A function for one connection, that turns arriving bytes into whole requests."""

    @abstractmethod
    def name_of(self, request: Request) -> str: ...

    @abstractmethod
    def answer(self, request: Request, fault: str | None) -> bytes:
        """Act on a request. The faults "nack", "ignore" and "stale" are the device's to commit."""

    @abstractmethod
    def can_commit(self, fault: str, request: Request) -> bool: ...

    def handle(self, request: Request) -> WireReply:
        with self._busy:
            fault = self.faults.draw(self.name_of(request), lambda name: self.can_commit(name, request))
            self._work_interlock(trip=fault == "interlock")
            if fault == "silence":
                return WireReply(b"")
            data = self.answer(request, fault)
        # Short of the middle, so that a one-character reply and not its line ending is hit.
        middle = max(0, len(data) // 2 - 1)
        if fault == "corrupt" and data:
            data = data[:middle] + bytes([data[middle] ^ 0x80]) + data[middle + 1 :]
        if fault in ("partial", "disconnect"):
            data = data[: middle + 1]
        delay_s = self.faults.late_s if fault == "late" else 0.0
        return WireReply(data, delay_s, hang_up=fault == "disconnect" or self.hangs_up_after_reply)

    def _work_interlock(self, *, trip: bool) -> None:
        if trip:
            self.bench.laser.open_interlock()
            self._interlock_closes_in = _INTERLOCK_OPEN_REQUESTS
        elif self._interlock_closes_in:
            self._interlock_closes_in -= 1
            if not self._interlock_closes_in:
                self.bench.laser.close_interlock()


class LineDevice(WireDevice[str]):
    """Commands are lines of text, ended by CR, LF or both."""

    def reader(self) -> Callable[[bytes], list[str]]:
        unfinished = b""

        def read(data: bytes) -> list[str]:
            nonlocal unfinished
            *lines, rest = (unfinished + data).replace(b"\r", b"\n").split(b"\n")
            unfinished = rest[:_MAX_COMMAND_BYTES]
            return [text for line in lines if (text := line.decode("ascii", "replace").strip())]

        return read

    def name_of(self, request: str) -> str:
        return request
