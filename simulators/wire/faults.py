"""Faults that a wire-level device commits, on request or at random."""

import random
import threading
from collections import Counter
from collections.abc import Callable, Sequence

from ramanlive.errors import InputError

# Every device can commit these. Some add "stale" or "interlock".
LINK_FAULTS = ("silence", "partial", "corrupt", "late", "nack", "ignore", "disconnect")


class Faults:
    """`fired` counts the faults committed so far. A late reply comes `late_s` after its request."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.fired: Counter[str] = Counter()
        self.late_s = 2.5
        self._lock = threading.Lock()
        self._waiting: list[tuple[str, str]] = []
        self._rate = 0.0
        self._rng = random.Random(0)

    def inject(self, name: str, on: str = "", times: int = 1) -> None:
        """Spoil the next request that this fault can spoil and whose name contains `on`."""
        if name not in self.names:
            raise InputError(f"this device has no fault {name!r}: choose from {', '.join(self.names)}")
        with self._lock:
            self._waiting += [(name, on.casefold())] * times

    def randomise(self, rate: float, seed: int = 0) -> None:
        """Draw a fault for this share of requests, and commit it where it applies."""
        if not 0 <= rate <= 1:
            raise InputError(f"the fault rate must be from 0 to 1, not {rate}")
        with self._lock:
            self._rate, self._rng = rate, random.Random(seed)

    def clear(self) -> None:
        with self._lock:
            self._waiting, self._rate = [], 0.0

    def draw(self, request_name: str, applies: Callable[[str], bool]) -> str | None:
        with self._lock:
            due = (item for item in self._waiting if item[1] in request_name.casefold() and applies(item[0]))
            if item := next(due, None):
                self._waiting.remove(item)
                fault = item[0]
            elif not (self._rng.random() < self._rate and applies(fault := self._rng.choice(self.names))):
                return None
            self.fired[fault] += 1
            return fault
