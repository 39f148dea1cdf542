"""Text commands and replies, kept in step.

Replies carry no number, so a late one could answer the wrong question. After any exchange that did not end
well, the link asks a probe whose reply is known, and drops everything up to that reply.
"""

import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from ramanlive.acquisition import checks
from ramanlive.acquisition.transport import Transport
from ramanlive.errors import Cancelled, DeviceError

Value = TypeVar("Value")

_QUIET_S = 0.02
_POLL_S = 0.05


class Refused(DeviceError):
    """The device answered with an error of its own."""


@dataclass(eq=False)
class LineLink:
    """One thread converses; `interrupt` may come from any other.

    Parameters
    ----------
    probe
        A query whose reply never changes and answers no other query.
    gap_s
        The least time that the device needs between two commands.
    acknowledgements
        Replies to commands that set something. `interrupt` leaves these unread, so queries skip them.
    refusal
        The reason, if a reply is the device's own error message.
    """

    _transport: Transport
    ending: str
    probe: str
    timeout_s: float
    gap_s: float = 0.0
    acknowledgements: Collection[str] = ()
    refusal: Callable[[str], str | None] = lambda _: None

    def __post_init__(self) -> None:
        self.name = self._transport.name
        self.interruptions = 0
        self.in_step = False
        # If set, a wait for a reply ends with this event.
        self.cancel: threading.Event | None = None
        self._free_at = 0.0
        self._probe_reply = ""
        self._probe_may_repeat = False
        self._writing = threading.RLock()

    def discard_input(self) -> None:
        deadline = time.monotonic() + self.timeout_s
        while self._transport.read_line(_QUIET_S) and time.monotonic() < deadline:
            pass
        self.in_step, self._probe_may_repeat = True, False

    def identify(self) -> str:
        """Start a conversation on an open transport, and return the reply to the probe."""
        self.discard_input()
        # Twice, because the first reply may be left over from an earlier connection.
        first, second = self.query(self.probe, str), self.query(self.probe, str)
        if first != second:
            self.in_step = False
            raise DeviceError(
                f"{self.name} answered {self.probe!r} with {first[:40]!r}, then {second[:40]!r}: "
                "check that no other program is using it"
            )
        self._probe_reply, self._probe_may_repeat = second, True
        return second

    def send(self, command: str, *, unless_interrupted_since: int | None = None) -> None:
        while True:
            with self._writing:
                if unless_interrupted_since not in (None, self.interruptions):
                    raise Cancelled(f"{self.name} was stopped")
                if (wait_s := self._free_at - time.monotonic()) <= 0:
                    self._transport.write((command + self.ending).encode())
                    self._free_at = time.monotonic() + self.gap_s
                    return
            time.sleep(wait_s)

    def interrupt(self, *commands: str) -> None:
        """Send ahead of any other command, and wait for no reply."""
        with self._writing:
            self.interruptions += 1
            for command in commands:
                self.send(command)

    def command(self, command: str, *, unless_interrupted_since: int | None = None) -> None:
        """The acknowledgement may be an earlier command's, so read the result back."""
        self.resynchronise()
        self.in_step = False
        self.send(command, unless_interrupted_since=unless_interrupted_since)
        if (reply := self._reply(command, skipping=())) not in self.acknowledgements:
            raise self.garbled(command, reply)
        self.in_step = True

    def query(self, command: str, parse: Callable[[str], Value]) -> Value:
        """`parse` raises ValueError for a reply of the wrong form."""
        self.resynchronise()
        self.in_step = False
        self.send(command)
        reply = self._reply(command, skipping=self.acknowledgements)
        try:
            value = parse(reply)
        except ValueError:
            raise self.garbled(command, reply) from None
        self.in_step, self._probe_may_repeat = True, False
        return value

    def resynchronise(self) -> None:
        if not self.in_step:
            self.send(self.probe)
            deadline = time.monotonic() + self.timeout_s
            while not self.read_line(self.probe, deadline).endswith(self._probe_reply):
                pass
            # That may have been the reply to an earlier probe, with this one's still to come.
            self.in_step = self._probe_may_repeat = True

    def read_line(self, command: str, deadline: float) -> str:
        line = self.first_byte(deadline, self.cancel) if self.cancel else b""
        if (left_s := deadline - time.monotonic()) > 0:
            line += self._transport.read_line(left_s)
        if not line.endswith(b"\n"):
            raise self.unanswered(command, line)
        return line.decode(errors="replace").strip()

    def first_byte(self, deadline: float, cancel: threading.Event) -> bytes:
        """Of the next reply, past any line endings. Empty if time ran out."""
        while (left_s := deadline - time.monotonic()) > 0:
            checks.pause(self.name, 0, cancel)
            if first := self._transport.read(1, _POLL_S if self._transport.is_stream else left_s).strip():
                return first
        return b""

    def unanswered(self, command: str, received: bytes = b"") -> DeviceError:
        fault = f"cut short its reply to {command!r}" if received else f"did not answer {command!r} in time"
        return DeviceError(
            f"{self.name} {fault}: check its power and cable, and on a serial port the baud rate"
        )

    def garbled(self, command: str, reply: str) -> DeviceError:
        return DeviceError(
            f"{self.name} answered {command!r} with {reply[:40]!r}, which makes no sense: "
            "check the cable, the baud rate and that this is the right device"
        )

    def _reply(self, command: str, skipping: Collection[str]) -> str:
        deadline = time.monotonic() + self.timeout_s
        while True:
            reply = self.read_line(command, deadline)
            if reason := self.refusal(reply):
                # Until the probe's reply is known, there is nothing to get back in step with.
                self.in_step = not self._probe_reply
                raise Refused(f"{self.name} refused {command!r}: {reason}")
            if "\ufffd" in reply:
                raise self.garbled(command, reply)
            if (
                reply
                and reply not in skipping
                and not (self._probe_may_repeat and reply == self._probe_reply)
            ):
                return reply


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def switch(text: str) -> bool:
    return bool(("0", "1").index(text))
