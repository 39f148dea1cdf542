"""Keep the bytes that drivers exchange with their devices, so that a test can play them back."""

import secrets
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
    """`transport` itself, except inside `intercepting`."""
    return wrap(transport) if (wrap := _wrap.get()) else transport


def first_message_number() -> int:
    """Random, so that a reply left over from another process matches no request. A replay needs it fixed."""
    return 1 if _wrap.get() else secrets.randbits(31)


def intercepting(wrap: Callable[[Transport], Transport]) -> AbstractContextManager[None]:
    """Drivers that are built in this block use what `wrap` makes of their transport."""
    return _holding(_wrap, wrap)


def recording(traffic: Traffic) -> AbstractContextManager[None]:
    """Drivers that are built in this block add to `traffic` for as long as they live."""
    return intercepting(lambda transport: _Recorder(transport, traffic.setdefault(transport.name, [])))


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
        self.transfer_s, self.close = transport.transfer_s, transport.close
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

    def _keep(self, call: Callable[[], bytes | None]) -> bytes:
        try:
            data = call() or b""
        except DeviceError as error:
            self._events.append(("error", str(error)))
            raise
        if data:
            self._events.append(("read", data.decode("latin-1")))
        return data
