"""SCPI requests, each checked for errors, with replies as text or as binary blocks."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np

from ramanlive.acquisition import recording
from ramanlive.acquisition.protocols.line import LineLink, Refused
from ramanlive.acquisition.protocols.scpi_profile import Profile, Values
from ramanlive.acquisition.transport import MAX_LINE_BYTES, Transport
from ramanlive.arrays import Floats
from ramanlive.errors import DeviceError

Value = TypeVar("Value")

_MAX_QUEUED_ERRORS = 32
# Query, device, execution and command error, in the event status register.
_ERROR_BITS = 0b111100
_TEXT_BYTES_PER_VALUE = 17
_NEVER = threading.Event()


def queued_errors(ask: Callable[[], str]) -> list[str]:
    """Empty the error queue. Its entries are `code,text`, and code 0 ends them."""
    errors: list[str] = []
    while len(errors) < _MAX_QUEUED_ERRORS and (entry := ask()):
        errors.append(entry)
    return errors


def error_entry(reply: str) -> str:
    """Empty for "no error"."""
    return reply if int(reply.partition(",")[0]) else ""


class ScpiLink:
    def __init__(self, transport: Transport, profile: Profile, timeout_s: float) -> None:
        self.name = transport.name
        self.timeout_s = timeout_s
        self._transport = transport
        self._profile = profile
        self._lines = LineLink(transport, ending=profile.line_ending, probe="*IDN?", timeout_s=timeout_s)
        self._used_at = 0.0

    def open(self) -> str:
        """Returns the device's identity."""
        if self._profile.reconnect_after_s is None:
            self._dial()
            self._lines.identify()
            self._errors()
        return self.query("*IDN?", str)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def until(self, cancel: threading.Event) -> Iterator[None]:
        """In this block, every wait for a reply ends with `cancel`."""
        self._lines.cancel = cancel
        try:
            yield
        finally:
            self._lines.cancel = None

    def command(self, command: str) -> None:
        self._request(command, has_reply=False)

    def interrupt(self, command: str) -> None:
        """Wait for no reply, since the device may be busy. The next request gets back in step."""
        self._redial()
        self._lines.interrupt(command)
        self._lines.in_step, self._used_at = False, time.monotonic()

    def query(self, query: str, parse: Callable[[str], Value]) -> Value:
        reply, _ = self._request(query)
        try:
            if "\ufffd" in (text := reply.decode(errors="replace").strip()):
                raise ValueError(text)
            return parse(text)
        except ValueError:
            raise self._garbled(query, reply) from None

    def values(self, spec: Values, points: int, wait_s: float = 0.0) -> Floats:
        """`points` and `wait_s` set the deadline: about how much is due, and how long it takes to measure."""
        reply, is_block = self._request(spec.query, wait_s=wait_s, points=points)
        if is_block == (spec.format == "text"):
            raise DeviceError(
                f"{self.name} answered {spec.query!r} with {'a binary block' if is_block else 'text'}, "
                f"but the profile says {spec.format}: correct the profile's format"
            )
        try:
            if is_block:
                element = np.dtype(spec.format).newbyteorder(">" if spec.byte_order == "big" else "<")
                return np.frombuffer(reply, element)[spec.skip :].astype(np.float64)
            return np.array(reply.split(b","), dtype=np.float64)[spec.skip :]
        except ValueError:
            raise self._garbled(spec.query, reply) from None

    def _request(
        self, command: str, *, has_reply: bool = True, wait_s: float = 0.0, points: int = 0
    ) -> tuple[bytes, bool]:
        """The reply, and whether it came as a block."""
        in_line = self._profile.status_in_line
        if not self._lines.in_step and self._profile.reconnect_after_s is None:
            self._errors()
        self._redial()
        self._lines.in_step = False
        self._lines.send(f"*CLS;{command};*ESR?" if in_line else command)
        reply, is_block, status = b"", False, b""
        if has_reply or in_line:
            reply, is_block, status = self._receive(command, wait_s, points)
        self._lines.in_step, self._used_at = True, time.monotonic()
        if in_line and not status.strip().lstrip(b"+").isdigit():
            raise self._garbled(command, status)
        if not in_line or int(status) & _ERROR_BITS:
            errors = self._errors()
            if errors or in_line:
                raise self._refused(command, errors)
        return reply, is_block

    def _receive(self, command: str, wait_s: float, points: int) -> tuple[bytes, bool, bytes]:
        transport = self._transport
        first = self._first_byte(command, time.monotonic() + wait_s + self.timeout_s)
        if first != b"#":
            line = first + self._rest_of_line(command, transport.transfer_s(_TEXT_BYTES_PER_VALUE * points))
            reply, _, status = line.rpartition(b";") if self._profile.status_in_line else (line, b"", b"")
            return reply, False, status
        # By length, since the data may hold line endings. Any that follow are skipped before the next reply.
        length = self._read_length(command, self._read_length(command, 1))
        block = transport.read(length, self.timeout_s + transport.transfer_s(length))
        if len(block) < length:
            raise self._lines.unanswered(command, first)
        status = self._rest_of_line(command, 0).removeprefix(b";") if self._profile.status_in_line else b""
        return block, True, status

    def _first_byte(self, command: str, deadline: float) -> bytes:
        if first := self._lines.first_byte(deadline, self._lines.cancel or _NEVER):
            return first
        # A query that the device did not understand gets no reply, only an entry in the queue.
        errors = []
        with suppress(DeviceError):
            errors = self._errors()
        raise self._refused(command, errors) if errors else self._lines.unanswered(command)

    def _rest_of_line(self, command: str, transfer_s: float) -> bytes:
        line = self._transport.read_line(self.timeout_s + transfer_s)
        if not line.endswith(b"\n"):
            raise self._lines.unanswered(command, b"part")
        return line

    def _read_length(self, command: str, digits: int) -> int:
        text = self._transport.read(digits, self.timeout_s)
        if not (len(text) == digits and text.isdigit() and 0 < int(text) <= MAX_LINE_BYTES):
            raise self._garbled(command, b"#" + text)
        return int(text)

    def _errors(self) -> list[str]:
        def ask() -> str:
            self._redial()
            entry = self._lines.query(self._profile.error_query, error_entry)
            self._used_at = time.monotonic()
            return entry

        return queued_errors(ask)

    def _redial(self) -> None:
        if (gap_s := self._profile.reconnect_after_s) is not None:
            time.sleep(max(0.0, self._used_at + gap_s - time.monotonic()))
            self._dial()

    def _dial(self) -> None:
        self._transport.open()
        self._lines.in_step = True
        for number, step in enumerate(self._profile.login, start=1):
            # Neither recorded nor named by its text, which may be a password.
            with recording.withheld():
                self._lines.send(step.send)
            reply = self._lines.read_line(f"login step {number}", time.monotonic() + self.timeout_s)
            if reply.casefold() != step.expect.casefold():
                raise DeviceError(f"{self.name} refused login step {number}: check the profile's login")

    def _garbled(self, command: str, reply: bytes) -> DeviceError:
        self._lines.in_step = False
        return self._lines.garbled(command, reply.decode(errors="replace"))

    def _refused(self, command: str, errors: list[str]) -> Refused:
        reason = "; ".join(errors) or "no reason given"
        return Refused(f"{self.name} refused {command!r} ({reason}): check that the profile fits this model")
