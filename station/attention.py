"""A stop signal that also shows whether anyone is still listening for it."""

import threading
import time


class StopSignal(threading.Event):
    """A thread that looks at it, or waits for it, would obey a stop. That is what makes a worker healthy."""

    def __init__(self) -> None:
        super().__init__()
        self.heeded_until: dict[int, float] = {}

    def is_set(self) -> bool:
        self.heeded_until[threading.get_ident()] = time.monotonic()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self.heeded_until[threading.get_ident()] = time.monotonic() + (timeout or 0)
        return super().wait(timeout)
