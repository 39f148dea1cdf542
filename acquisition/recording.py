"""Keep the bytes that drivers exchange with their devices, and play them back in the devices' place."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Literal, TypeVar

from ramanlive.acquisition.transport import Transport
from ramanlive.errors import DeviceError

# Bytes are kept as Latin-1 text, so that commands can be read. A write of None is one that was withheld.
Event = tuple[Literal["write", "read", "error"], str | None]
# By the name of the transport.
Traffic = dict[str, list[Event]]
Value = TypeVar("Value")

_wrap: ContextVar[Callable[[Transport], Transport] | None] = ContextVar("wrap", default=None)
_withholding = ContextVar("withholding", default=False)


def intercepted(transport: Transport) -> Transport:
    """`transport` itself, except inside `recording` or `replaying`."""
    return wrap(transport) if (wrap := _wrap.get()) else transport


def first_message_number() -> int:
    """Random, so that a reply left over from another process matches no request. A replay needs it fixed."""
    return 1 if _wrap.get() else secrets.randbits(31)


def recording(traffic: Traffic) -> AbstractContextManager[None]:
    """Drivers that are built in this block add to `traffic` for as long as they live."""
    return _holding(_wrap, lambda transport: _Recorder(transport, traffic.setdefault(transport.name, [])))


def replaying(traffic: Traffic) -> AbstractContextManager[None]:
    """Drivers that are built in this block touch no device. They must write what was recorded."""
    return _holding(_wrap, lambda transport: _Player(transport, traffic.get(transport.name, [])))


def withheld() -> AbstractContextManager[None]:
    """Keep what is written in this block, such as a password, out of a recording."""
    return _holding(_withholding, True)


@contextmanager
def _holding(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class _Recorder:
    def __init__(self, transport: Transport, events: list[Event]) -> None:
        self.name, self.is_stream = transport.name, transport.is_stream
        self._transport = transport
        self._events = events

    def open(self) -> None:
        self._keep(self._transport.open)

    def write(self, data: bytes) -> None:
        self._keep(lambda: self._transport.write(data))
        self._events.append(("write", None if _withholding.get() else data.decode("latin-1")))

    def read(self, count: int, timeout_s: float) -> bytes:
        return self._keep(lambda: self._transport.read(count, timeout_s))

    def read_line(self, timeout_s: float) -> bytes:
        return self._keep(lambda: self._transport.read_line(timeout_s))

    def transfer_s(self, count: int) -> float:
        return self._transport.transfer_s(count)

    def close(self) -> None:
        self._transport.close()

    def _keep(self, call: Callable[[], bytes | None]) -> bytes:
        try:
            data = call() or b""
        except DeviceError as error:
            self._events.append(("error", str(error)))
            raise
        if data:
            self._events.append(("read", data.decode("latin-1")))
        return data


class _Player:
    """What the device sent between two writes can be read in pieces of any size."""

    def __init__(self, transport: Transport, events: list[Event]) -> None:
        self.name, self.is_stream = transport.name, transport.is_stream
        self._events = deque(events)
        self._unread = b""

    def open(self) -> None:
        self._unread = b""
        self._arrive()

    def write(self, data: bytes) -> None:
        self._arrive()
        _, expected = self._events.popleft() if self._events else ("write", "")
        if expected not in (None, text := data.decode("latin-1")):
            raise DeviceError(f"{self.name} was sent {text!r}, where the recording has {expected!r}")

    def read(self, count: int, timeout_s: float) -> bytes:
        if len(self._unread) < count:
            self._arrive()
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def read_line(self, timeout_s: float) -> bytes:
        if b"\n" not in self._unread:
            self._arrive()
        return self.read(self._unread.find(b"\n") + 1 or len(self._unread), timeout_s)

    def transfer_s(self, count: int) -> float:
        return 0.0

    def close(self) -> None:
        pass

    def _arrive(self) -> None:
        if self._events and self._events[0][0] == "error":
            raise DeviceError(self._events.popleft()[1])
        while self._events and self._events[0][0] == "read":
            self._unread += (self._events.popleft()[1] or "").encode("latin-1")
