"""A laser that a person switches."""

import threading
from collections.abc import Callable
from typing import Any


class ManualLaser:
    """`switch(lit)` returns once the beam has been unblocked or blocked."""

    power_mw = None

    def __init__(self, switch: Callable[[bool], None]) -> None:
        self._switch = switch
        self._lit: bool | None = True

    def light(self, cancel: threading.Event, exposure_s: float = 0.0) -> None:
        self._have(True)

    def darken(self, cancel: threading.Event) -> None:
        self._have(False)

    def release(self) -> None:
        """Between scans a blocked beam may be unblocked unseen, so the next dark asks again."""
        self._lit = self._lit or None

    def describe(self) -> dict[str, Any]:
        return {"control": "manual"}

    def _have(self, lit: bool) -> None:
        if self._lit != lit:
            self._lit = None
            self._switch(lit)
            self._lit = lit
